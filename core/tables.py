"""The one reader of users' tables: JSON Lines, CSV, TSV, Excel, Parquet and Hub data sets.

Every cell comes back as the text that was typed, so the id `007` and the caption `666` survive.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clipglot.core import limits
from clipglot.core.errors import InputError, reading, some
from clipglot.core.readers.cells import ColumnNamer, Records, cell_texts, no_header
from clipglot.core.readers.data_sets import data_set_records, parquet_records
from clipglot.core.readers.grids import delimited_records, sheet_records
from clipglot.core.readers.objects import json_records
from clipglot.core.readers.vatex import is_vatex, vatex_rows

_DATA_SET = re.compile(r"([\w.-]+/[\w.-]+)(?::([\w.-]*))?(?::([\w.\[\]:%-]+))?")
TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".xlsx", ".parquet")


@dataclass(frozen=True, slots=True)
class Row:
    """A row's number in its file, and its non-empty cells. Only JSON and Parquet cells hold several values."""

    number: int
    cells: dict[str, list[str]]

    def text(self, column: str) -> str:
        return self.cells.get(column, [""])[0]


def read_table(source: str | Path, namer: ColumnNamer, encoding: str | None = None) -> list[Row]:
    limits.require_size(source, limits.HELD_BYTES)
    return list(table_rows(source, namer, encoding))


def table_rows(source: str | Path, namer: ColumnNamer, encoding: str | None = None) -> Iterator[Row]:
    """The non-empty rows of a file, or of the data set `owner/name[:config[:split]]`, as they are read."""
    headers, empty = dict[str, str | None](), True
    with reading(source):
        for number, record in _records(str(source), namer, encoding):
            for flat in vatex_rows(record) if is_vatex(record) else [_flattened(record)]:
                cells: dict[str, list[str]] = {}
                for header, value in flat.items():
                    if header not in headers:
                        headers[header] = namer(header.strip())
                    if (column := headers[header]) and (values := cell_texts(value)):
                        if column in cells:
                            twins = some(name for name in headers if headers[name] == column)
                            raise InputError(f"{source}: columns {twins} both mean {column!r}. Rename one.")
                        cells[column] = values
                if cells:
                    empty = False
                    yield Row(number, cells)
    if headers and not any(headers.values()):
        raise no_header(source, headers)
    if empty:
        raise InputError(f"{source} is empty: it has no rows.")


def _flattened(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """Translation data sets nest their languages in one `translation` column."""
    nested = record.get("translation")
    return {**record, "translation": None, **nested} if isinstance(nested, dict) else record


def _records(source: str, namer: ColumnNamer, encoding: str | None) -> Records:
    path = Path(source)
    suffix = path.suffix.lower()
    if path.is_dir():
        return data_set_records(source)
    if not path.is_file():
        if suffix not in TABLE_SUFFIXES and (match := _DATA_SET.fullmatch(source)):
            return data_set_records(*match.groups())
        raise InputError(f"{source} does not exist.")
    if suffix not in TABLE_SUFFIXES:
        raise InputError(f"{source}: unknown kind of table. Save it as one of {', '.join(TABLE_SUFFIXES)}.")
    if suffix in (".json", ".xlsx"):
        limits.require_size(path, limits.HELD_BYTES)
    if suffix == ".parquet":
        return parquet_records(path)
    if suffix == ".xlsx":
        return sheet_records(path, namer)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return json_records(path, encoding)
    return delimited_records(path, namer, encoding)
