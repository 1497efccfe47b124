"""Users' pairs and captions as the sentences that a student reads, each tied to a target or an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from clipglot.core.caption_files import stream_captions
from clipglot.core.captions import require_column
from clipglot.core.columns import language_tags
from clipglot.core.disk import TextFile, Texts
from clipglot.core.errors import InputError, some, writing
from clipglot.core.gallery import Gallery
from clipglot.core.languages import is_chinese
from clipglot.core.overlap import Seen
from clipglot.core.storage import cache_folder, digest_lists
from clipglot.distill.ledger import NONE, Ledger
from clipglot.distill.options import DistillOptions, MultiOptions

_MOST_HELD_OUT = 1000  # sentences; more would cost training time and tell little more


@dataclass(frozen=True)
class Corpus:
    english: Texts  # distinct, with every item's first caption before any item's second
    described: np.ndarray  # (P, 2) rows of (item, English row)
    texts: Texts
    languages: np.ndarray  # for each text, its tag
    twins: np.ndarray  # for each text, its English row, or -1
    items: np.ndarray  # for each text, its item
    ids: Texts  # for each item, its id, which may be empty
    captioned: list[tuple[str, tuple[str, ...], np.ndarray]]  # by --captions file: name, first ids, items

    @property
    def identity(self) -> str:
        numbers = (map(np.ndarray.tolist, self.described), map(int, self.twins), map(int, self.items))
        return digest_lists([self.english, self.texts, (name or None for name in self.ids), *numbers])

    def seen(self) -> Seen:
        return Seen.of(filter(None, self.ids), chain(self.english, self.texts))

    def places_in(self, gallery: Gallery | None) -> np.ndarray:
        """For each item, its gallery row, or -1."""
        if not gallery:
            return np.full(len(self.ids), -1)
        return np.fromiter((gallery.row_of.get(name, -1) if name else -1 for name in self.ids), np.int64)

    def require_anchors(self, places: np.ndarray) -> None:
        anchored = np.isin(np.arange(len(places)), self.described[:, 0]) | (places >= 0)
        for source, ids, items in self.captioned:
            if not anchored[items].any():
                raise InputError(
                    f"No id of {source}, such as {some(ids)}, is in --pairs or --train-gallery. "
                    "A caption is learnt from its item's English captions or video."
                )

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """A mask over the items. Whole items are held out, since captions of one video say much the same."""
        count = int(len(self.ids) * min(share, _MOST_HELD_OUT / len(self.texts)))
        return np.random.default_rng(seed).permutation(len(self.ids)) < count


def read_corpus(options: DistillOptions) -> Corpus:
    if not options.pairs:
        raise InputError("--pairs is missing. Give a table of English captions and their translations.")
    multi, named = isinstance(options, MultiOptions), getattr(options, "languages", ())
    named = [tag for tag in language_tags(named) if tag != "en"]
    kind = (" or ".join(named) or "translated") if multi else "Chinese"

    @cache
    def is_wanted(tag: str) -> bool:
        return (not named or tag in ("en", *named)) if multi else is_chinese(tag)

    texts = TextFile()
    streams = [stream_captions(names, options.encoding) for names in (options.pairs, options.captions)]
    with writing(cache_folder()):
        pairs = [Ledger(stream, is_wanted, texts, needs_ids=False) for stream in streams[0]]
        captions = [Ledger(stream, is_wanted, texts, needs_ids=True) for stream in streams[1]]
        texts.file.flush()
    present = {tag for file in (*pairs, *captions) for tag in file.languages} - {"en"}
    if absent := [tag for tag in named if tag not in present]:
        raise InputError(
            f"No file has a column for --languages {some(absent)}. They have {some(sorted(present), 20)}."
        )
    wanted = set(filter(is_wanted, present))
    if named:  # whole files may be in languages that were not asked for
        pairs = [file for file in pairs if wanted.intersection(file.languages)] or pairs
        captions = [file for file in captions if wanted.intersection(file.languages)]
    for file in pairs:
        require_column(file.source, file.languages, "en")
    for file in (*pairs, *captions):
        if wanted.isdisjoint(file.languages):
            raise InputError(f"{file.source} has no {kind} column: it has {some(file.languages)}.")
        if not file.needs_ids and wanted.isdisjoint(file.paired):
            raise InputError(f"{file.source} has no row with both English and {kind} text.")
    return _build([*pairs, *captions], texts)


def _first_seen(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct key first stands, in order, and for each key its place in that order."""
    _, firsts, sorted_places = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(firsts), np.argsort(np.argsort(firsts))[sorted_places]


def _breadth_first(items: np.ndarray) -> np.ndarray:
    """An order of captions. If time cuts the teacher's work short, its part should cover every item and file."""
    shuffled = np.random.default_rng(0).permutation(len(items))
    grouped = np.argsort(items[shuffled], kind="stable")
    turns, owners = np.empty_like(grouped), items[shuffled][grouped]
    turns[grouped] = np.arange(len(items)) - np.searchsorted(owners, owners)
    return shuffled[np.argsort(turns, kind="stable")]


def _build(files: Sequence[Ledger], texts: TextFile) -> Corpus:
    item_keys, names, english_keys, english = np.concatenate([file.mentions for file in files]).T
    starts = np.cumsum([0, *(len(file.mentions) for file in files)])
    first_mentions, items = _first_seen(item_keys)
    twinned, twins = np.flatnonzero(english != NONE), np.full(len(items), -1)
    sentences = _first_seen(english_keys)[1]
    described = twinned[_first_seen((items * len(items) + sentences)[twinned])[0]]
    ordered = described[_breadth_first(items[described])]
    distinct = ordered[_first_seen(sentences[ordered])[0]]
    twins[sentences[distinct]] = np.arange(len(distinct))
    twins = twins[sentences]
    keys, numbers = np.concatenate([file.examples[:, :2] for file in files]).T
    tags = np.concatenate([np.array(list(file.languages))[file.examples[:, 2]] for file in files])
    owners = np.concatenate([file.examples[:, 3] + start for file, start in zip(files, starts, strict=False)])
    kept = _first_seen(keys)[0]
    return Corpus(
        Texts(texts, english[distinct]),
        np.stack([items[described], twins[described]], axis=1),
        Texts(texts, numbers[kept]),
        tags[kept],
        twins[owners[kept]],
        items[owners[kept]],
        Texts(texts, names[first_mentions]),
        [
            (file.source, file.first_ids, own)
            for file, own in zip(files, np.split(items, starts[1:-1]), strict=True)
            if file.needs_ids
        ],
    )
