"""How the words of one language are used in users' captions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import wordfreq

from clipglot.adapters.matching import RUN_ON, SPACED, joined, normal, pattern
from clipglot.core.captions import CaptionFile

GAP = "_"
_WHOLE_WORD = (
    1.04  # a part of a word occurs at least as often as the word, so known words get a bonus for length
)
MOST_SENTENCES = 100_000
_UNIT = re.compile(f"{RUN_ON.pattern}|{SPACED.pattern}+")  # a character, or a spaced word
_HAN_SPACES = re.compile(r"(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])")
_LONGEST_WORD, _COUNTED_ON, _CANDIDATES, _NEIGHBOURS = 4, 200, 40, 40


def word_frequencies(language: str) -> dict[str, float]:
    """In general text. Empty for a language that wordfreq lacks."""
    code = language.split("-")[0]
    return wordfreq.get_frequency_dict(code) if code in wordfreq.available_languages() else {}


def phrases(text: str, longest: int = _LONGEST_WORD) -> Iterator[str]:
    """Whatever could be a word: runs of a few characters, or of one or two spaced words."""
    units = list(_UNIT.finditer(text))
    for first, unit in enumerate(units):
        for last in units[first : first + (longest if RUN_ON.match(unit[0]) else longest // 2)]:
            if re.search(r"[^\w ]", phrase := text[unit.start() : last.end()]):
                break
            yield phrase


class _Lines:
    """Many sentences that are searched as one string."""

    def __init__(self, lines: Sequence[str]) -> None:
        lowered = [line.lower() for line in lines]
        self.text = "\0".join(lowered)
        self.starts = np.cumsum([0, *(len(line) + 1 for line in lowered)])

    def rows(self, regex: str) -> np.ndarray:
        places = [match.start() for match in re.finditer(regex, self.text)]
        return np.unique(np.searchsorted(self.starts, places, side="right") - 1)


class Usage:
    def __init__(self, files: Sequence[CaptionFile], language: str) -> None:
        rows = [row.texts for file in files for row in file.rows if language in row.texts]
        twins = {
            _HAN_SPACES.sub("", " ".join(normal(texts[language]).split())): texts.get("en", "")
            for texts in rows[:: 1 + max(0, len(rows) - 1) // MOST_SENTENCES]
        }
        self.holding = cache(self._holding)
        self.language, self.sentences = language, list(twins)
        self._own, self._english = _Lines(self.sentences), _Lines(list(twins.values()))

    def _holding(self, word: str) -> np.ndarray:
        return self._own.rows(pattern(word.lower()))

    def translations(self, english: str) -> dict[str, float]:
        """Likely words for an English phrase, in any of its inflections, with their Dice coefficients, best first."""
        stems = [re.escape(re.sub(r"(?<=...)[ey]$", "", word)) for word in english.lower().split()]
        ending = r"(?:[ey]|i?e?s|.?ing|.?ed|ren)?\b"
        first, *rest = stems
        return self._telling(
            self._english.rows(rf"{first}(?<!\w{first}){ending}" + "".join(f" {s}{ending}" for s in rest))
        )

    def gap_fillers(self, gapped: Sequence[str]) -> list[str]:
        """What the sentences most like these, which each have a `GAP`, hold in its place."""
        rows = []
        for sentence in gapped:
            scores = np.zeros(len(self.sentences))
            for phrase in set(phrases(sentence, 2)):
                holders = self.holding(phrase)
                scores[holders] += np.log(len(scores) / (1 + len(holders)))
            scores /= np.sqrt(np.diff(self._own.starts))
            rows += np.argsort(-scores, kind="stable")[: min(_NEIGHBOURS, 1 + len(scores) // 20)].tolist()
        counts = Counter(word for row in rows for word in dict.fromkeys(phrases(self.sentences[row].lower())))
        given = " ".join(gapped).lower()
        pairs = {phrase for phrase in phrases(given, 2) if len(phrase) > 1}
        new = [
            word
            for word, _ in counts.most_common()
            if word not in given and pairs.isdisjoint(phrases(word, 2))
        ]
        sides = [
            (_UNIT.findall(s.partition(GAP)[0])[-1:], _UNIT.findall(s.partition(GAP)[2])[:1]) for s in gapped
        ]

        def merit(word: str) -> float:
            """How typical it is of these sentences, and how often it has the gap's very neighbours."""
            share, uses = counts[word] / len(rows), 1 + len(self.holding(word))
            beside = [
                text
                for left, right in sides
                for text in (joined(*left, word), joined(word, *right))
                if text != word
            ]
            fit = np.mean([np.log((0.5 + len(self.holding(text))) / uses) for text in beside] or [0])
            return share * np.log(share * len(self.sentences) / uses) * np.exp(fit / 2)

        return sorted(new[: 2 * _CANDIDATES], key=merit, reverse=True)

    def _telling(self, rows: np.ndarray) -> dict[str, float]:
        """The words that best tell these sentences from the rest, by Dice's coefficient."""
        sample = rows[:: 1 + len(rows) // _COUNTED_ON]
        counts = Counter(
            word for row in sample for word in dict.fromkeys(phrases(self.sentences[row].lower()))
        )
        dice = {
            word: 2 * count / len(sample) * len(rows) / (len(rows) + self._own.text.count(word))
            for word, count in counts.most_common(_CANDIDATES)
            if count > 1
        }
        known = word_frequencies(self.language)
        best = sorted(
            dice, key=lambda word: -dice[word] * _WHOLE_WORD ** (len(_UNIT.findall(word)) * (word in known))
        )[:5]
        return {word: dice[word] for word in best if dice[word] >= max(0.05, dice[best[0]] / 2)}
