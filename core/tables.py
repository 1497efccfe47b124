"""The one reader of users' tables: JSON Lines, CSV, TSV, Excel, Parquet and Hub data sets.

Every cell comes back as the text that was typed, so the id `007` and the caption `666` survive.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from clipglot.core.errors import InputError, reading, some
from clipglot.core.plaintext import read_text

# Says which column a header stands for, or None if the caller has no use for it.
ColumnNamer = Callable[[str], str | None]
Records = Iterable[tuple[int, Mapping[str, Any]]]

_HEADER_WITHIN = 20
_DATA_SET = re.compile(r"([\w.-]+/[\w.-]+)(?::([\w.-]*))?(?::([\w.\[\]:%-]+))?")
TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".xlsx", ".parquet")


@dataclass(frozen=True)
class Row:
    """A row's number in its file, and its non-empty cells. Only JSON and Parquet cells hold several values."""

    number: int
    cells: dict[str, list[str]]

    def text(self, column: str) -> str:
        return self.cells.get(column, [""])[0]


def read_table(source: str | Path, namer: ColumnNamer, encoding: str | None = None) -> list[Row]:
    """The non-empty rows of a file, or of the data set `owner/name[:config[:split]]`."""
    rows, headers = [], dict[str, str | None]()
    with reading(source):
        for number, record in _records(str(source), namer, encoding):
            cells: dict[str, list[str]] = {}
            for header, value in _flatten(record):
                if header not in headers:
                    headers[header] = namer(header.strip())
                if (column := headers[header]) and (values := _texts(value)):
                    if column in cells:
                        twins = [name for name in headers if headers[name] == column]
                        raise InputError(f"{source}: columns {some(twins)} both mean {column!r}. Rename one.")
                    cells[column] = values
            if cells:
                rows.append(Row(number, cells))
    if headers and not any(headers.values()):
        raise _no_header(source, headers)
    if not rows:
        raise InputError(f"{source} is empty: it has no rows.")
    return rows


def _no_header(source: object, found: Iterable[object]) -> InputError:
    return InputError(
        f"{source} has no known column: found {some(str(name)[:40] for name in found)}. "
        "Name the columns in a header row, for example id, en, zh."
    )


