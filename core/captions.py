"""Pairs, captions and queries: rows with an optional id and a text in each language."""

import heapq
import random
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from clipglot.core.errors import InputError, some


@dataclass(frozen=True, slots=True)
class Caption:
    """One row: the items that it describes, and its text in each language that it has."""

    number: int
    ids: tuple[str, ...]
    texts: dict[str, str]
    plain: str = ""  # for a query with slang, its plain wording


@dataclass(frozen=True)
class CaptionStream:
    """A file's rows as they are read, once."""

    source: str
    rows: Iterator[Caption]

    def sample(self, most: int) -> "CaptionFile":
        """At most so many rows, in their order, and always the same ones."""
        draw = random.Random(0).random
        drawn = heapq.nsmallest(most, enumerate(self.rows), lambda _: draw())
        return CaptionFile(self.source, [row for _, row in sorted(drawn)])


@dataclass(frozen=True)
class CaptionFile:
    source: str
    rows: list[Caption]

    @cached_property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(language for row in self.rows for language in row.texts))

    def column(self, language: str) -> list[str]:
        return [row.texts[language] for row in self.rows if language in row.texts]

    def texts(self) -> list[str]:
        """In every language."""
        return [text for row in self.rows for text in row.texts.values()]

    def require_language(self, language: str) -> None:
        require_column(self.source, self.languages, language)

    def require_ids(self) -> None:
        for row in self.rows:
            require_id(self.source, row)


def require_column(source: str, languages: Collection[str], language: str) -> None:
    if language not in languages:
        raise InputError(f"{source} has no {language!r} column: it has {some(languages)}.")


def require_id(source: str, row: Caption) -> None:
    if not row.ids:
        raise InputError(
            f"{source} has no id in row {row.number}. An 'id' column must name the video that each row describes."
        )
