"""Which of a corpus's texts train, which validate, and what each is pulled towards."""

import numpy as np

from clipglot.core.centring import Centring
from clipglot.core.gallery import Gallery
from clipglot.core.tokens import Tokens
from clipglot.distill.corpus import Corpus
from clipglot.distill.options import DistillOptions


class Lessons:
    """A pair whose English the teacher had no time for still serves, as a caption of its item."""

    def __init__(
        self,
        corpus: Corpus,
        tokens: Tokens,
        targets: np.ndarray,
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
        for part in np.array_split(self.targets, 1 + len(self.targets) // 4096):
            part[:] = centring(part)
