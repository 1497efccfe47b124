"""The closed-form start of a student's projection."""

import torch
from torch import Tensor, nn

from clipglot.core.models.parts import linear

_PENALTY = 0.1  # times the mean variance of a feature


def fit_projection(features: Tensor, targets: Tensor, earlier: Tensor | None = None) -> nn.Linear:
    """argmin |X W' + b - Y|^2 + penalty |W - c W0|^2, for features X (N, H) and targets Y (N, D).

    W0 is the student's `earlier` (D, H) projection, and c its best scale. A student that is already in
    the teacher's space keeps what it knows, and for any other c is about zero.
    """
    features, targets = features.double(), targets.double()
    x, y = features - features.mean(0), targets - targets.mean(0)
    start = torch.zeros(y.shape[1], x.shape[1], dtype=x.dtype)
    if earlier is not None and earlier.shape == start.shape:
        guess = x @ earlier.double().T
        start = earlier.double() * (guess * y).sum() / guess.square().sum().clamp(min=1e-12)
    gram = x.T @ x
    gram.diagonal().add_(_PENALTY * gram.diagonal().mean() + 1e-9)
    weight = start + torch.linalg.solve(gram, x.T @ (y - x @ start.T)).T
    return linear(weight.float(), (targets.mean(0) - weight @ features.mean(0)).float())
