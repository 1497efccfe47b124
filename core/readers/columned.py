"""Captions in a table, with a column for each language."""

import re
from collections.abc import Iterator, Sequence

from more_itertools import spy

from clipglot.core.captions import Caption
from clipglot.core.columns import SAMPLED, caption_column, evident_language
from clipglot.core.errors import InputError, some
from clipglot.core.tables import Row, table_rows

# Headers that name no language, as in MSR-VTT and Chinese-CLIP.
_UNLABELLED = re.compile("caption|sentence|text|query|句子|文本")


def _column(header: str) -> str | None:
    name = header.casefold()
    return name if name == "plain" or _UNLABELLED.fullmatch(name) else caption_column(header)


def _renamed(source: str, early: Sequence[Row]) -> dict[str, str | None]:
    """The columns that are not the language that they are named: None, or their real one."""
    columns: dict[str, list[str]] = {}
    for row in early:
        for column, values in row.cells.items():
            columns.setdefault(column, []).extend(values)
    renamed = dict.fromkeys(["id", "plain", *_UNLABELLED.pattern.split("|")])
    if all(map(str.isdigit, columns.get("no", ["?"]))):  # it counts rows, and is not Norwegian
        renamed["no"] = None
    labelled = columns.keys() - renamed.keys()
    for column in filter(_UNLABELLED.fullmatch, columns):
        tag = evident_language(columns[column])
        if not labelled and (not tag or tag in renamed.values()):
            raise InputError(
                f"{source}: the language of column {column!r} is unclear. Head it with one, such as en or zh."
            )
        renamed[column] = None if tag in labelled or tag in renamed.values() else tag
    return renamed


def table_captions(source: str, encoding: str | None) -> Iterator[Caption]:
    """A row with an id and no text is given too, since a split file has only those."""
    early, rows = spy(table_rows(source, _column, encoding), SAMPLED)
    renamed = _renamed(source, early)
    for row in rows:
        cells = {tag: values for column, values in row.cells.items() if (tag := renamed.get(column, column))}
        ids, plain = tuple(row.cells.get("id", ())), row.text("plain")
        if len(cells) == 1:
            ((tag, values),) = cells.items()
            yield from (Caption(row.number, ids, {tag: text}, plain) for text in values)
        elif lists := [tag for tag, values in cells.items() if len(values) > 1]:
            raise InputError(
                f"{source}, row {row.number}: {some(lists)} holds a list, so it is unclear which captions "
                "translate each other. Give one caption a row."
            )
        else:
            yield Caption(row.number, ids, {tag: values[0] for tag, values in cells.items()}, plain)
