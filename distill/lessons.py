"""Which of a corpus's texts train, which validate, and what each is pulled towards."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch

from clipglot.core.centring import Centring
from clipglot.core.disk import Vectors
from clipglot.core.gallery import Gallery
from clipglot.core.tokens import Tokens
from clipglot.core.vectors import unit
from clipglot.distill.corpus import Corpus
from clipglot.distill.options import DistillOptions

_BLOCK = 4096


class Lessons:
    """A pair whose English the teacher had no time for still serves, as a caption of its item."""

    def __init__(
        self,
        corpus: Corpus,
        tokens: Tokens,
        targets: Vectors,
        gallery: Gallery | None,
        options: DistillOptions,
    ) -> None:
        self.corpus, self.tokens, self.targets, self.gallery = corpus, tokens, targets, gallery
        self.described = corpus.described[corpus.described[:, 1] < len(targets)]
        self.places = corpus.places_in(gallery)
        self.has_english = np.isin(np.arange(len(corpus.ids)), self.described[:, 0])
        self.paired = (corpus.twins >= 0) & (corpus.twins < len(targets))
        held = corpus.held_out(options.validation, options.seed)[corpus.items]
        if held[self.paired].all():
            held[:] = False
        anchored = (self.has_english | (self.places >= 0))[corpus.items]
        self.pairs = np.flatnonzero(self.paired & ~held)
        self.captions = np.flatnonzero(~self.paired & anchored & ~held & (options.caption_weight > 0))
        self.validation = np.flatnonzero(self.paired & held)
        self.doubts = np.zeros(len(corpus.texts), np.float32)  # for each pair, the most that training had

    def centre(self, centring: Centring) -> None:
        plain = self.targets
        blocks = (centring(plain[at : at + _BLOCK]) for at in range(0, len(plain), _BLOCK))
        self.targets = Vectors.spilled(blocks, len(plain), plain.width)

    @cached_property
    def item_means(self) -> Vectors:
        """For each item, the direction of its English captions' targets."""
        items, rows = self.described[np.argsort(self.described[:, 0], kind="stable")].T
        count, width = len(self.corpus.ids), self.targets.width

        def blocks() -> Iterator[np.ndarray]:
            for first in range(0, count, _BLOCK):
                sums = torch.zeros(min(_BLOCK, count - first), width)
                own = np.arange(*np.searchsorted(items, [first, first + _BLOCK]))
                for part in np.array_split(own, 1 + len(own) // _BLOCK):
                    sums.index_add_(
                        0, torch.from_numpy(items[part] - first), torch.from_numpy(self.targets[rows[part]])
                    )
                yield unit(sums.numpy())

        return Vectors.spilled(blocks(), count, width)
