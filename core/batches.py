"""Random batches whose members are of similar length."""

import numpy as np

_POOL = 100  # batches sorted together: few enough that an epoch's batches differ from the last one's


def similar_length_batches(
    lengths: np.ndarray, size: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """Every row number once, in shuffled batches of `size`. One takes the rest, and is not under half of that."""
    order = generator.permutation(len(lengths))
    count = max(1, round(len(order) / size))
    edges = np.append(np.arange(count) * size, len(order))
    pools = np.linspace(0, count, -(-count // _POOL) + 1).astype(int)
    for start, stop in zip(edges[pools[:-1]], edges[pools[1:]], strict=True):
        order[start:stop] = order[start:stop][np.argsort(lengths[order[start:stop]], kind="stable")]
    return [order[edges[batch] : edges[batch + 1]] for batch in generator.permutation(count)]
