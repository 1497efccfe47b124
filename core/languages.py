"""Language tags, and the column headers that stand for them."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global

_CHINESE = {
    "zh": "cn ch chn chi 汉语 漢語 简体 简体中文 zh-cn zh-sg zh-hans zh-hans-cn zho-hans",
    "zh-TW": "繁体 繁體 繁体中文 繁體中文 zh-hant zh-hant-tw zho-hant",
}
_FILLER = {"caption", "captions", "cap", "text", "sentence", "query", "translation", "meaning"}
_REGIONS_KEPT = {"zh"}  # en-US and en-GB are one language to a student; zh-TW has another script


@cache
def _names() -> dict[str, str]:
    english = Locale("en").languages
    codes = [code for code in map(str, english) if len(code) == 2 or code in ("yue", "fil")]
    names = {code: code for code in codes}
    names |= {old: new for old, new in get_global("language_aliases").items() if new in names}
    for locale in ("en", "zh"):
        spelled = Locale(locale).languages
        names |= {spelled[code].casefold(): code for code in codes if code in spelled}
    names |= {"英文": "en", "deutsch": "de", "français": "fr", "español": "es", "čeština": "cs"}
    names |= {"simplified-chinese": "zh", "chinese-simplified": "zh"}
    names |= {"traditional-chinese": "zh-TW", "chinese-traditional": "zh-TW"}
    return names | {name: tag for tag, spellings in _CHINESE.items() for name in spellings.split()}


def language_tag(header: str) -> str | None:
    """The normalised tag for `zh-CN`, `English`, `中文` or `caption_de`; None for any other header."""
    words = [word for word in re.split(r"[\s_()\-]+", header.casefold()) if word and word not in _FILLER]
    if tag := _names().get("-".join(words)):
        return tag
    if len(words) != 2 or words[0] not in _names():
        return None
    tag, variant = _names()[words[0]], words[1]
    if variant.upper() in Locale("en").territories and variant != "id":
        return f"{tag}-{variant.upper()}" if tag in _REGIONS_KEPT else tag
    return tag if variant.title() in Locale("en").scripts else None


def is_chinese(tag: str) -> bool:
    return tag.split("-")[0] in ("zh", "yue")
