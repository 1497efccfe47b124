"""The student's losses, batches and validation."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from clipglot.core.batches import similar_length_batches
from clipglot.core.disk import Vectors
from clipglot.core.encoder import TextEncoder
from clipglot.core.hardware import autocast
from clipglot.core.losses import contrastive_loss, ranking_loss, regression_loss, scores_against
from clipglot.core.ranks import one_answer_each, ranks, recall
from clipglot.core.training import Task
from clipglot.distill.balance import balanced
from clipglot.distill.lessons import Lessons
from clipglot.distill.options import DistillOptions
from clipglot.distill.trust import doubt, trust

_CANDIDATES = 2048  # drawn anew at each step, and the same in every process
_TEXT_TEMPERATURE, _VIDEO_TEMPERATURE = 0.04, 0.02  # cosines with videos span half the range
_CAPTIONS_A_PAIR = 0.25  # in one epoch
_EMBEDDING_RATE, _PROJECTION_RATE = 10, 5  # times the blocks' learning rate


class DistillTask(Task):
    def __init__(
        self, student: TextEncoder, lessons: Lessons, options: DistillOptions, precision: str
    ) -> None:
        super().__init__()
        self.student, self.lessons, self.options, self.precision = student, lessons, options, precision
        corpus, gallery = lessons.corpus, lessons.gallery
        self.corpus, self.tokens, self.targets = corpus, lessons.tokens, lessons.targets
        self.videos = Vectors(gallery.vectors) if gallery else None
        self.bank_rows = np.unique(corpus.twins[lessons.pairs])
        self.rivals = self._rows(self.targets, _drawn(self.bank_rows, np.random.default_rng(0)))
        self.bank_items = np.intersect1d(
            corpus.items[np.union1d(lessons.pairs, lessons.captions)], lessons.described[:, 0]
        )

    def parameter_groups(self) -> list[dict[str, Any]]:
        table, rate = self.student.transformer.get_input_embeddings().weight, self.options.learning_rate
        groups = [
            ([weight for weight in self.student.transformer.parameters() if weight is not table], rate),
            ([table], rate * _EMBEDDING_RATE),
            (list(self.student.head.parameters()), rate * _PROJECTION_RATE),
        ]
        return [{"params": [w for w in weights if w.requires_grad], "lr": peak} for weights, peak in groups]

    def batches(self, generator: np.random.Generator) -> list[np.ndarray]:
        pairs = balanced(self.lessons.pairs, self.corpus.languages[self.lessons.pairs], generator)
        captions = generator.permutation(self.lessons.captions)[: int(np.ceil(_CAPTIONS_A_PAIR * len(pairs)))]
        rows = np.concatenate([pairs, captions])
        return [
            rows[batch]
            for batch in similar_length_batches(self.tokens.lengths[rows], self.options.batch_size, generator)
        ]

    def forward(self, share: np.ndarray) -> Tensor:
        vectors = self.student.training_vectors(self.tokens[share])
        with autocast(vectors.device, "fp32"):
            return self.loss(vectors, share, np.random.default_rng(torch.initial_seed()))

    def loss(self, vectors: Tensor, rows: np.ndarray, generator: np.random.Generator) -> Tensor:
        paired = self.lessons.paired[rows]
        pairs = self._pair_loss(self._weighted(vectors[paired], rows[paired]), rows[paired], generator)
        return pairs + self.options.caption_weight * self._caption_loss(
            vectors[~paired], rows[~paired], generator
        )

    def _weighted(self, vectors: Tensor, rows: np.ndarray) -> Tensor:
        """The same vectors, each passing on only as much gradient as its pair is trusted."""
        if not self.options.down_weight:
            return vectors
        doubts = doubt(vectors, self._rows(self.targets, self.corpus.twins[rows]), self.rivals)
        self.lessons.doubts[rows] = np.maximum(self.lessons.doubts[rows], doubts.cpu().numpy())
        return torch.lerp(vectors.detach(), vectors, trust(doubts)[:, None])

    def _rows(self, table: Vectors, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(table[rows]).to(self.student.device)

    def _pair_loss(self, vectors: Tensor, rows: np.ndarray, generator: np.random.Generator) -> Tensor:
        """Be where the teacher is, and rank captions and videos as it does."""
        targets = self._rows(self.targets, self.corpus.twins[rows])
        loss = regression_loss(vectors, targets)
        if weight := self.options.ranking_weight:
            others = self._rows(self.targets, _drawn(self.bank_rows, generator))
            scores = (scores_against(queries, targets, others) for queries in (vectors, targets))
            loss = loss + weight * ranking_loss(next(scores), next(scores), _TEXT_TEMPERATURE)
        if self.videos is not None and (weight := self.options.gallery_weight):
            videos = self._rows(self.videos, _drawn(len(self.videos), generator))
            loss = loss + weight * ranking_loss(vectors @ videos.T, targets @ videos.T, _VIDEO_TEMPERATURE)
        return loss

    def _caption_loss(self, vectors: Tensor, rows: np.ndarray, generator: np.random.Generator) -> Tensor:
        """Pick out the right item: by its English captions, or by its video where it has none."""
        items = self.corpus.items[rows]
        described = self.lessons.has_english[items]
        others = _drawn(self.bank_items, generator)
        loss = self.video_loss(vectors[~described], rows[~described], generator)
        if not described.any():
            return loss
        means = self.lessons.item_means
        return loss + self._picking(vectors[described], means, items[described], others, _TEXT_TEMPERATURE)

    def video_loss(self, vectors: Tensor, rows: np.ndarray, generator: np.random.Generator) -> Tensor:
        if self.videos is None or not len(rows):
            return vectors.new_zeros(())
        own, others = self.lessons.places[self.corpus.items[rows]], _drawn(len(self.videos), generator)
        return self._picking(vectors, self.videos, own, others, _VIDEO_TEMPERATURE)

    def _picking(
        self, vectors: Tensor, table: Vectors, own: np.ndarray, others: np.ndarray, temperature: float
    ) -> Tensor:
        scores = scores_against(vectors, self._rows(table, own), self._rows(table, others))
        same = torch.from_numpy(np.pad(own[:, None] == others, ((0, 0), (1, 0)))).to(scores.device)
        return contrastive_loss(scores, same.new_zeros(len(own), dtype=torch.long), same, temperature)

    def validate(self) -> dict[str, float]:
        """The pair loss, and how often a held-out translation is nearest to its own English caption."""
        rows = self.lessons.validation
        if not len(rows):
            return {}
        vectors = normalize(self.student.infer(self.tokens[rows], self.precision))
        if not vectors.isfinite().all():
            return {"loss": np.inf}
        with autocast(self.student.device, "fp32"):
            loss = self._pair_loss(vectors.to(self.student.device), rows, np.random.default_rng(0))
        english, answers = np.unique(self.corpus.twins[rows], return_inverse=True)
        found = ranks(vectors.numpy(), self.targets[english], one_answer_each(answers))
        return {"loss": float(loss) / len(rows), "matching_r1": recall(found, 1)}


def _drawn(population: np.ndarray | int, generator: np.random.Generator) -> np.ndarray:
    count = population if isinstance(population, int) else len(population)
    return generator.choice(population, min(_CANDIDATES, count), replace=False)
