"""Users' pairs and captions as the sentences that a student reads, each tied to a target or an item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clipglot.core.captions import CaptionFile, language_tags, read_captions
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery
from clipglot.core.languages import is_chinese
from clipglot.core.overlap import Seen
from clipglot.core.storage import digest
from clipglot.distill.options import DistillOptions, MultiOptions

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


def _languages(options: DistillOptions, files: Sequence[CaptionFile]) -> tuple[set[str], str]:
    """The languages to learn, and their name in messages."""
    present = {tag for file in files for tag in file.languages} - {"en"}
    if not isinstance(options, MultiOptions):
        return set(filter(is_chinese, present)), "Chinese"
    named = [tag for tag in language_tags(options.languages) if tag != "en"]
    if absent := [tag for tag in named if tag not in present]:
        raise InputError(
            f"No file has a column for --languages {some(absent)}. They have {some(sorted(present), 20)}."
        )
    return set(named) or present, " or ".join(named) or "translated"


def read_corpus(options: DistillOptions) -> tuple[Corpus, list[CaptionFile]]:
    """The corpus, and the files of captions that have no twin."""
    if not options.pairs:
        raise InputError("--pairs is missing. Give a table of English captions and their translations.")
    pairs, captions = (
        [read_captions(n, options.encoding) for n in names] for names in (options.pairs, options.captions)
    )
    wanted, kind = _languages(options, [*pairs, *captions])
    if getattr(options, "languages", None):  # whole files may be in languages that were not asked for
        pairs = [file for file in pairs if wanted.intersection(file.languages)] or pairs
        captions = [file for file in captions if wanted.intersection(file.languages)]
    _check(pairs, captions, wanted, kind)
    return _build(
        [*pairs, *captions], wanted | ({"en"} if isinstance(options, MultiOptions) else set())
    ), captions


def _check(
    pairs: Sequence[CaptionFile], captions: Sequence[CaptionFile], wanted: set[str], kind: str
) -> None:
    for file in pairs:
        file.require_language("en")
    for file in captions:
        file.require_ids()
    for file in (*pairs, *captions):
        if wanted.isdisjoint(file.languages):
            raise InputError(f"{file.source} has no {kind} column: it has {some(file.languages)}.")
    for file in pairs:
        if not any("en" in row.texts and wanted.intersection(row.texts) for row in file.rows):
            raise InputError(f"{file.source} has no row with both English and {kind} text.")


def _build(files: Sequence[CaptionFile], wanted: set[str]) -> Corpus:
    items: dict[tuple[str, str], int] = {}
    described: dict[tuple[int, str], None] = {}
    examples: dict[tuple[str, str, str | None, int], None] = {}
    for row in (row for file in files for row in file.rows):
        twin = row.texts.get("en")
        # Without an id, the translations of one English sentence are one item.
        for key in [("id", name) for name in row.ids] or [("en", twin or "")]:
            item = items.setdefault(key, len(items))
            if twin:
                described[item, twin] = None
        examples |= {(text, tag, twin, item): None for tag, text in row.texts.items() if tag in wanted}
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
