"""Vectors and texts that stay on disk until they are asked for."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from clipglot.core.errors import writing
from clipglot.core.storage import cache_folder

RESIDENT = 50_000  # up to this many vectors may be held in memory
_BLOCK = 32768


def _scratch_file() -> Any:
    """It has no name, so a killed command leaves nothing behind. It is not in /tmp, which is often memory."""
    cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    return tempfile.TemporaryFile(dir=cache_folder())


class Vectors:
    """Rows of an (N, D) float32 array. Through a large map, every page once touched would stay in memory."""

    def __init__(self, vectors: np.ndarray, file: int | None = None) -> None:
        self.vectors, self.width, self.file = vectors, vectors.shape[1], None
        if isinstance(vectors, np.memmap) and len(vectors) > RESIDENT and hasattr(os, "preadv"):
            self.file = os.open(str(vectors.filename), os.O_RDONLY) if file is None else os.dup(file)
            self.offset = vectors.offset
            weakref.finalize(self, os.close, self.file)

    @classmethod
    def spilled(cls, blocks: Iterable[np.ndarray], count: int, width: int) -> "Vectors":
        """Of `count` rows, which go to a scratch file if they are many."""
        if count <= RESIDENT:
            return cls(np.concatenate([np.empty((0, width), np.float32), *blocks]))
        with writing(cache_folder()), _scratch_file() as file:
            file.writelines(block.data for block in blocks)
            file.flush()
            return cls(np.memmap(file, np.float32, "r", shape=(count, width)), file.fileno())

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        if self.file is None:
            return np.asarray(self.vectors[rows])
        size = self.vectors.strides[0]
        if isinstance(rows, slice):
            found = np.empty(self.vectors[rows].shape, np.float32)
            os.preadv(self.file, [found.data], self.offset + size * (rows.start or 0))
            return found
        places = (self.offset + size * row for row in rows.ravel().tolist())
        data = bytearray().join([os.pread(self.file, size, place) for place in places])
        return np.frombuffer(data, np.float32).reshape(*rows.shape, self.width)

    def blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK) for start in range(0, len(self), _BLOCK)]


class TextFile:
    """Texts are added first, and read by their numbers afterwards."""

    def __init__(self) -> None:
        self.file, self.edges = _scratch_file(), array("q", [0])
        weakref.finalize(self, self.file.raw.close)  # with no flush, which a full disk would fail again

    def add(self, text: str) -> int:
        self.edges.append(self.edges[-1] + self.file.write(text.encode()))
        return len(self.edges) - 2

    def read(self, number: int) -> str:
        self.file.seek(start := self.edges[number])
        return self.file.read(self.edges[number + 1] - start).decode()


class Texts(Sequence[str]):
    """Some of a file's texts."""

    def __init__(self, file: TextFile, numbers: np.ndarray) -> None:
        self.file, self.numbers = file, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return map(self.file.read, self.numbers)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return list(map(self.file.read, self.numbers[rows]))
        return self.file.read(self.numbers[rows])
