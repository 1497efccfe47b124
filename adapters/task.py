"""An adapter's loss and batches."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from clipglot.core.batches import similar_length_batches
from clipglot.core.encoder import TextEncoder
from clipglot.core.losses import regression_loss
from clipglot.core.tokens import Tokens
from clipglot.core.training import Task

_INPUT_RATE = 0.02  # times the learning rate: the detectors start nearly right


class AdapterTask(Task):
    """Each sentence is drawn to the vector that the bare student gives its plain twin."""

    def __init__(
        self, student: TextEncoder, tokens: Tokens, targets: np.ndarray, batch_size: int, rate: float
    ) -> None:
        super().__init__()
        self.student, self.tokens, self.targets = (
            student,
            tokens,
            torch.from_numpy(targets).to(student.device),
        )
        self.batch_size, self.rate = batch_size, rate

    def parameter_groups(self) -> list[dict[str, Any]]:
        rates = {"lora_B": self.rate, "lora_A": self.rate * _INPUT_RATE}
        return [
            {"params": [weight for name, weight in self.named_parameters() if kind in name], "lr": rate}
            for kind, rate in rates.items()
        ]

    def batches(self, generator: np.random.Generator) -> list[np.ndarray]:
        return similar_length_batches(self.tokens.lengths, self.batch_size, generator)

    def forward(self, share: np.ndarray) -> Tensor:
        return regression_loss(self.student.training_vectors(self.tokens[share]), self.targets[share])

    def validate(self) -> dict[str, float]:
        """Held-out sentences are for the report, so they choose nothing."""
        return {}
