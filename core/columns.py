"""What a column of captions holds, by its header and by its text."""

import re
from collections.abc import Mapping, Sequence

from clipglot.core.errors import InputError, some
from clipglot.core.languages import is_chinese, language_tag

SAMPLED = 500  # texts, to tell a language by
_ID = re.compile(r"((video|image|clip|item)[\s_-]?)?ids?|视频[\s_]?(id|编号)|编号", re.IGNORECASE)
_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_ENGLISH = re.compile(r"\b(the|and|is|are|of|with|while|his|her)\b", re.IGNORECASE)


def caption_column(header: str) -> str | None:
    """`id` names the video, so Indonesian is headed `Indonesian`, `ind` or `id-ID` and tagged `id-ID`."""
    if _ID.fullmatch(header):
        return "id"
    if (tag := language_tag(header)) != "id":
        return tag
    return None if re.fullmatch(r"[a-z]{3,}[\s_-]id", header, re.IGNORECASE) else "id-ID"  # not text_id


def named_language(name: str) -> str | None:
    """Where only a language can be meant, `id` is Indonesian."""
    tag = "id-ID" if name == "id" else caption_column(name)
    return None if tag == "id" else tag


def language_tags(names: Sequence[str]) -> list[str]:
    """For languages named in an option."""
    tags = {name: named_language(name) for name in names}
    if unknown := [name for name, tag in tags.items() if not tag]:
        raise InputError(f"Unknown language {some(unknown)}. Give codes such as zh, de or zh-TW.")
    return list(dict.fromkeys(map(str, tags.values())))


def _share(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
    return sum(bool(pattern.search(text)) for text in texts) / len(texts)


def evident_language(texts: Sequence[str]) -> str | None:
    """Chinese or English, where the texts leave no doubt."""
    if _share(_HAN, texts) > 0.7:
        return "zh" if _share(_KANA, texts) < 0.1 else None
    import wordfreq

    common = set(wordfreq.top_n_list("en", 20_000, "small"))
    words = re.findall(r"[^\W\d_]+", " ".join(texts).lower())
    return "en" if sum(word in common for word in words) > 0.85 * len(words) else None


def refuse_swapped(source: str, columns: Mapping[str, Sequence[str]]) -> None:
    """Swapped columns would train, and score, without complaint."""

    def refuse(language: str, finding: str) -> InputError:
        return InputError(
            f"{source}: column {language!r} {finding}, such as {columns[language][0][:40]!r}. "
            "Are the columns swapped?"
        )

    english = _share(_ENGLISH, columns["en"]) if "en" in columns else 0
    for language, texts in columns.items():
        if language == "en" and _share(_HAN, texts) > 0.5:
            raise refuse(language, "holds Chinese")
        if language == "en" or len(texts) < 5:
            continue
        if is_chinese(language) and _share(_HAN, texts) < 0.1:
            raise refuse(language, "holds text that is not Chinese")
        if "en" in columns and english < 0.2 and _share(_ENGLISH, texts) > 0.6:
            raise refuse(language, "holds English")
