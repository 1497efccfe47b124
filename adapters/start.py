"""The closed-form start of a LoRA: each input row detects one token of one term, and little else."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from clipglot.adapters.sentences import Sentence
from clipglot.core.encoder import TextEncoder
from clipglot.core.hardware import autocast

_PENALTY = 0.1  # times the mean second moment of a feature
_TOKENS_A_PASS = 1024
_PIECES = 3  # a term's later tokens share the last one's detector


def adapted_layers(student: TextEncoder) -> dict[str, nn.Linear]:
    """The layers that read the blocks' widest features, which tell words apart best."""
    layers = {name: m for name, m in student.transformer.named_modules() if isinstance(m, nn.Linear)}
    layers = {name: layer for name, layer in layers.items() if "pooler" not in name}
    widest = max(layer.in_features for layer in layers.values())
    return {name: layer for name, layer in layers.items() if layer.in_features == widest}


def _labels(student: TextEncoder, sentences: Sequence[Sentence]) -> list[np.ndarray]:
    """For each token, its detector's number, or -1."""
    numbers: dict[tuple[int, int], int] = {}
    labels = []
    for sentence in sentences:
        spans, (first, last) = student.token_spans(sentence.text), sentence.span
        inside = [
            at
            for at, (start, end) in enumerate(spans)
            if sentence.text[max(start, first) : min(end, last)].strip()
        ]
        labels.append(np.full(len(spans), -1))
        for place, at in enumerate(reversed(inside)):
            labels[-1][at] = numbers.setdefault((sentence.term, min(place, _PIECES - 1)), len(numbers))
    return labels


@torch.no_grad()
def detectors(
    student: TextEncoder, sentences: Sequence[Sentence], most: int, precision: str
) -> dict[str, Tensor]:
    """For each adapted layer, A = argmin |X A' - Y|^2 + penalty |A|^2, of shape (rank, H).

    X (N, H) holds the layer's input for each token, and Y (N, rank) is one at the token's detector. With more
    detectors than `most`, several share a row, and which ones differs from layer to layer.
    """
    layers, labels = adapted_layers(student), _labels(student, sentences)
    tokens = student.tokenize([sentence.text for sentence in sentences])
    count = 1 + max(int(row.max()) for row in labels)
    inputs: dict[str, Tensor] = {}

    def keep(name: str) -> Any:
        return layers[name].register_forward_pre_hook(lambda _, given: inputs.__setitem__(name, given[0]))

    hooks, width = [keep(name) for name in layers], next(iter(layers.values())).in_features
    grams = {name: torch.zeros(width, width, device=student.device) for name in layers}
    sums = {name: torch.zeros(count + 1, width, device=student.device) for name in layers}
    for rows in tokens.groups(_TOKENS_A_PASS):
        with autocast(student.device, precision):
            student.features(tokens[rows])
        real = tokens[rows].padded(student.device)[1].bool()
        wanted = torch.from_numpy(np.concatenate([labels[row] for row in rows]) + 1).to(student.device)
        for name, states in inputs.items():
            features = states[real].float()
            grams[name].addmm_(features.T, features)
            sums[name].index_add_(0, wanted, features)
    for hook in hooks:
        hook.remove()
    generator, rank, result = torch.Generator().manual_seed(0), max(1, min(most, count)), {}
    for name, gram in grams.items():
        gram.diagonal().add_(_PENALTY * gram.diagonal().mean() + 1e-9)
        places = (torch.randperm(count, generator=generator) % rank).to(student.device)
        shared = gram.new_zeros(rank, width).index_add_(0, places, sums[name][1:])
        result[name] = torch.cholesky_solve(shared.T, torch.linalg.cholesky(gram)).T
    return result
