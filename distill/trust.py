"""Finding the pairs that are not translations of each other."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from clipglot.core.spreadsheet import write_csv
from clipglot.distill.corpus import Corpus

SUSPECT = 0.1  # a pair is suspect if more than this share of other captions fit its translation better
SUSPECTS_FILE = "suspect_pairs.csv"
_LEAST_TRUST = 0.05  # a right pair that the student cannot read yet must still get through
_LISTED = 200


@torch.no_grad()
def doubt(vectors: Tensor, targets: Tensor, others: Tensor) -> Tensor:
    """The share of (K, D) other captions that each (N, D) vector is nearer to than to its own target.

    It is near zero for a translation, and anywhere from 0 to 1 for an unrelated sentence.
    """
    return (vectors @ others.T > (vectors * targets).sum(1, keepdim=True) + 1e-5).float().mean(1)


def trust(doubts: Tensor) -> Tensor:
    """Loss weights: 1 with no doubt, about half at `SUSPECT`, and then soon the least."""
    return _LEAST_TRUST + (1 - _LEAST_TRUST) / (1 + (doubts / SUSPECT) ** 4)


def write_suspects(corpus: Corpus, doubts: np.ndarray, folder: Path) -> None:
    worst = [row for row in np.argsort(-doubts, kind="stable")[:_LISTED] if doubts[row] > SUSPECT]
    items, english = (
        (corpus.ids[i] for i in corpus.items[worst]),
        (corpus.english[i] for i in corpus.twins[worst]),
    )
    texts, shares = (corpus.texts[row] for row in worst), doubts[worst].astype(float).round(3).tolist()
    rows = zip(items, english, corpus.languages[worst].tolist(), texts, shares, strict=True)
    write_csv(folder / SUSPECTS_FILE, ["id", "en", "language", "translation", "doubt"], rows)
