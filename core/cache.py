"""What a model made of each sentence, on disk, so that it does so once."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from clipglot.core.console import log
from clipglot.core.storage import FORMAT_VERSION, cache_folder

if TYPE_CHECKING:
    from clipglot.core.encoder import TextEncoder

CHUNK = 2048
_PAGE = 32768


class TextCache:
    """One SQLite file, in which sentences are stored as hashes."""

    def __init__(self, kind: str, identity: str) -> None:
        self.kind, self.path = kind, cache_folder() / kind / f"{identity}-v{FORMAT_VERSION}.sqlite"

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                database.execute(f"PRAGMA page_size = {_PAGE}")
                database.execute(
                    f"CREATE TABLE IF NOT EXISTS {self.kind} (sentence BLOB PRIMARY KEY, value BLOB)"
                )
                yield database
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot write the cache {self.path}: {error}. It is safe to delete.") from error
        except sqlite3.DatabaseError:
            log.warning("The cache %s is damaged, and starts again.", self.path)
            self.path.unlink(missing_ok=True)
            raise

    def _stored(self, keys: list[bytes]) -> dict[bytes, bytes]:
        with suppress(sqlite3.DatabaseError), self._database() as database:
            database.execute("BEGIN")  # no other process writes until the size has been checked
            lookup = f"SELECT * FROM {self.kind} WHERE sentence IN ({','.join('?' * len(keys))})"
            found = dict(database.execute(lookup, keys))
            if self.path.stat().st_size % _PAGE:  # SQLite reads the rest of a cut page as zeros
                raise sqlite3.DatabaseError
            return found
        return {}

    def values(self, texts: Sequence[str], make: Callable[[list[str]], Iterable[bytes]]) -> list[bytes]:
        """For at most `CHUNK` texts. `make` is given those that are new."""
        keys = {text: xxhash.xxh3_128_digest(text.encode()) for text in texts}
        found = self._stored(list(keys.values()))
        if new := [text for text, key in keys.items() if key not in found]:
            rows = {keys[text]: value for text, value in zip(new, make(new), strict=True)}
            with suppress(sqlite3.DatabaseError), self._database() as database:
                database.executemany(f"INSERT OR IGNORE INTO {self.kind} VALUES (?, ?)", rows.items())
            found |= rows
        return [found[keys[text]] for text in texts]


class VectorCache(TextCache):
    def __init__(self, encode: Callable[[list[str]], np.ndarray], identity: str, width: int) -> None:
        super().__init__("vectors", identity)
        self._encode, self.width = encode, width

    @classmethod
    def of(cls, teacher: "TextEncoder", precision: str = "fp32") -> "VectorCache":
        return cls(
            lambda texts: teacher.encode(texts, precision), f"{teacher.identity}-{precision}", teacher.width
        )

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Work is saved after every `CHUNK` sentences."""
        vectors = np.empty((len(texts), self.width), np.float32)
        for start in range(0, len(texts), CHUNK):
            stored = self.values(texts[start : start + CHUNK], lambda new: map(bytes, self._encode(new)))
            vectors[start : start + CHUNK] = [np.frombuffer(value, np.float32) for value in stored]
        return vectors
