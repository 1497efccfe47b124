"""CSV that a spreadsheet opens properly, and runs nothing of."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from clipglot.core.storage import replacing


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def write_csv(path: Path, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([headers, *(map(_cell, row) for row in rows)])
