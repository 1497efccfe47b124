"""Rows under a header: delimited text and Excel sheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from clipglot.core.errors import InputError, some
from clipglot.core.plaintext import open_text
from clipglot.core.readers.cells import ColumnNamer, Records, cell_texts, no_header

_HEADER_WITHIN = 20  # rows that are not empty
_SAMPLED = 1 << 16  # characters
Line = list[Any]


def _header(lines: Iterable[Line], namer: ColumnNamer) -> tuple[int, list[str]]:
    """The early row that names the most columns, and how many. Rows above it are titles."""
    early = (_words(line) for line in islice(filter(cell_texts, lines), _HEADER_WITHIN))
    counted = ((sum(bool(namer(word)) for word in words), words) for words in early)
    return max(counted, key=lambda pair: pair[0], default=(0, []))


def _words(line: Line) -> list[str]:
    return ["".join(cell_texts(cell)) for cell in line]


def _parse(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def delimited_header(path: Path, namer: ColumnNamer, encoding: str | None) -> tuple[str, list[str]]:
    """The separator under which a row names the most columns, and that row."""
    with open_text(path, encoding) as file:
        sample = file.read(_SAMPLED)
    marks = "\t,;|" if path.suffix.lower() == ".tsv" else ",\t;|"
    headers = {mark: _header(_parse(io.StringIO(sample, newline=""), mark), namer) for mark in marks}
    delimiter = max(marks, key=lambda mark: headers[mark][0])
    return delimiter, headers[delimiter][1]


def _quotes_cells(path: Path, encoding: str | None) -> bool:
    """Excel quotes tab-separated cells, and scripts do not.

    Read as Excel's, a caption that merely opens with a quote is either invalid or swallows its neighbours.
    """
    with open_text(path, encoding) as file:
        try:
            return not any("\t" in cell for line in _parse(file, "\t", strict=True) for cell in line)
        except csv.Error:
            return False


def delimited_records(path: Path, namer: ColumnNamer, encoding: str | None) -> Records:
    delimiter, _ = delimited_header(path, namer, encoding)
    quoted = delimiter != "\t" or _quotes_cells(path, encoding)
    with open_text(path, encoding) as file:
        reader = _parse(file, delimiter, strict=True, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
        try:
            yield from _under_header(path, reader, namer)
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from error


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    """Excel stores a typed 007 as 7, and its zeros in the format if the column has one."""
    sheet.reset_dimensions()  # other programs record them wrongly, which would hide rows
    for cells in sheet.rows:
        yield [
            str(cell.value).zfill(len(cell.number_format))
            if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format)
            else cell.value
            for cell in cells
        ]


def sheet_records(path: Path, namer: ColumnNamer) -> Records:
    import openpyxl

    with closing(openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)) as book:
        tables = [sheet for sheet in book.worksheets if _header(_sheet_lines(sheet), namer)[0]]
        if len(tables) > 1:
            titles = some(sheet.title for sheet in tables)
            raise InputError(f"{path}: sheets {titles} each hold a table. Save one sheet to a file.")
        yield from _under_header(path, _sheet_lines((tables or book.worksheets)[0]), namer)


def _under_header(path: Path, lines: Iterable[Line], namer: ColumnNamer) -> Records:
    filled = ((number, line) for number, line in enumerate(lines, 1) if any(map(cell_texts, line)))
    if not (early := list(islice(filled, _HEADER_WITHIN))):
        return
    named, headers = _header((line for _, line in early), namer)
    if not named:
        raise no_header(path, headers)
    if twice := {header for header in headers if namer(header) and headers.count(header) > 1}:
        raise InputError(f"{path}: column {some(twice)} appears twice. Rename one.")
    position = [_words(line) for _, line in early].index(headers)
    for number, line in chain(early[position + 1 :], filled):
        if cell_texts(line[len(headers) :]):
            raise InputError(
                f"{path}, row {number}: {len(line)} cells under {len(headers)} headers. "
                "Put quotes around text that contains the separator."
            )
        if line != early[position][1]:  # joined files repeat their header
            yield number, dict(zip(headers, line, strict=False))
