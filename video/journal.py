"""Vectors that an unfinished `embed` has made, kept so that a killed command loses seconds of work."""

import threading
import time
import uuid
from pathlib import Path

import numpy as np

from clipglot.core.errors import InputError, reading
from clipglot.core.storage import replacing

_SAVE_SECONDS = 5


class Journal:
    """Each entry is (1 + T, D): a clip's vector, then its frames' if they are kept."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.saved = folder, time.time()
        self.lock = threading.Lock()
        self.waiting: dict[str, np.ndarray] = {}

    def add(self, key: str, entry: np.ndarray) -> None:
        with self.lock:
            self.waiting[key] = entry
            if time.time() - self.saved > _SAVE_SECONDS:
                self.save()

    def save(self) -> None:
        if entries := list(self.waiting.values()):
            with replacing(self.folder / f"part-{uuid.uuid4().hex}.npz") as scratch:
                ends = np.cumsum([len(entry) for entry in entries])
                np.savez(scratch, keys=list(self.waiting), ends=ends, rows=np.concatenate(entries))
        self.waiting, self.saved = {}, time.time()

    def read(self) -> dict[str, np.ndarray]:
        entries: dict[str, np.ndarray] = {}
        for part in self.folder.glob("part-*.npz"):
            try:
                with reading(part), np.load(part) as file:
                    entries |= zip(
                        file["keys"].tolist(), np.split(file["rows"], file["ends"][:-1]), strict=True
                    )
            except InputError:
                continue  # its clips are embedded again
        return entries
