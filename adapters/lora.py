"""A PyTorch encoder run with the LoRAs of one call, while other threads run it with others."""

import weakref
from collections.abc import Sequence
from contextvars import ContextVar
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from clipglot.adapters.start import adapted_layers
from clipglot.adapters.stored import Matrices
from clipglot.core.encoder import TextEncoder

_ACTIVE = ContextVar[Sequence[Matrices]]("loras", default=())
_HOOKED = weakref.WeakSet[TextEncoder]()


def _add(name: str, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    for matrices in _ACTIVE.get():
        down, up = (torch.from_numpy(matrix).to(output.device) for matrix in matrices[name])
        output = output + inputs[0] @ down.T @ up.T
    return output


class LoraRunner:
    """PEFT switches adapters for the whole model, and so would need a lock around every query."""

    batches = True

    def __init__(self, encoder: TextEncoder) -> None:
        self.encoder = encoder
        for name, layer in adapted_layers(encoder).items() if encoder not in _HOOKED else ():
            layer.register_forward_hook(partial(_add, name))
        _HOOKED.add(encoder)

    @property
    def identity(self) -> str:
        return self.encoder.weights_hash

    def encode_with(self, texts: Sequence[str], loras: Sequence[Matrices]) -> np.ndarray:
        token = _ACTIVE.set(loras)
        try:
            return self.encoder.encode(texts)
        finally:
            _ACTIVE.reset(token)
