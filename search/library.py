"""A video as the query, against a library of texts."""

from collections.abc import Sequence

import numpy as np

from clipglot.core.cache import VectorCache
from clipglot.core.query_encoder import QueryEncoder
from clipglot.deploy.loading import identity_of


def best_texts(
    video: np.ndarray, texts: Sequence[str], encoder: QueryEncoder, k: int
) -> list[tuple[str, float]]:
    """Each text is encoded once, and kept in the cache."""
    texts = list(dict.fromkeys(texts))
    scores = VectorCache(encoder.encode, identity_of(encoder), encoder.width).encode(texts) @ video
    return [(texts[row], float(scores[row])) for row in np.argsort(-scores, kind="stable")[:k]]
