"""A query file, tied to the gallery items that answer it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clipglot.core.captions import CaptionFile, read_captions
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.hubness import corrected
from clipglot.core.ranks import ranks, summarise


@dataclass(frozen=True)
class Queries:
    file: CaptionFile
    gallery: Gallery
    answers: list[list[int]]  # for each row, its gallery rows, its own first

    @classmethod
    def read(cls, source: str | Path, gallery: Gallery, encoding: str | None = None) -> "Queries":
        return cls.of(read_captions(source, encoding), gallery)

    @classmethod
    def of(cls, file: CaptionFile, gallery: Gallery) -> "Queries":
        file.require_ids()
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

    def text_ranks(self, language: str, vectors: np.ndarray) -> np.ndarray:
        return ranks(vectors, self.gallery.vectors, self.relevant(language))

    def items(self, language: str) -> np.ndarray:
        return np.array([self.answers[row][0] for row in self.rows(language)])

    def corrected_score(
        self, language: str, vectors: np.ndarray, bank: np.ndarray | None
    ) -> dict[str, object] | None:
        if bank is None or not len(bank):
            return None
        found = ranks(*corrected(vectors, self.gallery.vectors, bank), self.relevant(language))
        return summarise(found, self.items(language))

    def score(self, language: str, vectors: np.ndarray, text_ranks: np.ndarray) -> dict[str, object]:
        """Text to video at the top level, and video to text under its own key."""
        relevant = self.relevant(language)
        described, position = np.unique(relevant[:, 1], return_inverse=True)
        video_ranks = ranks(
            self.gallery.vectors[described], vectors, np.stack([position, relevant[:, 0]], axis=1)
        )
        items = self.items(language)
        counts = {"queries": len(vectors), "items": len(described)}
        return summarise(text_ranks, items) | counts | {"video_to_text": summarise(video_ranks, described)}
