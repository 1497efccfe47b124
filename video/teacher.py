"""The text side of any model, original CLIP4Clip checkpoint files included."""

from pathlib import Path

import torch

from clipglot.core.encoder import TextEncoder
from clipglot.core.hardware import default_device
from clipglot.core.models.load import load_encoder
from clipglot.core.models.parts import read_weights
from clipglot.video.model import CLIP4Clip
from clipglot.video.original import is_original


def load_text_encoder(
    model: str | Path, tokenizer: str | None = None, device: torch.device | str | None = None
) -> TextEncoder:
    device = device or default_device()
    if Path(model).is_file() and is_original(read_weights(Path(model))):
        return CLIP4Clip.from_pretrained(model, tokenizer=tokenizer).text_encoder.to(device)
    return load_encoder(model, tokenizer).to(device)
