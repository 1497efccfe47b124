"""Caption files whose lines begin `id#language#number`. They are joined by id and number, never by line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import dropwhile, islice
from pathlib import Path

from clipglot.core import limits
from clipglot.core.captions import Caption
from clipglot.core.columns import SAMPLED, evident_language, named_language
from clipglot.core.errors import InputError
from clipglot.core.plaintext import lines_of
from clipglot.core.readers import vatex

_LINE = re.compile(r"(\S+?)#(?:([a-zA-Z][\w-]*)#)?(\d+)(?:\s+(.*))?", re.DOTALL)
# Flickr8k-CN's Chinese is from Baidu, from Google, from translators, or written from the picture.
_CODES = {"enc": "en", "zhb": "zh", "zhg": "zh", "zhm": "zh", "zhc": "zh"}
_WRITTEN_AFRESH = "zhc"


@dataclass(frozen=True)
class NumberedFile:
    path: Path
    lines: dict[tuple[str, str, int], tuple[int, str]]  # by id, code and number: line and text

    @cached_property
    def ids(self) -> set[str]:
        return {item for item, _, _ in self.lines}


def read_numbered(path: Path, encoding: str | None) -> NumberedFile | None:
    """None for any other kind of file."""
    early = list(islice(filter(None, lines_of(path, encoding)), 20))
    if 2 * sum(bool(_LINE.fullmatch(text)) for text in early) <= len(early):
        return None
    limits.require_size(path, limits.HELD_BYTES)
    lines: dict[tuple[str, str, int], tuple[int, str]] = {}
    matches = ((n, _LINE.fullmatch(text)) for n, text in enumerate(lines_of(path, encoding), 1) if text)
    for line, match in dropwhile(lambda pair: not pair[1], matches):  # titles
        if not match:
            raise InputError(
                f"{path}, line {line}: it does not begin with id#language#number, as the others do."
            )
        item, code, number, text = match.groups("")
        if code and not _language(code):
            raise InputError(f"{path}, line {line}: {code!r} is no language. Use a code such as en or zh.")
        if text and (earlier := lines.setdefault((item, code.lower(), int(number)), (line, text)))[1] != text:
            raise InputError(f"{path}, line {line}: line {earlier[0]} gives the same caption another text.")
    if uncoded := [text for (_, code, _), (_, text) in lines.items() if not code][:SAMPLED]:
        if not (tag := evident_language(uncoded)):
            raise InputError(f"{path}: its language is unclear. Begin each line as in id#de#0.")
        lines = {(item, code or tag, number): found for (item, code, number), found in lines.items()}
    return NumberedFile(path, lines)


@cache
def _language(code: str) -> str | None:
    """`enc2zh` is a machine's Chinese for the English."""
    code = code.lower().rpartition("2")[2]
    return _CODES.get(code) or named_language(code)


def _original(file: NumberedFile, item: str, code: str, number: int) -> str:
    """Captions of one id and number translate each other only if they have the same original."""
    source = code.partition("2")[0]
    is_vatex = vatex.VIDEO_ID.fullmatch(item) or "vatex" in file.path.name.lower()
    afresh = source == _WRITTEN_AFRESH or (is_vatex and number < vatex.FIRST_TRANSLATION)
    return source if afresh and _language(source) != "en" else "en"


def numbered_captions(files: Sequence[NumberedFile]) -> Iterator[Caption]:
    joined: dict[tuple[str, int, str], tuple[int, dict[str, list[str]]]] = {}
    for file in files:
        for (item, code, number), (line, text) in file.lines.items():
            _, texts = joined.setdefault((item, number, _original(file, item, code, number)), (line, {}))
            texts.setdefault(str(_language(code)), []).append(text)
    for (item, _, _), (line, texts) in joined.items():
        english = {"en": texts["en"][0]} if "en" in texts else {}
        for turn in range(max(map(len, texts.values()))):  # one caption may have several translations
            yield Caption(
                line, (item,), english | {tag: own[turn] for tag, own in texts.items() if own[turn:]}
            )
