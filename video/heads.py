"""Heads that turn a clip's frame vectors into one. Padding never reaches a real frame.

Each starts out as mean pooling, or very near it, so that training begins from the zero-shot model.
"""

import torch
import transformers
from torch import Tensor, nn
from transformers.models.clip.modeling_clip import CLIPEncoderLayer

HEAD_WIDTH = 64  # of one attention head, in every OpenAI CLIP


class MeanHead(nn.Module):
    """The mean of the unit frame vectors. Other heads first add what they see in the sequence to each frame."""

    kind = "mean"

    def __init__(self, width: int, **shape: int) -> None:
        super().__init__()
        self.settings = {"kind": self.kind} | shape

    def context(self, frames: Tensor, mask: Tensor) -> Tensor:
        return torch.zeros_like(frames)

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        """frames (B, T, D) and a boolean mask (B, T), real frames first -> unit vectors (B, D)."""
        frames = frames.masked_fill(~mask[..., None], 0)
        each = nn.functional.normalize(frames + self.context(frames, mask), dim=-1)
        return nn.functional.normalize(each.masked_fill(~mask[..., None], 0).sum(1), dim=-1)


class Conv1DHead(MeanHead):
    kind = "conv1d"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.convolution, self.output = nn.Conv1d(width, width, 3, padding=1), nn.Linear(width, width)
        _zero(self.output.weight, self.output.bias)

    def context(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self.output(nn.functional.gelu(self.convolution(frames.transpose(1, 2)).transpose(1, 2)))


class LSTMHead(MeanHead):
    kind = "lstm"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        _zero(
            *(weight.detach().chunk(4)[2] for weight in self.lstm.parameters())
        )  # what the cell would write

    def context(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self.lstm(frames)[0]


class TransformerHead(MeanHead):
    kind = "transformer"

    def __init__(self, width: int, layers: int = 4, positions: int = 77) -> None:
        super().__init__(width, layers=layers, positions=positions)
        config = transformers.CLIPTextConfig(
            hidden_size=width,
            intermediate_size=4 * width,
            num_attention_heads=max(1, width // HEAD_WIDTH),
            layer_norm_eps=1e-12,
            attn_implementation="eager",
        )
        self.positions = nn.Embedding(positions, width)
        self.layers = nn.ModuleList(CLIPEncoderLayer(config) for _ in range(layers))
        nn.init.normal_(self.positions.weight, std=0.01)
        _zero(
            *(
                weight
                for name, weight in self.layers.named_parameters()
                if "out_proj" in name or "fc2" in name
            )
        )

    def context(self, frames: Tensor, mask: Tensor) -> Tensor:
        states = frames + self.positions.weight[: frames.shape[1]]
        blocked = torch.zeros_like(mask, dtype=states.dtype).masked_fill(~mask, -torch.inf)[:, None, None]
        for layer in self.layers:
            states = layer(states, blocked)
        return states


def _zero(*weights: Tensor) -> None:
    for weight in weights:
        weight.detach().zero_()


def make_head(width: int, kind: str, **shape: int) -> MeanHead:
    return {head.kind: head for head in (MeanHead, Conv1DHead, LSTMHead, TransformerHead)}[kind](
        width, **shape
    )
