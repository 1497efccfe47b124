"""Which items a search may return."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clipglot.core.columns import caption_column
from clipglot.core.errors import InputError, some
from clipglot.core.plaintext import lines_of
from clipglot.core.tables import read_table
from clipglot.video.sources import has_video_suffix

Where = Mapping[str, str | Sequence[str]]


def read_block_list(path: Path, encoding: str | None = None) -> list[str]:
    """A .txt file of one id a line, or a table with an id column."""
    if path.suffix.lower() == ".txt":
        return list(filter(None, lines_of(path, encoding)))
    rows = read_table(path, lambda header: "id" if caption_column(header) == "id" else None, encoding)
    return [item for row in rows for item in row.cells["id"]]


def parse_where(conditions: Sequence[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for key, equals, value in (condition.partition("=") for condition in conditions):
        if not equals:
            raise InputError(f"--where {key} must have the form COLUMN=VALUE.")
        where.setdefault(key, []).append(value)
    return where


class Filter:
    def __init__(self, items: pa.Table, blocked: Collection[str]) -> None:
        """Blocking a video blocks each of its shots. It may be named with its file's suffix."""
        blocked = {*blocked, *(name.rpartition(".")[0] for name in blocked if has_video_suffix(name))}
        self.items, self.open = items, np.ones(len(items), bool)
        for column in {"id", "video"}.intersection(items.column_names):
            self.open &= ~self._among(items[column], blocked)
        self._matching = lru_cache(32)(self._matches)
        self._unblocked = None if self.open.all() else self.open

    @staticmethod
    def _among(column: pa.ChunkedArray, values: Collection[str]) -> np.ndarray:
        return pc.is_in(column, pa.array(list(values), pa.string())).to_numpy()

    def _matches(self, key: str, values: tuple[str, ...]) -> np.ndarray:
        has_metadata = "metadata" in self.items.column_names
        column = pc.map_lookup(self.items["metadata"], key, "first") if has_metadata else None
        if column is None or column.null_count == len(column):
            known = (
                {k for chunk in self.items["metadata"].chunks for k in chunk.keys.unique()}
                if has_metadata
                else ()
            )
            raise InputError(f"No clip has the metadata {key!r}. The gallery has {some(known) or 'none'}.")
        return self._among(column, values)

    def mask(self, where: Where | None) -> np.ndarray | None:
        """Every key must have one of its values. None allows all."""
        if not where:
            return self._unblocked
        masks = (
            self._matching(key, (value,) if isinstance(value, str) else tuple(value))
            for key, value in where.items()
        )
        return np.logical_and.reduce([self.open, *masks])
