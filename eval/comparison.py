"""Several encoders on the same queries and gallery, beside their teacher."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clipglot.core.cache import VectorCache
from clipglot.core.centring import Centring
from clipglot.core.encoder import TextEncoder
from clipglot.core.gallery import Gallery
from clipglot.core.query_encoder import QueryEncoder
from clipglot.core.ranks import recall
from clipglot.core.record import StudentRecord
from clipglot.core.space import Space
from clipglot.core.storage import stamped
from clipglot.eval.queries import Queries

Record = dict[str, Any]


@dataclass(frozen=True)
class Reference:
    """What a comparison needs of the teacher."""

    name: str
    space: Space
    record: StudentRecord | None
    english: dict[str, np.ndarray]  # for each query file

    @classmethod
    def of(cls, teacher: TextEncoder, gallery: Gallery, files: Sequence[Queries]) -> "Reference":
        gallery.require_teacher(teacher)
        cache = VectorCache(teacher)
        english = {queries.file.source: cache.encode(queries.file.column("en")) for queries in files}
        return cls(teacher.name, Space.of(teacher), teacher.record, english)


class Comparison:
    def __init__(self, gallery: Gallery, files: Sequence[Queries], teacher: TextEncoder | None) -> None:
        """The teacher does its part now, and is not kept."""
        self.gallery, self.files = gallery, files
        self.teacher = Reference.of(teacher, gallery, files) if teacher else None

    def check(self, model: QueryEncoder) -> None:
        self.gallery.require_member(model)
        if self.teacher:
            self.teacher.space.require_member(model, "the teacher")

    def report(self, models: Sequence[QueryEncoder]) -> dict[str, Any]:
        for model in models:
            self.check(model)
        centring, described = self._centring(models)
        results = [
            record for queries in self.files for record in self._file_records(queries, models, centring)
        ]
        gallery = {
            "name": self.gallery.name,
            "items": len(self.gallery.ids),
            "space_verified": bool(self.gallery.space),
        }
        teacher = self.teacher and {"name": self.teacher.name, "centred_with": described}
        return stamped("report", {"gallery": gallery, "teacher": teacher, "results": results})

    def _centring(self, models: Sequence[QueryEncoder]) -> tuple[Centring | None, str]:
        """The help that a student had. It never comes from the queries: a live system does not know those."""
        for model in models:
            if model.record:
                return model.record.centring, f"the centring and whitening of {model.name}"
        probes = Centring.fit(self.teacher.space.probes, centring=0.5, whitening=0) if self.teacher else None
        return probes, "half its mean vector over the probe sentences subtracted"

    def _file_records(
        self, queries: Queries, models: Sequence[QueryEncoder], centring: Centring | None
    ) -> list[Record]:
        records: list[Record] = []
        references: dict[str, dict[int, int]] = {}

        def add(
            name: str, role: str, model: QueryEncoder | Reference, language: str, vectors: np.ndarray
        ) -> None:
            found = dict(
                zip(queries.rows(language), text_ranks := queries.text_ranks(language, vectors), strict=True)
            )
            if role != "model":
                references[role] = found
            names = {"model": name, "role": role, "query_file": queries.file.source, "language": language}
            shares = {
                f"share_of_{kind}": _share(found, references.get(kind))
                for kind in ("teacher", "centred_teacher")
            }
            records.append(
                names
                | queries.score(language, vectors, text_ranks)
                | shares
                | _overlap(model, queries, language)
            )

        if self.teacher and centring and len(english := self.teacher.english[queries.file.source]):
            add(self.teacher.name, "teacher", self.teacher, "en", english)
            add(f"{self.teacher.name} (centred)", "centred_teacher", self.teacher, "en", centring(english))
        for model in models:
            for language in queries.file.languages:
                if not (references and language == "en" and self.teacher and model.name == self.teacher.name):
                    add(model.name, "model", model, language, model.encode(queries.file.column(language)))
        return records


def _share(found: dict[int, int], reference: dict[int, int] | None) -> float | None:
    """R@1 over the reference's R@1, on the rows that both have."""
    both = [(rank, reference[row]) for row, rank in found.items() if reference and row in reference]
    if not both:
        return None
    ours, theirs = (recall(np.array(column), 1) for column in zip(*both, strict=True))
    return ours / theirs if theirs else None


def _overlap(model: QueryEncoder | Reference, queries: Queries, language: str) -> Record:
    """A sentence counts as seen if it, or its twin in any language, was trained on."""
    if not (seen := model.record and model.record.seen):
        return {"zero_shot": None, "overlap": None}
    rows = [queries.file.rows[number] for number in queries.rows(language)]
    owners = np.array([number for number, row in enumerate(rows) for _ in row.texts])
    sentences = len(set(owners[seen.has_sentences(text for row in rows for text in row.texts.values())]))
    items = int(seen.has_items({item for row in rows for item in row.ids}).sum())
    return {"zero_shot": not (items or sentences), "overlap": {"items": items, "sentences": sentences}}
