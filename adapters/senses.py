"""From whatever evidence a lexicon gives, to what a sentence with the term should mean."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from clipglot.adapters.lexicon import MEANING
from clipglot.adapters.matching import Matcher, normal
from clipglot.adapters.term import Term
from clipglot.adapters.usage import GAP, Usage
from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.vectors import unit

_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_LONGEST_GLOSS = 12  # words
_SURE = 0.6  # Dice coefficient from which the pairs alone settle a translation
_SAME_MEANING, _SAME_KIND = 0.8, 0.5  # cosines of a translation with its gloss
_PULL_ALONE, _PULL_WITH_WORDS = 0.6, 0.25
_FEWEST_USES, _SENTENCES_A_USE = 3, 20_000


def gloss(meaning: str) -> str:
    """A dictionary's first sense, without its remarks, so that it can stand in a sentence."""
    bare = _REMARK.sub(" ", _REMARK.sub(" ", normal(meaning)))
    senses = [words for sense in re.split("[;/、]", bare) if (words := sense.strip(" ,.。").split())]
    words = senses[0] if senses else meaning.split()
    return " ".join(words[words[0] == "to" and len(words) > 1 :][:_LONGEST_GLOSS])


def require_videos(terms: Sequence[Term], gallery: Gallery | None) -> None:
    for term in terms:
        if term.videos and term.pull is None:
            if not gallery:
                raise InputError(
                    f"{term.name!r} has example videos. Give the --train-gallery that holds them."
                )
            if unknown := [item for item in term.videos if item not in gallery.row_of]:
                raise InputError(f"{term.name!r}: the gallery {gallery.name} has no video {some(unknown)}.")


def with_sense(term: Term, usage: Usage, student: TextEncoder, gallery: Gallery | None) -> Term:
    if term.wording is not None:
        return term
    wording, slot = _wording(term, usage, student)
    pull = None
    if term.videos and gallery:
        shown = gallery.vectors[[gallery.row_of[item] for item in term.videos]]
        direction = unit(shown.mean(0) - gallery.vectors.mean(0)).astype(float)
        pull = ((_PULL_WITH_WORDS if wording else _PULL_ALONE) * direction).round(4).tolist()
    ordinary = _is_ordinary(term, usage)
    return dataclasses.replace(term, wording=wording, slot=slot, pull=pull, ordinary=ordinary)


def _wording(term: Term, usage: Usage, student: TextEncoder) -> tuple[str, str]:
    """Plain words for the term, and a word of the corpus in whose place it fits."""
    if own := term.meanings.get(usage.language) or term.meanings.get(MEANING):
        return gloss(own), gloss(own)
    if term.meanings:
        # A multilingual student reads a foreign word in mid-sentence, but its own word serves better.
        foreign = gloss(term.meanings.get("en") or next(iter(term.meanings.values())))
        if (aligned := usage.translations(foreign)) and max(aligned.values()) >= _SURE:
            return next(iter(aligned)), next(iter(aligned))
        words = foreign.split()
        parts = [foreign, *(word for word in words if len(word) > 3 and 1 < len(words) <= 3)]
        if not (candidates := [word for part in parts for word in usage.translations(part)]):
            return foreign, ""
        vectors = student.encode([foreign, *candidates])
        likeness = vectors[1:] @ vectors[0]
        best, cosine = candidates[(likeness - 0.01 * np.char.str_len(candidates)).argmax()], likeness.max()
        return best if cosine >= _SAME_MEANING else foreign, best if cosine >= _SAME_KIND else ""
    if term.videos:
        return "", ""
    matcher = Matcher([term])
    fillers = usage.gap_fillers([matcher.replace(example, {term.name: GAP}) for example in term.examples])
    if not fillers:
        raise InputError(f"The examples of {term.name!r} are like no caption in --pairs. Give it a meaning.")
    return fillers[0], fillers[0]


def _is_ordinary(term: Term, usage: Usage) -> bool:
    matcher = Matcher([term])
    uses = sum(
        bool(matcher.find(usage.sentences[row])) for form in term.forms for row in usage.holding(form)[:200]
    )
    return uses >= max(_FEWEST_USES, len(usage.sentences) / _SENTENCES_A_USE)
