"""JSON: one object a line, an array of objects, or one object after another."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clipglot.core import limits
from clipglot.core.errors import InputError
from clipglot.core.plaintext import open_text
from clipglot.core.readers.cells import Records

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_START = re.compile(r"\S")


def json_records(path: Path, encoding: str | None) -> Records:
    for line, value in _values(path, encoding):
        match value:
            case {"sentences": [dict(), *_] as sentences}:  # MSR-VTT
                value = sentences
        for number, record in enumerate(value, 1) if isinstance(value, list) else [(line, value)]:
            if not isinstance(record, dict):
                raise InputError(f'{path}, row {number}: expected an object such as {{"en": "..."}}.')
            yield number, record


def _values(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Each with its line. From the first value that spans lines, the rest of the file is read at once."""
    with open_text(path, encoding) as file:
        for line, text in enumerate(file, 1):
            try:
                yield from [(line, _DECODER.decode(text))] if text.strip() else []
            except json.JSONDecodeError:
                yield from _spanning(path, text + file.read(limits.HELD_BYTES), line)


def _spanning(path: Path, text: str, first: int) -> Iterator[tuple[int, Any]]:
    line, counted, end = first, 0, 0
    while position := _START.search(text, end):
        line, counted = line + text.count("\n", counted, position.start()), position.start()
        try:
            value, end = _DECODER.raw_decode(text, position.start())
        except json.JSONDecodeError as error:
            where = f"{path}, line {first + error.lineno - 1}"
            raise InputError(f"{where}: not valid JSON ({error.msg}).") from error
        limits.require_size(path, limits.HELD_BYTES)
        yield line, value
