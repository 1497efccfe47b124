"""Where a term's characters meet by chance, as 内卷 does in 国内卷烟."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence

from clipglot.adapters.matching import RUN_ON
from clipglot.adapters.spelling import scripts, simplified
from clipglot.adapters.term import Neighbours, Term
from clipglot.adapters.usage import word_frequencies

_TERM_FREQUENCY = 1e-5  # as a fairly common word's
_RAREST = 1e-7


def with_lookalikes(terms: Sequence[Term], language: str) -> list[Term]:
    """Between characters b and a, a term xy is taken for the words bx and ya if f(bx) f(ya) > f(b) f(xy) f(a).

    f is a word's frequency in wordfreq's list for the language. Either of b and a may be absent.
    """
    spell = simplified if language.startswith("zh") else str
    forms = {form: spell(form) for term in terms for form in term.forms if RUN_ON.match(form[0])}
    frequency = word_frequencies(language) if forms else {}
    cuts = {form: [(word[:at], word[at:]) for at in range(1, len(word))] for form, word in forms.items()}
    # For each part of a term, how much likelier each neighbour is in one word with it than alone.
    before, after = (
        {pair[side]: dict[str, float]() for pairs in cuts.values() for pair in pairs} for side in (0, 1)
    )
    for word, often in frequency.items():
        for table, part, neighbour in ((before, word[1:], word[0]), (after, word[:-1], word[-1])):
            if part in table and RUN_ON.match(neighbour):
                table[part][neighbour] = often / frequency.get(neighbour, _RAREST)

    def neighbours(form: str) -> list[Neighbours]:
        found = []
        for left, right in cuts[form]:
            levels = defaultdict[float, str](
                str
            )  # odds rounded to half powers of ten, which keeps the lists short
            for letter, odds in before[left].items():
                levels[10 ** (round(2 * math.log10(min(odds, 1))) / 2)] += letter
            for level, letters in [*levels.items(), (frequency.get(left, 0), "")]:
                if letters and level * frequency.get(right, 0) > _TERM_FREQUENCY:
                    found.append((letters, ""))
                elif following := "".join(
                    a for a, odds in after[right].items() if level * odds > _TERM_FREQUENCY
                ):
                    found.append((letters, following))
        return [(_every_script(letters), _every_script(following)) for letters, following in found]

    return [
        dataclasses.replace(t, lookalikes={f: neighbours(f) for f in t.forms if f in forms}) for t in terms
    ]


def _every_script(letters: str) -> str:
    return "".join(dict.fromkeys("".join(scripts(" ".join(letters))).replace(" ", "")))
