"""The optional last stage: captions pick out their own frozen video."""

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from clipglot.core.batches import similar_length_batches
from clipglot.core.hardware import autocast
from clipglot.distill.task import DistillTask

_WEIGHT = 0.1  # beside the usual losses, which keep the student where the teacher is
_RATE = 0.3  # of the first stage's


class ContrastiveTask(DistillTask):
    def _filmed(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.lessons.places[self.corpus.items[rows]] >= 0]

    def parameter_groups(self) -> list[dict]:
        return [group | {"lr": _RATE * group["lr"]} for group in super().parameter_groups()]

    def batches(self, generator: np.random.Generator) -> list[np.ndarray]:
        rows = self._filmed(np.concatenate([self.lessons.pairs, self.lessons.captions]))
        batches = similar_length_batches(self.tokens.lengths[rows], self.options.batch_size, generator)
        return [rows[batch] for batch in batches]

    def loss(self, vectors: Tensor, rows: np.ndarray, generator: np.random.Generator) -> Tensor:
        return super().loss(vectors, rows, generator) + _WEIGHT * self.video_loss(vectors, rows, generator)

    def validate(self) -> dict[str, float]:
        """The first stage's weights are kept unless held-out captions find their videos better."""
        if not len(rows := self._filmed(self.lessons.validation)):
            return {}
        vectors = normalize(self.student.infer(self.tokens[rows], self.precision)).to(self.student.device)
        with autocast(vectors.device, "fp32"):
            return {"loss": float(self.video_loss(vectors, rows, np.random.default_rng(0))) / len(rows)}
