"""Finding terms in a query, however they were typed."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping

from clipglot.adapters.term import Neighbours, Term

# Scripts in which words, or their endings, follow each other with no space.
_RUN_ON = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
RUN_ON = re.compile(f"[{_RUN_ON}]")
SPACED = re.compile(rf"[^\W_{_RUN_ON}]")
_UNSEEN = dict.fromkeys(map(ord, "\ufe0e\ufe0f\u200b"))  # keyboards differ in adding these to emoji


def normal(text: str) -> str:
    """Full-width and other compatibility forms become the usual ones."""
    return unicodedata.normalize("NFKC", text).translate(_UNSEEN)


def joined(*parts: str) -> str:
    """Parts of a sentence, with a space wherever two words would otherwise run together."""
    text = ""
    for part in parts:
        text += " " * bool(SPACED.match(text[-1:]) and SPACED.match(part)) + part
    return text


def pattern(form: str, lookalikes: Iterable[Neighbours] = ()) -> str:
    """Matches `form` in normal text, but not between the neighbours of a look-alike.

    In scripts that space their words it matches only as a whole word.
    """
    form, rest = " ".join(normal(form).split()), ""
    for before, letter in itertools.pairwise(form):
        gap = r"\s*" if RUN_ON.match(before) and RUN_ON.match(letter) else ""
        rest += r"\s+" if letter == " " else gap + re.escape(letter)
    # Checks come after the first letter, so that the engine can skip ahead to it.
    checks = [f"(?<!{SPACED.pattern}.)"] if SPACED.match(form[0]) else []
    for befores, afters in lookalikes:
        checks.append(f"(?!{befores and f'(?<=[{befores}].)'}{rest}{afters and f'[{afters}]'})")
    return (
        re.escape(form[0])
        + "".join(checks)
        + rest
        + (f"(?!{SPACED.pattern})" if SPACED.match(form[-1]) else "")
    )


class Matcher:
    def __init__(self, terms: Iterable[Term]) -> None:
        """Where two spellings overlap, the first and then the longer wins."""
        pairs = sorted(
            ((form, term) for term in terms for form in term.forms), key=lambda pair: -len(pair[0])
        )
        self.terms = [term.name for _, term in pairs]
        patterns = (pattern(form, term.lookalikes.get(form, ())) + "()" for form, term in pairs)
        self.regex = re.compile("|".join(patterns), re.IGNORECASE)

    def _term(self, match: re.Match[str]) -> str:
        return self.terms[(match.lastindex or 1) - 1]

    def find(self, text: str) -> list[str]:
        return list(dict.fromkeys(map(self._term, self.regex.finditer(normal(text)))))

    def replace(self, text: str, wordings: Mapping[str, str]) -> str:
        """Find-and-replace, which reports show beside an adapter. Queries are never answered this way."""
        replaced, count = self.regex.subn(lambda match: wordings[self._term(match)] or match[0], normal(text))
        return replaced if count else text
