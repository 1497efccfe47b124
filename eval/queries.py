"""A query file, tied to the gallery items that answer it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clipglot.core import limits
from clipglot.core.caption_files import read_caption_files
from clipglot.core.captions import CaptionFile
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.ranks import Ranking, ranking, summarise


@dataclass(frozen=True)
class Queries:
    file: CaptionFile
    gallery: Gallery
    answers: list[list[int]]  # for each row, its gallery rows, its own first

    @classmethod
    def of(cls, file: CaptionFile, gallery: Gallery) -> "Queries":
        file.require_ids()
        if len(file.rows) * len(gallery.vectors) > limits.SCORES:
            raise InputError(
                f"{file.source} has {len(file.rows):,} queries and {gallery.name} {len(gallery.vectors):,} items. "
                f"Their product may be at most {limits.SCORES:.0e}: use a sample of the queries."
            )
        if unknown := {
            item: row.number for row in reversed(file.rows) for item in row.ids if item not in gallery.row_of
        }:
            raise InputError(
                f"{file.source}, row {min(unknown.values())}: the gallery {gallery.name} has no item "
                f"{some(sorted(unknown, key=unknown.__getitem__))}. Its ids look like {some(gallery.ids[:2])}."
            )
        # Rows that say the very same thing about different videos are one caption with several answers.
        shared: dict[frozenset[tuple[str, str]], list[str]] = {}
        for row in file.rows:
            shared.setdefault(frozenset(row.texts.items()), []).extend(row.ids)
        ids = (dict.fromkeys([*row.ids, *shared[frozenset(row.texts.items())]]) for row in file.rows)
        return cls(file, gallery, [[gallery.row_of[item] for item in items] for items in ids])

    def rows(self, language: str) -> list[int]:
        return [number for number, row in enumerate(self.file.rows) if language in row.texts]

    def relevant(self, language: str) -> np.ndarray:
        rows = enumerate(self.rows(language))
        return np.array([(query, item) for query, row in rows for item in self.answers[row]])

    def items(self, language: str) -> np.ndarray:
        return np.array([self.answers[row][0] for row in self.rows(language)])

    def rank(self, language: str, vectors: np.ndarray, hubness: np.ndarray | None = None) -> Ranking:
        return ranking(vectors, self.gallery.vectors, self.relevant(language), hubness)

    def score(self, language: str, found: Ranking) -> dict[str, object]:
        """Text to video at the top level, and video to text under its own key."""
        counts = {"queries": len(found.plain), "items": len(found.reverse)}
        reverse = summarise(found.reverse, np.arange(len(found.reverse)))
        return summarise(found.plain, self.items(language)) | counts | {"video_to_text": reverse}


def read_queries(
    sources: Sequence[str | Path], gallery: Gallery, encoding: str | None = None
) -> list[Queries]:
    return [Queries.of(file, gallery) for file in read_caption_files(sources, encoding)]
