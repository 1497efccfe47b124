"""Users' pairs and captions as the sentences that a student reads, each tied to a target or an item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clipglot.core.captions import CaptionFile
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.overlap import Seen
from clipglot.core.storage import digest

_MOST_HELD_OUT = 1000  # sentences; more would cost training time and tell little more


@dataclass(frozen=True)
class Corpus:
    english: list[str]  # distinct, with every item's first caption before any item's second
    described: np.ndarray  # (P, 2) rows of (item, English row)
    texts: list[str]
    languages: np.ndarray  # for each text, its tag
    twins: np.ndarray  # for each text, its English row, or -1
    items: np.ndarray  # for each text, its item
    ids: list[str | None]  # for each item, its id

    @property
    def identity(self) -> str:
        return digest(
            [
                self.english,
                self.texts,
                self.ids,
                *(a.tolist() for a in (self.described, self.twins, self.items)),
            ]
        )

    def seen(self) -> Seen:
        return Seen.of(filter(None, self.ids), [*self.english, *self.texts])

    def places_in(self, gallery: Gallery | None) -> np.ndarray:
        """For each item, its gallery row, or -1."""
        return np.array([gallery.row_of.get(name or "", -1) if gallery else -1 for name in self.ids])

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """A mask over the items. Whole items are held out, since captions of one video say much the same."""
        count = int(len(self.ids) * min(share, _MOST_HELD_OUT / len(self.texts)))
        return np.random.default_rng(seed).permutation(len(self.ids)) < count


def build_corpus(
    pairs: Sequence[CaptionFile], captions: Sequence[CaptionFile], wanted: Callable[[str], bool], kind: str
) -> Corpus:
    """`wanted` picks the languages to learn, and `kind` names them in messages."""
    for file in pairs:
        file.require_language("en")
    for file in captions:
        file.require_ids()
    for file in (*pairs, *captions):
        if not any(map(wanted, file.languages)):
            raise InputError(f"{file.source} has no {kind} column: it has {some(file.languages)}.")
    for file in pairs:
        if not any("en" in row.texts and any(map(wanted, row.texts)) for row in file.rows):
            raise InputError(f"{file.source} has no row with both English and {kind} text.")

    items: dict[tuple[str, str], int] = {}
    described: dict[tuple[int, str], None] = {}
    examples: dict[tuple[str, str, str | None, int], None] = {}
    for row in (row for file in (*pairs, *captions) for row in file.rows):
        twin = row.texts.get("en")
        # Without an id, the translations of one English sentence are one item.
        for key in [("id", name) for name in row.ids] or [("en", twin or "")]:
            item = items.setdefault(key, len(items))
            if twin:
                described[item, twin] = None
        examples |= {(text, tag, twin, item): None for tag, text in row.texts.items() if wanted(tag)}
    english = {text: row for row, text in enumerate(_breadth_first(list(described)))}
    texts, languages, twins, owners = zip(*examples, strict=True)
    return Corpus(
        list(english),
        np.array([(item, english[text]) for item, text in described]),
        list(texts),
        np.array(languages),
        np.array([english.get(twin, -1) for twin in twins]),
        np.array(owners),
        [name if source == "id" else None for source, name in items],
    )


def _breadth_first(described: list[tuple[int, str]]) -> dict[str, None]:
    """If time cuts the teacher's work short, what it did encode should cover every item and file."""
    rounds: list[list[str]] = []
    taken: dict[int, int] = {}
    for position in np.random.default_rng(0).permutation(len(described)):
        item, text = described[position]
        taken[item] = turn = taken.get(item, -1) + 1
        if turn == len(rounds):
            rounds.append([])
        rounds[turn].append(text)
    return dict.fromkeys(text for texts in rounds for text in texts)
