"""Users' text files, whichever editor saved them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import charset_normalizer

from clipglot.core.errors import InputError

# Left to try everything, the detector reads a few rows of GBK as Korean.
_LIKELY = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SAMPLED = 1 << 23  # bytes


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Line ends are left as they are."""
    encoding = encoding or _encoding(path)
    try:
        with path.open(encoding=encoding, newline="") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError as error:
        raise InputError(f"{path} is not all text in {encoding}. Name its --encoding.") from error


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLED)
    if len(sample) == _SAMPLED:  # it must not end inside a character
        sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b" "))]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_LIKELY, threshold=1)
    # It may rank another reading of a short file first, but no other text is valid UTF-8 by chance.
    if (match := min(matches, key=lambda one: one.encoding != "utf_8", default=None)) is None:
        raise InputError(f"{path} is not text in {' or '.join(_LIKELY)}. Name its --encoding.")
    return match.encoding


def lines_of(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stripped, empty ones included. Unlike `str.splitlines`, it breaks at no separator inside a sentence."""
    with open_text(path, encoding) as file:
        yield from map(str.strip, file)
