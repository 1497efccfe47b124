"""A linear map of text vectors that makes them better queries for the same gallery.

All captions share a mean direction, and a few topics hold most of their variance. Both favour the videos
that are a little like every caption. Taking some of each away leaves what tells one caption from another.
"""

from dataclasses import dataclass

import numpy as np

from clipglot.core.vectors import unit


@dataclass(frozen=True)
class Centring:
    matrix: np.ndarray  # (D, D)
    shift: np.ndarray  # (D,)

    @classmethod
    def fit(cls, vectors: np.ndarray, centring: float, whitening: float) -> "Centring":
        """q -> (q - m) A + (1 - centring) m, with A = (I + whitening C / trace C)^(-1/2).

        m and C are the mean and covariance of the (N, D) vectors. Two zeros give the identity.
        """
        mean = vectors.mean(0, dtype=np.float64)
        spread = vectors - mean.astype(np.float32)
        variances, axes = np.linalg.eigh((spread.T @ spread).astype(np.float64))
        shares = variances.clip(0) / max(variances.sum(), 1e-12)
        matrix = (axes / np.sqrt(1 + whitening * shares)) @ axes.T
        return cls(matrix.astype(np.float32), ((1 - centring) * mean - mean @ matrix).astype(np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return unit(vectors @ self.matrix + self.shift)
