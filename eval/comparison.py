"""Several encoders on the same queries and gallery, beside their teacher."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clipglot.core.cache import VectorCache
from clipglot.core.centring import Centring
from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.query_encoder import QueryEncoder
from clipglot.core.ranks import recall
from clipglot.core.record import StudentRecord
from clipglot.core.space import Space
from clipglot.core.storage import stamped
from clipglot.eval.details import details, differences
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

    def report(
        self, models: Sequence[QueryEncoder], apart: Sequence[tuple[QueryEncoder, Gallery]] = ()
    ) -> dict[str, Any]:
        """Models `apart` have their own video tower, and so their own gallery of the same videos."""
        for model in models:
            self.check(model)
        for model, own in apart:
            own.require_member(model)
            if odd := set(own.ids) ^ set(self.gallery.ids):
                raise InputError(
                    f"{own.name} and {self.gallery.name} must hold the same videos. Only one has {some(sorted(odd))}."
                )
        centring, described = self._centring(models)
        entrants = [*((model, self.gallery) for model in models), *apart]
        scored = [self._file_records(queries, entrants, centring) for queries in self.files]
        tables = {
            name: [r for parts in scored for r in parts[n]]
            for n, name in enumerate(("results", "differences"))
        }
        gallery = {
            "name": self.gallery.name,
            "items": len(self.gallery.ids),
            "space_verified": bool(self.gallery.space),
        }
        teacher = self.teacher and {"name": self.teacher.name, "centred_with": described}
        return stamped("report", {"gallery": gallery, "teacher": teacher} | tables)

    def _centring(self, models: Sequence[QueryEncoder]) -> tuple[Centring | None, str]:
        """The help that a student had. It never comes from the queries: a live system does not know those."""
        for model in models:
            if model.record:
                return model.record.centring, f"the centring and whitening of {model.name}"
        probes = Centring.fit(self.teacher.space.probes, centring=0.5, whitening=0) if self.teacher else None
        return probes, "half its mean vector over the probe sentences subtracted"

    def _file_records(
        self, queries: Queries, entrants: Sequence[tuple[QueryEncoder, Gallery]], centring: Centring | None
    ) -> tuple[list[Record], list[Record]]:
        records: list[Record] = []
        references: dict[str, dict[int, int]] = {}
        rivals: dict[str, list[tuple[str, np.ndarray]]] = {
            language: [] for language in queries.file.languages
        }

        def add(
            name: str,
            role: str,
            record: StudentRecord | None,
            asked: Queries,
            language: str,
            vectors: np.ndarray,
        ) -> None:
            text_ranks = asked.text_ranks(language, vectors)
            found = dict(zip(asked.rows(language), text_ranks, strict=True))
            if role == "model":
                rivals[language].append((name, text_ranks))
            else:
                references[role] = found
            names = {"model": name, "role": role, "query_file": asked.file.source, "language": language}
            shares = {
                f"share_of_{kind}": _share(found, references.get(kind))
                for kind in ("teacher", "centred_teacher")
            }
            figures = asked.score(language, vectors, text_ranks) | shares | _overlap(record, asked, language)
            records.append(
                names
                | {"gallery": asked.gallery.name}
                | figures
                | details(asked, language, vectors, text_ranks)
            )

        teacher = self.teacher
        if teacher and centring and len(english := teacher.english[queries.file.source]):
            add(teacher.name, "teacher", teacher.record, queries, "en", english)
            add(
                f"{teacher.name} (centred)",
                "centred_teacher",
                teacher.record,
                queries,
                "en",
                centring(english),
            )
        for model, gallery in entrants:
            asked = queries if gallery is self.gallery else Queries.of(queries.file, gallery)
            for language in queries.file.languages:
                if not (references and language == "en" and teacher and model.name == teacher.name):
                    add(
                        model.name,
                        "model",
                        model.record,
                        asked,
                        language,
                        model.encode(asked.file.column(language)),
                    )
        return records, [
            record for tag, found in rivals.items() for record in differences(queries, tag, found)
        ]


def _share(found: dict[int, int], reference: dict[int, int] | None) -> float | None:
    """R@1 over the reference's R@1, on the rows that both have."""
    both = [(rank, reference[row]) for row, rank in found.items() if reference and row in reference]
    if not both:
        return None
    ours, theirs = (recall(np.array(column), 1) for column in zip(*both, strict=True))
    return ours / theirs if theirs else None


def _overlap(record: StudentRecord | None, queries: Queries, language: str) -> Record:
    """A sentence counts as seen if it, or its twin in any language, was trained on."""
    if not (seen := record and record.seen):
        return {"zero_shot": None, "overlap": None}
    rows = [queries.file.rows[number] for number in queries.rows(language)]
    owners = np.array([number for number, row in enumerate(rows) for _ in row.texts])
    sentences = len(set(owners[seen.has_sentences(text for row in rows for text in row.texts.values())]))
    items = int(seen.has_items({item for row in rows for item in row.ids}).sum())
    return {"zero_shot": not (items or sentences), "overlap": {"items": items, "sentences": sentences}}
