"""A gallery's vectors and their hubness, and exact search over them."""

import os
import weakref

import faiss
import numpy as np

RESIDENT = 50_000  # a gallery up to this size is held in memory, and searched exactly
_BLOCK = 32768


class Items:
    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors, self.hubness = vectors, np.zeros(len(vectors), np.float32)
        self.file: int | None = None
        if isinstance(vectors, np.memmap) and len(vectors) > RESIDENT and hasattr(os, "preadv"):
            # Through the map, every page that a query touched would stay in this process's memory.
            self.file, self.offset = os.open(str(vectors.filename), os.O_RDONLY), vectors.offset
            weakref.finalize(self, os.close, self.file)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        if self.file is None:
            return np.asarray(self.vectors[rows])
        size = self.vectors.strides[0]
        if isinstance(rows, slice):
            found = np.empty(self.vectors[rows].shape, np.float32)
            os.preadv(self.file, [found.data], self.offset + size * rows.start)
            return found
        data = b"".join(
            [os.pread(self.file, size, self.offset + size * row) for row in rows.ravel().tolist()]
        )
        return np.frombuffer(data, np.float32).reshape(*rows.shape, -1)

    def blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK) for start in range(0, len(self), _BLOCK)]

    def corrected(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.concatenate([self[rows], -self.hubness[rows, None]], axis=1)

    def exact(
        self, queries: np.ndarray, k: int, allowed: np.ndarray | None = None, plain: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and rows, both (Q, k), best first. There must be k allowed items."""
        best = faiss.ResultHeap(len(queries), k, keep_max=True)
        numbers = np.arange(len(self)) if allowed is None else np.flatnonzero(allowed)
        for part in self.blocks()[: -(-len(numbers) // _BLOCK)]:
            rows = numbers[part]
            vectors = self[part if allowed is None else rows]
            for start in range(0, len(queries), 256):
                scores = queries[start : start + 256] @ vectors.T - (0 if plain else self.hubness[rows])
                best.add_result_subset(np.arange(start, start + len(scores)), scores, rows)
        best.finalize()
        return best.D, best.I

    def reranked(self, queries: np.ndarray, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        scores = np.einsum("qd,qcd->qc", queries, self[np.maximum(rows, 0)]) - self.hubness[rows]
        order = np.argsort(np.where(rows < 0, np.inf, -scores), axis=1, kind="stable")[:, :k]
        return np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1)
