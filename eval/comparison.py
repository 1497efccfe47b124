"""Several encoders on the same queries and gallery, beside their teacher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clipglot.core.cache import VectorCache
from clipglot.core.centring import Centring
from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.hubness import hubness
from clipglot.core.query_encoder import QueryEncoder
from clipglot.core.ranks import recall, summarise
from clipglot.core.record import StudentRecord
from clipglot.core.space import Space
from clipglot.core.storage import stamped
from clipglot.eval.details import details, differences
from clipglot.eval.queries import Queries
from clipglot.search.models import choose_bank

Record = dict[str, Any]
_REFERENCES = ("teacher", "centred_teacher")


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
        cache = VectorCache.of(teacher)
        english = {queries.file.source: cache.encode(queries.file.column("en")) for queries in files}
        return cls(teacher.name, Space.of(teacher), teacher.record, english)


class Entrant(NamedTuple):
    name: str
    role: str
    record: StudentRecord | None
    gallery: Gallery
    hubness: np.ndarray | None  # of each item
    model: QueryEncoder | None = None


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
        self,
        models: Sequence[QueryEncoder],
        apart: Sequence[tuple[QueryEncoder, Gallery]] = (),
        bank: Callable[[QueryEncoder], np.ndarray | None] | None = None,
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
        bank = bank or choose_bank(None, models)
        banks = [bank(model) for model in models]
        distinct = {id(one): one for one in banks if one is not None and len(one)}  # models mostly share one
        penalties = {key: hubness(self.gallery.vectors, one) for key, one in distinct.items()}
        entrants = [
            Entrant(m.name, "model", m.record, self.gallery, penalties.get(id(one)), m)
            for m, one in zip(models, banks, strict=True)
        ]
        entrants += [Entrant(m.name, "model", m.record, own, None, m) for m, own in apart]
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
        self, queries: Queries, entrants: Sequence[Entrant], centring: Centring | None
    ) -> tuple[list[Record], list[Record]]:
        records: list[Record] = []
        references: dict[str, dict[int, int]] = {}
        rivals: dict[str, list[tuple[str, np.ndarray]]] = {tag: [] for tag in queries.file.languages}

        def add(entrant: Entrant, language: str, vectors: np.ndarray) -> None:
            asked = queries if entrant.gallery is self.gallery else Queries.of(queries.file, entrant.gallery)
            ranks, corrected, _ = ranking = asked.rank(language, vectors, entrant.hubness)
            found = dict(zip(asked.rows(language), ranks, strict=True))
            if entrant.role == "model":
                rivals[language].append((entrant.name, ranks))
            else:
                references[entrant.role] = found
            record: Record = {"model": entrant.name, "role": entrant.role, "query_file": asked.file.source}
            record |= {"language": language, "gallery": asked.gallery.name} | asked.score(language, ranking)
            record |= {f"share_of_{role}": _share(found, references.get(role)) for role in _REFERENCES}
            record["hubness_corrected"] = (
                None if corrected is None else summarise(corrected, asked.items(language))
            )
            records.append(
                record | _overlap(entrant.record, asked, language) | details(asked, language, vectors, ranks)
            )

        teacher, hubs = self.teacher, entrants[0].hubness if entrants else None
        if teacher and centring and len(english := teacher.english[queries.file.source]):
            for role, suffix, vectors in zip(
                _REFERENCES, ("", " (centred)"), (english, centring(english)), strict=True
            ):
                add(Entrant(teacher.name + suffix, role, teacher.record, self.gallery, hubs), "en", vectors)
        for entrant in entrants:
            for language in queries.file.languages:
                is_teacher = references and language == "en" and teacher and entrant.name == teacher.name
                if entrant.model and not is_teacher:
                    add(entrant, language, entrant.model.encode(queries.file.column(language)))
        return records, [one for tag, found in rivals.items() for one in differences(queries, tag, found)]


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
