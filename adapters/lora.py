"""A PyTorch encoder run with the LoRAs of one call, while other threads run it with others."""

from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from clipglot.adapters.start import adapted_layers
from clipglot.adapters.stored import Matrices
from clipglot.core.encoder import TextEncoder, weights_identity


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
