"""Checkpoints of the original CLIP4Clip code: bare state dicts with OpenAI's names, and no config."""

import math
import re
from typing import Any

import torch
import transformers
from torch import nn

from clipglot.core.errors import InputError, some
from clipglot.core.models.parts import Weights, count_blocks, under
from clipglot.video.heads import HEAD_WIDTH, MeanHead, make_head

_RENAMED = {
    r"^clip\.visual\.transformer\.resblocks": "clip.vision_model.encoder.layers",
    r"^clip\.visual\.conv1": "clip.vision_model.embeddings.patch_embedding",
    r"^clip\.visual\.class_embedding": "clip.vision_model.embeddings.class_embedding",
    r"^clip\.visual\.positional_embedding": "clip.vision_model.embeddings.position_embedding.weight",
    r"^clip\.visual\.ln_pre": "clip.vision_model.pre_layrnorm",
    r"^clip\.visual\.ln_post": "clip.vision_model.post_layernorm",
    r"^clip\.transformer\.resblocks": "clip.text_model.encoder.layers",
    r"^clip\.token_embedding": "clip.text_model.embeddings.token_embedding",
    r"^clip\.positional_embedding": "clip.text_model.embeddings.position_embedding.weight",
    r"^clip\.ln_final": "clip.text_model.final_layer_norm",
    r"^transformerClip\.resblocks": "head.layers",
    r"^frame_position_embeddings": "head.positions",
    r"^lstm_visual": "head.lstm",
    r"\.ln_(\d)\.": r".layer_norm\1.",
    r"\.attn\.": ".self_attn.",
    r"\.c_fc\.": ".fc1.",
    r"\.c_proj\.": ".fc2.",
}
_TRANSPOSED = {
    "clip.text_projection": "clip.text_projection.weight",
    "clip.visual.proj": "clip.visual_projection.weight",
}


def is_original(weights: Weights) -> bool:
    return any(key.startswith("clip.") for key in weights)


def read_original(name: str, weights: Weights) -> tuple[Any, MeanHead]:
    """A transformers CLIPModel, and the head."""
    if under("cross.", weights):
        raise InputError(
            f"{name} is a tightTransf checkpoint. It scores each text with each video and has no video vector, "
            "so it cannot fill a gallery. Use a meanP, seqLSTM or seqTransf checkpoint."
        )
    if under("clip.visual.conv2.", weights):
        raise InputError(
            f"{name} has 3D patches (visual.conv2), which mix frames. Use a checkpoint with 2D patches."
        )
    try:
        config = _config(weights)
    except KeyError as error:
        raise InputError(f"{name} is no whole CLIP4Clip checkpoint: it lacks {error}.") from error
    with torch.device("meta"):
        clip, head = transformers.CLIPModel(config), _head(weights, config.projection_dim)
    converted = _converted(weights)
    if head.kind == "lstm":
        converted.pop("head.positions.weight", None)  # saved, and never used
    missing, unknown = nn.ModuleDict({"clip": clip, "head": head}).load_state_dict(
        converted, strict=False, assign=True
    )
    if missing or unknown:
        faults = [
            f"{fault} {some(keys)}"
            for fault, keys in (("lacks", missing), ("has the unknown", unknown))
            if keys
        ]
        raise InputError(f"{name} is no CLIP4Clip checkpoint that clipglot knows: it {' and '.join(faults)}.")
    for embeddings in (clip.text_model.embeddings, clip.vision_model.embeddings):
        embeddings.position_ids = torch.arange(embeddings.position_embedding.num_embeddings)[None]
    return clip, head


def _tower(prefix: str, weights: Weights) -> dict[str, int]:
    inner, width = weights[f"{prefix}0.mlp.c_fc.weight"].shape
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_attention_heads": width // HEAD_WIDTH}
    return sizes | {"num_hidden_layers": count_blocks(prefix, weights)}


def _config(weights: Weights) -> Any:
    patch = weights["clip.visual.conv1.weight"].shape[-1]
    grid = math.isqrt(len(weights["clip.visual.positional_embedding"]) - 1)
    tokens = len(weights["clip.token_embedding.weight"])
    text = {"vocab_size": tokens, "max_position_embeddings": len(weights["clip.positional_embedding"])}
    markers = {"bos_token_id": 0, "eos_token_id": 2}  # 2 means: pool at the largest id, as OpenAI does
    vision = {"patch_size": patch, "image_size": patch * grid}
    return transformers.CLIPConfig(
        text_config=text | markers | _tower("clip.transformer.resblocks.", weights),
        vision_config=vision | _tower("clip.visual.transformer.resblocks.", weights),
        projection_dim=weights["clip.text_projection"].shape[1],
    )


def _head(weights: Weights, width: int) -> MeanHead:
    if layers := count_blocks("transformerClip.resblocks.", weights):
        positions = len(weights.get("frame_position_embeddings.weight", ()))
        return make_head(width, "transformer", layers=layers, positions=positions)
    return make_head(width, "lstm" if under("lstm_visual.", weights) else "mean")


def _converted(weights: Weights) -> Weights:
    converted: Weights = {}
    for key, tensor in weights.items():
        if key in _TRANSPOSED:
            key, tensor = _TRANSPOSED[key], tensor.T
        for pattern, name in _RENAMED.items():
            key = re.sub(pattern, name, key)
        if "in_proj_" in key:
            thirds = zip("qkv", tensor.chunk(3), strict=True)
            converted |= {key.replace("in_proj_", f"{part}_proj."): third for part, third in thirds}
        else:
            converted[key] = tensor
    return {key: tensor.to(torch.float32, copy=True).contiguous() for key, tensor in converted.items()}
