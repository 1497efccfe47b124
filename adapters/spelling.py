"""The ways in which a term gets typed, and letters for what a tokenizer cannot read."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import opencc

from clipglot.adapters.matching import normal

_converter = cache(opencc.OpenCC)
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def simplified(form: str) -> str:
    return _converter("t2s").convert(form)


def key(form: str) -> str:
    """Equal for spellings that a query cannot tell apart."""
    return simplified(" ".join(normal(form).casefold().split()))


def scripts(form: str) -> list[str]:
    """As written, then in simplified and traditional characters."""
    simple = simplified(form)
    return list(
        dict.fromkeys([form, simple, *(_converter(to).convert(simple) for to in ("s2t", "s2tw", "s2hk"))])
    )


def typed_forms(form: str, tokenizer: Any) -> list[str]:
    """`form` in each letter case and width that gives the tokenizer something new."""
    cases = [form, normal(form), form.lower(), form.upper(), form.title()]
    found: dict[tuple[int, ...], str] = {}
    for typed in (*cases, *(case.translate(_FULL_WIDTH) for case in cases)):
        found.setdefault(tuple(tokenizer.encode(typed)), typed)
    return list(found.values())


def unknown_characters(forms: Iterable[str], tokenizer: Any) -> dict[str, str]:
    """Each character that would become the one unknown token, with its code point as a word to read instead.

    A new token would do too, but then plain PEFT could not load the adapter, nor two adapters be combined.
    """
    letters = sorted({letter for form in forms for letter in normal(form)})
    return {c: f" u{ord(c):x} " for c in letters if tokenizer.unk_token_id in tokenizer.encode(c)}
