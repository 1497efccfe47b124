"""VATEX gives a video ten captions in each language. Only the last five translate each other."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from clipglot.core.readers.cells import cell_texts

FIRST_TRANSLATION, _CAPTIONS = 5, 10
VIDEO_ID = re.compile(r"[\w-]{11}_\d{6}_\d{6}")


def is_vatex(record: Mapping[str, Any]) -> bool:
    return "enCap" in record or "chCap" in record


def vatex_rows(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """One for each translated pair, and one for each other caption."""
    english, chinese = (
        given if isinstance(given := record.get(key), list) else cell_texts(given)
        for key in ("enCap", "chCap")
    )
    rest = {key: value for key, value in record.items() if key not in ("enCap", "chCap")}
    cut = FIRST_TRANSLATION if len(english) == len(chinese) == _CAPTIONS else len(english) + len(chinese)
    yield from (rest | {"en": text} for text in english[:cut])
    yield from (rest | {"zh": text} for text in chinese[:cut])
    yield from (rest | {"en": en, "zh": zh} for en, zh in zip(english[cut:], chinese[cut:], strict=True))
