"""Training only the embedding rows that a corpus uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from clipglot.core.encoder import TextEncoder
from clipglot.core.tokens import Tokens


@contextmanager
def rows_in_use(encoder: TextEncoder, tokens: Tokens, fixed: np.ndarray | None = None) -> Iterator[None]:
    """Shrink the embedding table to the rows of `tokens`, and write them back afterwards.

    A multilingual table is most of a small model, and a corpus touches a few percent of it. The other
    rows would get no gradient, yet cost a dense one and two Adam moments at every step. The rows of
    `fixed` tokens do not change.
    """
    table = encoder.transformer.get_input_embeddings().weight
    used = torch.from_numpy(np.union1d(tokens.ids, [tokens.pad_id])).long().to(table.device)
    position = torch.full((len(table),), -1, device=table.device)  # any other token fails loudly
    position[used] = torch.arange(len(used), device=table.device)
    rows = nn.Parameter(table.detach()[used], table.requires_grad)
    if fixed is not None:
        free = ~torch.isin(used, torch.from_numpy(fixed).to(used.device))[:, None]
        rows.register_hook(lambda gradient: gradient * free)
    layers = {
        m: m.padding_idx for m in encoder.modules() if isinstance(m, nn.Embedding) and m.weight is table
    }
    hooks = [layer.register_forward_pre_hook(lambda _, ids: position[ids[0]]) for layer in layers]
    for layer in layers:
        layer.weight, layer.padding_idx = rows, None
    try:
        yield
    finally:
        table.data[used] = rows.detach()
        for (layer, padding), hook in zip(layers.items(), hooks, strict=True):
            layer.weight, layer.padding_idx = table, padding
            hook.remove()
