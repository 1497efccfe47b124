"""A PyTorch encoder run with the LoRAs of one call, while other threads run it with others."""

from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from clipglot.adapters.adapted import AdaptedEncoder
from clipglot.adapters.start import adapted_layers
from clipglot.adapters.stored import Matrices, read_adapters, require_fit
from clipglot.core.encoder import TextEncoder, weights_identity
from clipglot.core.query_encoder import QueryEncoder


class LoraRunner:
    """PEFT switches adapters for the whole model, and so would need a lock around every query."""

    def __init__(self, encoder: TextEncoder) -> None:
        self.encoder, self.active = encoder, ContextVar[Sequence[Matrices]]("loras", default=())
        for name, layer in adapted_layers(encoder).items():
            layer.register_forward_hook(partial(self._add, name))

    @cached_property
    def identity(self) -> str:
        return weights_identity(self.encoder)

    def _add(self, name: str, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        for matrices in self.active.get():
            down, up = (torch.from_numpy(matrix).to(output.device) for matrix in matrices[name])
            output = output + inputs[0] @ down.T @ up.T
        return output

    def encode_with(self, texts: Sequence[str], loras: Sequence[Matrices]) -> np.ndarray:
        token = self.active.set(loras)
        try:
            return self.encoder.encode(texts)
        finally:
            self.active.reset(token)


def with_adapters(student: TextEncoder, names: Sequence[str | Path]) -> AdaptedEncoder:
    return AdaptedEncoder(student, LoraRunner(student), read_adapters(names))


def beside_adapted(students: Sequence[TextEncoder], names: Sequence[str | Path]) -> list[QueryEncoder]:
    """Each student, and after it the same with the adapters that fit it."""
    adapters, models = read_adapters(names), list[QueryEncoder]()
    unused = set(adapters)
    for student in students:
        models.append(student)
        runner = LoraRunner(student)
        if fitting := [adapter for adapter in adapters if adapter.facts["student"] == runner.identity]:
            models.append(AdaptedEncoder(student, runner, fitting))
            unused -= set(fitting)
    for adapter in unused:
        require_fit(adapter, "each --model", "")
    return models
