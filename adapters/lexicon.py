"""An editor's table of terms."""

import re
from collections.abc import Sequence
from pathlib import Path

from clipglot.adapters.matching import Matcher, normal
from clipglot.adapters.spelling import key, scripts
from clipglot.adapters.term import Term
from clipglot.core.columns import caption_column
from clipglot.core.errors import InputError, some
from clipglot.core.tables import Row, read_table

MEANING = "meaning"  # a column that names no language: the adapter's own
_COLUMNS = {
    "term": r"terms?|slang|word|词|词语|词条|新词|俚语|网络用语",
    "variants": r"(spelling[\s_-]?)?variants?|spellings?|alias(es)?|变体|别名|其他写法",
    "examples": r"examples?([\s_-]?sentences?)?|例句",
    "videos": r"(example[\s_-]?)?(videos?([\s_-]?ids?)?)|视频|示例视频",
    MEANING: r"meaning|definition|意思|含义|释义",
}
_SEPARATORS = {"variants": "[|;；,，、\n]", "examples": "[|\n]", "videos": "[|;；,，\n]"}
_MOST_TERMS, _LONGEST_TERM = 5000, 60


def _column(header: str) -> str | None:
    named = next((name for name, form in _COLUMNS.items() if re.fullmatch(form, header, re.IGNORECASE)), None)
    return named or (None if (tag := caption_column(header)) == "id" else tag)


def _listed(row: Row, column: str) -> list[str]:
    values = row.cells.get(column, [])
    parts = re.split(_SEPARATORS[column], values[0]) if len(values) == 1 else values
    return [part.strip() for part in parts if part.strip()]


def _term(row: Row, where: str) -> Term:
    name = row.text("term")
    written = [name, *_listed(row, "variants")]
    if not all(map(key, written)):
        raise InputError(f"{where}: the term is empty.")
    if max(map(len, written)) > _LONGEST_TERM:
        raise InputError(f"{where}: a term may have at most {_LONGEST_TERM} characters.")
    meanings = {tag: row.text(tag) for tag in row.cells if tag == MEANING or tag not in _COLUMNS}
    if meanings.get("no", "").isdigit():  # a column of row numbers
        del meanings["no"]
    forms = list(dict.fromkeys(form for spelling in written for form in scripts(spelling)))
    term = Term(name, forms, meanings, _listed(row, "examples"), _listed(row, "videos"))
    if not (term.meanings or term.examples or term.videos):
        raise InputError(f"{where}: {name!r} has no evidence. Give a meaning, examples or videos.")
    matcher = Matcher([term])
    if without := [example for example in term.examples if not matcher.find(example)]:
        raise InputError(f"{where}: the example {some(without, 1)} does not contain {name!r}.")
    return term


def read_lexicon(source: str | Path, encoding: str | None = None) -> list[Term]:
    rows = read_table(source, _column, encoding)
    if not any("term" in row.cells for row in rows):
        raise InputError(
            f"{source} has no 'term' column. Head it with term, and a meaning with its language."
        )
    _require_few(len(rows), source)
    terms, owners = [], dict[str, int]()
    for row in rows:
        terms.append(_term(row, f"{source}, row {row.number}"))
        for form in terms[-1].forms:
            if (first := owners.setdefault(key(form), row.number)) != row.number:
                raise InputError(f"{source}, row {row.number}: {normal(form)!r} is already in row {first}.")
    return terms


def _require_few(count: int, source: object) -> None:
    if count > _MOST_TERMS:
        raise InputError(
            f"{source} has {count} terms. An adapter takes {_MOST_TERMS}: split them over several."
        )


def updated(earlier: Sequence[Term], changes: Sequence[Term], removed: Sequence[str]) -> list[Term]:
    """A row of `changes` replaces the earlier one of its name."""
    terms = {key(term.name): term for term in earlier}
    if unknown := [name for name in removed if key(name) not in terms]:
        raise InputError(f"--remove {some(unknown)}: the adapter has no such term.")
    if both := [term.name for term in changes if key(term.name) in map(key, removed)]:
        raise InputError(f"{some(both)} is both in the lexicon and in --remove.")
    terms |= {key(term.name): term for term in changes}
    kept, owners = [term for name, term in terms.items() if name not in map(key, removed)], dict[str, str]()
    for term in kept:
        for form in term.forms:
            if (first := owners.setdefault(key(form), term.name)) != term.name:
                raise InputError(f"{form!r} would be a spelling of both {first!r} and {term.name!r}.")
    if not kept:
        raise InputError("No term would be left. Stop loading the adapter instead.")
    _require_few(len(kept), "The updated lexicon")
    return kept
