"""One epoch's pairs, with no language drowning the others."""

import numpy as np

_EVENNESS = 0.5  # a language's share goes with this power of its size
_ENGLISH = 0.4  # English starts out best, and only has to be kept
_MOST_REPEATS = 8


def balanced(rows: np.ndarray, languages: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """`languages` has the tag of each row. Small languages are repeated, and large ones sampled."""
    tags, sizes = np.unique(languages, return_counts=True)
    if len(tags) == 1:
        return rows
    foreign = tags != "en"
    weights = np.where(foreign, sizes**_EVENNESS, _ENGLISH * np.mean(sizes[foreign] ** _EVENNESS))
    counts = np.minimum(
        np.ceil(sizes[foreign].sum() * weights / weights[foreign].sum()), _MOST_REPEATS * sizes
    )
    drawn = (
        np.resize(generator.permutation(rows[languages == t]), int(n))
        for t, n in zip(tags, counts, strict=True)
    )
    return np.concatenate(list(drawn))
