"""A teacher's sentence vectors on disk, so that each distinct sentence is encoded once."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
import xxhash

from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError
from clipglot.core.storage import FORMAT_VERSION, cache_folder

CHUNK = 2048


class VectorCache:
    """One SQLite file for each teacher and precision. Sentences are stored as hashes."""

    def __init__(self, teacher: TextEncoder, precision: str = "fp32") -> None:
        self.teacher, self.precision = teacher, precision
        self.path = cache_folder() / "vectors" / f"{teacher.identity}-{precision}-v{FORMAT_VERSION}.sqlite"

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                database.execute("PRAGMA page_size = 32768")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (sentence BLOB PRIMARY KEY, vector BLOB)"
                )
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"The vector cache {self.path} failed: {error}. It is safe to delete."
            ) from error

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Like `teacher.encode`. Work is saved after every `CHUNK` sentences."""
        vectors = np.empty((len(texts), self.teacher.width), np.float32)
        for start in range(0, len(texts), CHUNK):
            chunk = texts[start : start + CHUNK]
            keys = {text: xxhash.xxh3_128_digest(text.encode()) for text in chunk}
            with self._database() as database:
                lookup = f"SELECT * FROM vectors WHERE sentence IN ({','.join('?' * len(keys))})"
                found = dict(database.execute(lookup, list(keys.values())))
            if new := [text for text, key in keys.items() if key not in found]:
                encoded = self.teacher.encode(new, self.precision)
                rows = {keys[text]: vector.tobytes() for text, vector in zip(new, encoded, strict=True)}
                with self._database() as database:
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows.items())
                found |= rows
            vectors[start : start + CHUNK] = [np.frombuffer(found[keys[text]], np.float32) for text in chunk]
        return vectors