def _flatten(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Translation data sets nest their languages in one `translation` column."""
    for header, value in record.items():
        if header == "translation" and isinstance(value, dict):
            yield from value.items()
        else:
            yield header, value


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    if value is None or value != value:
        return []
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).replace("\0", "").strip()
    return [text] if text else []


def _records(source: str, namer: ColumnNamer, encoding: str | None) -> Records:
    path = Path(source)
    suffix = path.suffix.lower()
    if not path.is_file():
        if path.is_dir():
            return _data_set(source, None, None)
        if suffix not in TABLE_SUFFIXES and (match := _DATA_SET.fullmatch(source)):
            return _data_set(*match.groups())
        raise InputError(f"{source} does not exist.")
    if suffix == ".parquet":
        import pyarrow.parquet

        batches = pyarrow.parquet.ParquetFile(path).iter_batches()
        return enumerate((record for batch in batches for record in batch.to_pylist()), 1)
    if suffix == ".xlsx":
        return _under_header(source, _sheet(path, namer), namer)
    if suffix not in TABLE_SUFFIXES:
        raise InputError(f"{source}: unknown kind of table. Save it as one of {', '.join(TABLE_SUFFIXES)}.")
    text = read_text(path, encoding)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _json(source, text)
    return _under_header(source, _delimited(source, text, namer), namer)


def _json(source: str, text: str) -> Records:
    """An array of objects, or one object after another."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    start, line, counted = re.compile(r"\S"), 1, 0
    position = start.search(text)
    while position:
        line, counted = line + text.count("\n", counted, position.start()), position.start()
        try:
            value, end = decoder.raw_decode(text, position.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{source}, line {error.lineno}: not valid JSON ({error.msg}).") from error
        for number, record in enumerate(value, 1) if isinstance(value, list) else [(line, value)]:
            if not isinstance(record, dict):
                raise InputError(f'{source}, row {number}: expected an object such as {{"en": "..."}}.')
            yield number, record
        position = start.search(text, end)


def _header(lines: Iterable[list[Any]], namer: ColumnNamer) -> tuple[int, int]:
    """How many columns the best-named early row names, and its position. Rows above it are titles."""
    named = [
        sum(bool(namer("".join(_texts(cell)))) for cell in line) for line in islice(lines, _HEADER_WITHIN)
    ]
    return (max(named), named.index(max(named))) if named else (0, 0)


def _delimited(source: str, text: str, namer: ColumnNamer) -> list[list[str]]:
    def parse(delimiter: str, **dialect: Any) -> Any:
        return csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, **dialect
        )

    first = "\t" if source.lower().endswith(".tsv") else ","
    delimiter = max(first + ",\t;|", key=lambda mark: _header(parse(mark), namer)[0])
    # Excel quotes tab-separated cells, and scripts do not. Read as Excel's, a caption that merely opens
    # with a quote is either invalid or swallows its neighbours.
    reader = parse(delimiter, strict=True)
    try:
        lines = list(reader)
        if delimiter != "\t" or not any("\t" in cell for line in lines for cell in line):
            return lines
    except csv.Error as error:
        if delimiter != "\t":
            raise InputError(f"{source}, line {reader.line_num}: {error}. Check its quotes.") from error
    return list(parse(delimiter, quoting=csv.QUOTE_NONE))


def _sheet(path: Path, namer: ColumnNamer) -> list[list[Any]]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    sheets = {sheet.title: [list(line) for line in sheet.values] for sheet in book.worksheets}
    tables = [title for title, lines in sheets.items() if _header(lines, namer)[0]]
    if len(tables) > 1:
        raise InputError(f"{path}: sheets {some(tables)} each hold a table. Save one sheet to a file.")
    return sheets[(tables or list(sheets))[0]]


def _under_header(source: str, lines: list[list[Any]], namer: ColumnNamer) -> Records:
    filled = [(number, line) for number, line in enumerate(lines, 1) if _texts(line)]
    if not filled:
        return
    named, position = _header((line for _, line in filled), namer)
    headers = ["".join(_texts(cell)) for cell in filled[position][1]]
    if not named:
        raise _no_header(source, headers)
    if twice := {header for header in headers if namer(header) and headers.count(header) > 1}:
        raise InputError(f"{source}: column {some(twice)} appears twice. Rename one.")
    for number, line in filled[position + 1 :]:
        if _texts(line[len(headers) :]):
            raise InputError(
                f"{source}, row {number}: {len(line)} cells under {len(headers)} headers. "
                "Put quotes around text that contains the separator."
            )
        if line != filled[position][1]:  # joined files repeat their header
            yield number, dict(zip(headers, line, strict=False))


def _data_set(name: str, config: str | None, split: str | None) -> Records:
    import datasets

    builder = datasets.load_dataset_builder(name, config or None)
    options = {}
    if builder.name == "csv":  # its loader would turn the id 007 into 7, and the caption "null" into nothing
        columns = next(iter(next(iter(builder.as_streaming_dataset().values()))))
        strings = datasets.Features({column: datasets.Value("string") for column in columns})
        options = {"features": strings, "keep_default_na": False}
    loaded = datasets.load_dataset(name, config or None, split=split, **options)
    if isinstance(loaded, dict):
        if len(loaded) > 1:
            raise InputError(f"{name} has the splits {some(loaded)}. Choose one: {name}:{config or ''}:SPLIT")
        (loaded,) = loaded.values()
    media = (datasets.Video, datasets.Image, datasets.Audio)  # decoding these needs other libraries
    unread = [column for column, kind in loaded.features.items() if isinstance(kind, media)]
    return enumerate(loaded.remove_columns(unread), 1)
