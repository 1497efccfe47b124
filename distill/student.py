"""Readying a loaded encoder to be trained and stored as a student."""

import torch
from tokenizers import Regex, normalizers
from torch import nn

from clipglot.core.encoder import END_MARKER, TextEncoder
from clipglot.core.errors import InputError
from clipglot.core.hardware import suit_attention
from clipglot.core.models.parts import normalise_first
from clipglot.core.pooling import POOLING_FLAGS

_HAN = "[\u3001-\u303f\u3400-\u9fff\uff01\uff0c\uff1a\uff1b\uff1f]"  # with its punctuation
_SPACES_BESIDE_HAN = rf"(?<={_HAN})\s+|\s+(?={_HAN})"


def prepare_student(student: TextEncoder, frozen_layers: int, only_embeddings: bool = False) -> None:
    if student.pooling == (END_MARKER,):
        student.pooling = ("lasttoken",)
    student.pooling = tuple(mode for mode in POOLING_FLAGS if mode in student.pooling)
    # Data sets often put spaces between Chinese words, and people who search do not.
    normaliser = student.tokenizer.backend_tokenizer.normalizer
    if not normaliser or " " in normaliser.normalize_str("狗 猫"):
        normalise_first(student.tokenizer, normalizers.Replace(Regex(_SPACES_BESIDE_HAN), ""))
    suit_attention(student.transformer, student.device)
    _freeze(student, frozen_layers)
    if only_embeddings:
        student.requires_grad_(False).transformer.get_input_embeddings().requires_grad_(True)


def blocks_of(student: TextEncoder) -> nn.ModuleList:
    lists = (module for module in student.transformer.modules() if isinstance(module, nn.ModuleList))
    return max(lists, key=len, default=nn.ModuleList())


def _freeze(student: TextEncoder, count: int) -> None:
    """The lowest `count` blocks with all that comes before them, and whatever the output does not depend on."""
    weights = list(student.transformer.parameters())
    blocks = blocks_of(student)
    if count and count >= len(blocks):
        raise InputError(
            f"--frozen-layers {count} leaves nothing to train: {student.name} has {len(blocks)} blocks."
        )
    table = student.transformer.get_input_embeddings().weight
    others = [weight for weight in weights if weight is not table]
    gradients = torch.autograd.grad(
        student.features(student.tokenize(["a"])).sum(), others, allow_unused=True
    )
    for weight, gradient in zip(others, gradients, strict=True):
        weight.requires_grad_(gradient is not None)  # an unused weight stops training in several processes
    for weight in weights if count else ():
        if weight is next(blocks[count].parameters()):
            break
        weight.requires_grad_(False)
