"""Small operations on (N, D) arrays of vectors."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Float32 rows of length one. A zero row stays zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-20))
