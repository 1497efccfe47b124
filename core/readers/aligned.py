"""Plain text files, one for each language, whose lines translate each other."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, zip_longest
from pathlib import Path

from clipglot.core.captions import Caption
from clipglot.core.columns import caption_column
from clipglot.core.errors import InputError
from clipglot.core.plaintext import lines_of
from clipglot.core.readers.grids import delimited_header


def aligned_column(path: Path, encoding: str | None) -> tuple[Path, str] | None:
    """What `train.zh` or `train_zh.txt` shares with its fellows, and its column. None for any other file."""
    is_txt = path.suffix.lower() == ".txt"
    name = path.stem if is_txt else path.name
    cuts = [cut.start() for cut in re.finditer(r"^|(?<=[._ -])" if is_txt else r"(?<=\.)", name)]
    if (cut := next((cut for cut in cuts if caption_column(name[cut:])), None)) is None:
        return None
    column, (_, header) = str(caption_column(name[cut:])), delimited_header(path, caption_column, encoding)
    if is_txt and len(header) > 1 and {column, "id", "en"}.intersection(map(caption_column, header)):
        return None  # a table
    if name[cut:].lower() == "id" and all(
        line.count(" ") > 1 for line in islice(lines_of(path, encoding), 3)
    ):
        raise InputError(f"{path} could hold ids or Indonesian. End its name in ids, or in id-ID.")
    return path.parent / f"{name[:cut].rstrip('._ -')}.", column


def _cells(path: Path, column: str, encoding: str | None) -> Iterator[str]:
    lines = lines_of(path, encoding)
    if caption_column(first := next(lines, "")) != column:  # or it is a header
        yield first
    yield from lines


def _count(path: Path, column: str, encoding: str | None) -> int:
    return max((number for number, text in enumerate(_cells(path, column, encoding), 1) if text), default=0)


def aligned_captions(files: Mapping[str, Path], encoding: str | None) -> Iterator[Caption]:
    """`files` are by column. One line too many would shift every later pair, so their lengths must agree."""
    counts = {path: _count(path, column, encoding) for column, path in files.items()}
    if len(set(counts.values())) > 1:
        lengths = ", ".join(f"{path} has {count}" for path, count in counts.items())
        raise InputError(f"Files that translate each other line by line must have as many lines: {lengths}.")
    columns = (_cells(path, column, encoding) for column, path in files.items())
    for number, cells in enumerate(zip_longest(*columns), 1):
        texts = {column: text for column, text in zip(files, cells, strict=True) if text}
        yield Caption(number, (texts.pop("id"),) if "id" in texts else (), texts)
