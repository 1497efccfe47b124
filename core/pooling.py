"""Token states to one vector a sentence, by sentence-transformers' names."""

import torch
from torch import Tensor

# In the order in which sentence-transformers joins them, each with its flag in a pooling config.
POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


def pool(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    """(N, L, H) states and their right-padded (N, L) mask to (N, H)."""
    if mode == "cls":
        return states[:, 0]
    if mode == "lasttoken":
        return states[torch.arange(states.shape[0]), mask.sum(1) - 1]
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
    weights = (mask.cumsum(1) * mask if mode == "weightedmean" else mask)[..., None].float()
    total = weights.sum(1).clamp(min=1e-9)
    return (states * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
