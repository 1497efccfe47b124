"""A bank of typical queries, which tells a search which videos score high for everything."""

import numpy as np

from clipglot.core.disk import Vectors
from clipglot.core.vectors import unit

_MOST_CENTRES = 2048
_CAPTIONS_A_CENTRE = 8
_FEWEST_CAPTIONS = 3
_ROUNDS = 3
WEIGHT, _NEAREST = 0.6, 16


def make_bank(queries: np.ndarray | Vectors) -> np.ndarray:
    """Spherical k-means centres (K, D) of unit vectors (N, D).

    A bank is shared with its student. Centres of several captions go in it, never one caption's own vector.
    """
    sample = queries[np.random.default_rng(0).permutation(len(queries))[: _MOST_CENTRES * _CAPTIONS_A_CENTRE]]
    centres = sample[: len(sample) // _CAPTIONS_A_CENTRE]
    for _ in range(_ROUNDS if len(centres) else 0):
        nearest = np.concatenate([(part @ centres.T).argmax(1) for part in np.array_split(sample, 8)])
        sums = np.zeros_like(centres)
        np.add.at(sums, nearest, sample)
        centres = unit(sums[np.bincount(nearest, minlength=len(sums)) >= _FEWEST_CAPTIONS])
    return centres


def hubness(items: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """What to subtract from each (N, D) item's scores: `WEIGHT` x its mean score over its nearest bank queries."""
    nearest = int(np.clip(len(bank) // 64, 1, _NEAREST))
    parts = np.array_split(items, 1 + len(items) // 4096)
    best = (np.partition(part @ bank.T, -nearest, axis=1)[:, -nearest:].mean(1) for part in parts)
    return WEIGHT * np.concatenate(list(best))


def with_one(queries: np.ndarray) -> np.ndarray:
    return np.concatenate([queries, np.ones((len(queries), 1), np.float32)], axis=1)
