"""One version of a gallery, ready to be searched."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from clipglot.core.gallery import open_gallery
from clipglot.core.query_encoder import QueryEncoder
from clipglot.core.storage import MANIFEST
from clipglot.search.filters import Filter
from clipglot.search.index import Index


def version_of(source: Path) -> tuple[int, ...]:
    """Empty where there is no gallery, which opening it then explains."""
    if not (file := source / MANIFEST if source.is_dir() else source).exists():
        return ()
    status = file.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


class View:
    def __init__(
        self,
        source: Path,
        encoder: QueryEncoder,
        bank: np.ndarray | None,
        correct: bool,
        blocked: Collection[str],
    ) -> None:
        self.version = version_of(source)
        self.gallery = open_gallery(source)
        self.gallery.require_member(encoder)
        self.index, self.filter = Index(self.gallery, bank, correct), Filter(self.gallery.items, blocked)

    def row_of(self, item: str) -> int | None:
        """Of an item that is not blocked."""
        row = pc.index(self.gallery.items["id"], item).as_py()
        return row if row >= 0 and self.filter.open[row] else None

    @cached_property
    def closed_files(self) -> set[str]:
        """Those that hold a blocked clip."""
        return {item.get("path") for item in self.gallery.items.filter(~self.filter.open).to_pylist()}
