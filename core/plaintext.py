"""Users' text files, whichever editor saved them."""

from pathlib import Path

import charset_normalizer

from clipglot.core.errors import InputError

# Left to try everything, the detector reads a few rows of GBK as Korean.
_LIKELY = ["utf_8", "utf_16", "gb18030", "cp1252"]


def read_text(path: Path, encoding: str | None = None) -> str:
    candidates = [encoding] if encoding else _LIKELY
    matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=candidates, threshold=1)
    # It may rank another reading of a short file first, but no other text is valid UTF-8 by chance.
    match = min(matches, key=lambda one: one.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(f"{path} is not text in {' or '.join(candidates)}. Name its --encoding.")
    return str(match).removeprefix("\ufeff")
