"""A bank of typical queries, which tells a search which videos score high for everything."""

import numpy as np

from clipglot.core.vectors import unit

_MOST_CENTRES = 2048
_CAPTIONS_A_CENTRE = 8
_FEWEST_CAPTIONS = 3
_ROUNDS = 3


def make_bank(queries: np.ndarray) -> np.ndarray:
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
