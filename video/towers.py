"""The two things that teacher training can train: a whole CLIP4Clip, or a head over stored frame vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from clipglot.core.hardware import autocast, suit_attention
from clipglot.video.heads import MeanHead
from clipglot.video.model import CLIP4Clip
from clipglot.video.pixels import normalised


class WholeModel(nn.Module):
    def __init__(self, model: CLIP4Clip, texts: Sequence[str], unfreeze: int, checkpointing: bool) -> None:
        super().__init__()
        self.model, self.head, self.tokens = model, model.head, model.text_encoder.tokenize(texts)
        clip = model.clip.requires_grad_(False)
        text, vision = clip.text_model, clip.vision_model
        ends = {
            text: [text.final_layer_norm, clip.text_projection],
            vision: [vision.post_layernorm, clip.visual_projection],
        }
        for tower, end in ends.items() if unfreeze else ():
            blocks = tower.encoder.layers
            for part in [*end, tower if unfreeze >= len(blocks) else blocks[-unfreeze:]]:
                part.requires_grad_(True)
        suit_attention(clip, model.device)
        if checkpointing:
            clip.activation_checkpointing_enable({"use_reentrant": False})
            clip.disable_input_require_grads()  # or gradients would flow through the frozen blocks too

    def text_vectors(self, rows: np.ndarray) -> Tensor:
        return self.model.get_text_features(self.tokens[rows].padded(self.model.device)[0])

    def video_vectors(self, pictures: Tensor, mask: Tensor) -> Tensor:
        return self.model.get_video_features(normalised(pictures, self.model.frames), mask)


class HeadAlone(nn.Module):
    def __init__(self, head: MeanHead, text_vectors: np.ndarray) -> None:
        super().__init__()
        self.head, self.texts = head, text_vectors

    def text_vectors(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self.texts[rows]).to(next(self.head.parameters()).device)

    def video_vectors(self, frames: Tensor, mask: Tensor) -> Tensor:
        with autocast(frames.device, "fp32"):
            return self.head(frames.float(), mask)
