"""Pairs, captions and queries: tables with an optional id and one column per language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.errors import InputError, some
from clipglot.core.languages import is_chinese, language_tag
from clipglot.core.tables import read_table

_ID = re.compile(r"((video|image|clip|item)[\s_-]?)?ids?|视频[\s_]?(id|编号)|编号", re.IGNORECASE)
_HAN = re.compile(r"[\u3400-\u9fff]")
_ENGLISH = re.compile(r"\b(the|and|is|are|of|with|while|his|her)\b", re.IGNORECASE)
_SAMPLED = 500


@dataclass(frozen=True)
class Caption:
    """One row: the items that it describes, and its text in each language that it has."""

    number: int
    ids: tuple[str, ...]
    texts: dict[str, str]


@dataclass(frozen=True)
class CaptionFile:
    source: str
    rows: list[Caption]

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(language for row in self.rows for language in row.texts))

    def column(self, language: str) -> list[str]:
        return [row.texts[language] for row in self.rows if language in row.texts]

    def require_language(self, language: str) -> None:
        if language not in self.languages:
            raise InputError(f"{self.source} has no {language!r} column: it has {some(self.languages)}.")

    def require_ids(self) -> None:
        if missing := [row.number for row in self.rows if not row.ids]:
            where = (
                "has no 'id' column" if len(missing) == len(self.rows) else f"has no id in row {missing[0]}"
            )
            raise InputError(f"{self.source} {where}. Each row must name the video that it describes.")


def caption_column(header: str) -> str | None:
    """`id` names the video, so Indonesian is headed `Indonesian`, `ind` or `id-ID` and tagged `id-ID`."""
    if _ID.fullmatch(header):
        return "id"
    tag = language_tag(header)
    return "id-ID" if tag == "id" else tag


def language_tags(names: Sequence[str]) -> list[str]:
    """For languages named in an option, where `id` can only be Indonesian."""
    tags = {name: "id-ID" if name == "id" else caption_column(name) for name in names}
    if unknown := [name for name, tag in tags.items() if tag in (None, "id")]:
        raise InputError(f"Unknown language {some(unknown)}. Give codes such as zh, de or zh-TW.")
    return list(dict.fromkeys(map(str, tags.values())))


def read_captions(source: str | Path, encoding: str | None = None) -> CaptionFile:
    table = read_table(source, caption_column, encoding)
    # A column headed "No" that holds only numbers counts rows; it is not Norwegian.
    skipped = {"id", "no"} if all(row.text("no").isdigit() for row in table if "no" in row.cells) else {"id"}
    rows = []
    for row in table:
        if lists := [column for column, values in row.cells.items() if column != "id" and len(values) > 1]:
            raise InputError(
                f"{source}, row {row.number}: {some(lists)} holds a list. Give one caption a row."
            )
        if texts := {column: values[0] for column, values in row.cells.items() if column not in skipped}:
            rows.append(Caption(row.number, tuple(row.cells.get("id", ())), texts))
    if not rows:
        raise InputError(f"{source} has no captions. Head each caption column with its language: en, zh, ...")
    captions = CaptionFile(str(source), rows)
    _check_languages(captions)
    return captions


def _share(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
    sample = texts[:: max(1, len(texts) // _SAMPLED)]
    return sum(bool(pattern.search(text)) for text in sample) / len(sample)


def _check_languages(captions: CaptionFile) -> None:
    """Swapped columns would train, and score, without complaint."""

    def refuse(language: str, finding: str) -> InputError:
        return InputError(
            f"{captions.source}: column {language!r} {finding}, such as {columns[language][0][:40]!r}. "
            "Are the columns swapped?"
        )

    columns = {language: captions.column(language) for language in captions.languages}
    english = _share(_ENGLISH, columns["en"]) if "en" in columns else 0
    for language, texts in columns.items():
        if language == "en" and _share(_HAN, texts) > 0.5:
            raise refuse(language, "holds Chinese")
        if language == "en" or len(texts) < 5:
            continue
        if is_chinese(language) and _share(_HAN, texts) < 0.1:
            raise refuse(language, "holds text that is not Chinese")
        if "en" in columns and english < 0.2 and _share(_ENGLISH, texts) > 0.6:
            raise refuse(language, "holds English")
