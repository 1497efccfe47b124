"""A gallery's vectors and their hubness, and exact search over them."""

import faiss
import numpy as np

from clipglot.core.disk import Vectors


class Items(Vectors):
    def __init__(self, vectors: np.ndarray) -> None:
        super().__init__(vectors)
        self.hubness = np.zeros(len(vectors), np.float32)

    def corrected(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.concatenate([self[rows], -self.hubness[rows, None]], axis=1)

    def exact(
        self, queries: np.ndarray, k: int, allowed: np.ndarray | None = None, plain: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and rows, both (Q, k), best first. There must be k allowed items."""
        best = faiss.ResultHeap(len(queries), k, keep_max=True)
        numbers = np.arange(len(self)) if allowed is None else np.flatnonzero(allowed)
        for part in self.blocks():
            if not len(rows := numbers[part]):
                break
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
