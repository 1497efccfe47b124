"""Losses on unit-length vectors. Each is summed over its rows, so that processes can add their shares."""

import torch
from torch import Tensor
from torch.nn import functional


def regression_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """sum_i |s_i - t_i|^2, which is 2 - 2 cos. Both are (N, D)."""
    return (student - teacher).square().sum()


def scores_against(queries: Tensor, own: Tensor, others: Tensor) -> Tensor:
    """Each (N, D) query's cosine with its own (N, D) vector, then with all (K, D) others -> (N, 1 + K)."""
    return torch.cat([(queries * own).sum(1, keepdim=True), queries @ others.T], dim=1)


def ranking_loss(student_scores: Tensor, teacher_scores: Tensor, temperature: float) -> Tensor:
    """sum_i KL(softmax(t_i / T) || softmax(s_i / T)), for (N, K) scores over the same candidates."""
    student, teacher = ((scores / temperature).log_softmax(1) for scores in (student_scores, teacher_scores))
    return functional.kl_div(student, teacher, reduction="sum", log_target=True)


def contrastive_loss(scores: Tensor, right: Tensor, ignored: Tensor, temperature: float | Tensor) -> Tensor:
    """InfoNCE: -sum_i log softmax(s_i / T)[right_i].

    scores (N, K), right (N,). `ignored` (N, K) marks candidates that show the same item as the right one,
    and so are no negatives.
    """
    ignored = ignored.scatter(1, right[:, None], False)
    return functional.cross_entropy(
        (scores / temperature).masked_fill(ignored, -torch.inf), right, reduction="sum"
    )
