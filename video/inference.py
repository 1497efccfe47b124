"""Changes that make a video tower faster and leave it unfit for training."""

import torch
from torch import nn

from clipglot.core.hardware import DTYPES
from clipglot.video.model import CLIP4Clip

_QUICK_GELU = 1.702


@torch.no_grad()
def tune_for_embedding(model: CLIP4Clip, precision: str) -> None:
    """Run it under autocast afterwards. Sums and norms stay in fp32, where CLIP's few huge activations fit."""
    tower = model.clip.vision_model
    for block in tower.encoder.layers if tower.config.hidden_act == "quick_gelu" else ():
        # x sigmoid(a x) = silu(a x) / a, which is one pass over the widest tensor and not three.
        block.mlp.fc1.weight *= _QUICK_GELU
        block.mlp.fc1.bias *= _QUICK_GELU
        block.mlp.fc2.weight /= _QUICK_GELU
        block.mlp.activation_fn = nn.SiLU(inplace=True)
    # Only the class token's final state is read. The others get a copy of its update, at no cost.
    last = tower.encoder.layers[-1]
    for part in (last.self_attn.out_proj, last.mlp):
        part.register_forward_pre_hook(lambda _, states: states[0][:, :1])
    for layer in tower.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.to(DTYPES[precision])
