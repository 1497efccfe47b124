"""Where the right answers rank, and the figures made from that."""

import numpy as np

from clipglot.core.errors import InputError

KS = (1, 5, 10)
_TIE = 1e-6  # equal vectors score this far apart at different places in a matrix product
_BLOCK = 1 << 23  # scores held at once
_RESAMPLES = 1000


def ranks(queries: np.ndarray, candidates: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """rank[q] = 1 + the number of wrong candidates that score at least as high as q's best right one.

    queries (Q, D), candidates (C, D), relevant (P, 2) rows of (query, candidate) -> (Q,).
    Ties count against the query.
    """
    if not (np.isfinite(queries).all() and np.isfinite(candidates).all()):
        raise InputError("Cannot rank vectors that hold NaN or infinity.")
    relevant = relevant[np.argsort(relevant[:, 0], kind="stable")]
    result = np.empty(len(queries), np.int64)
    step = max(128, _BLOCK // len(candidates))
    for start in range(0, len(queries), step):
        scores = queries[start : start + step] @ candidates.T
        first, last = np.searchsorted(relevant[:, 0], [start, start + step])
        rows, columns = relevant[first:last, 0] - start, relevant[first:last, 1]
        best = np.full(len(scores), -np.inf, scores.dtype)
        np.maximum.at(best, rows, scores[rows, columns])
        scores[rows, columns] = -np.inf
        result[start : start + step] = [
            1 + np.count_nonzero(s >= b) for s, b in zip(scores, best - _TIE, strict=True)
        ]
    return result


def one_answer_each(answers: np.ndarray) -> np.ndarray:
    """`relevant` for queries that have one right candidate each."""
    return np.stack([np.arange(len(answers)), answers], axis=1)


def recall(found: np.ndarray, k: int) -> float:
    """R@k in percent, from ranks."""
    return float(100 * np.mean(found <= k))


def mean_intervals(values: np.ndarray, items: np.ndarray) -> np.ndarray:
    """95% bootstrap intervals (M, 2) for the column means of values (Q, M).

    Whole items are resampled, because the captions of one video succeed and fail together.
    """
    _, group = np.unique(items, return_inverse=True)
    sizes = np.bincount(group)
    totals = np.stack([np.bincount(group, column) for column in values.T], axis=1)
    generator, means = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        draws = np.bincount(generator.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        means.append(draws @ totals / (draws @ sizes))
    return np.percentile(means, [2.5, 97.5], axis=0).T


def summarise(found: np.ndarray, items: np.ndarray) -> dict[str, object]:
    intervals = 100 * mean_intervals(found[:, None] <= np.array(KS), items)
    return {
        **{f"r{k}": recall(found, k) for k in KS},
        "median_rank": float(np.median(found)),
        "mean_rank": float(found.mean()),
        "intervals": {f"r{k}": interval.tolist() for k, interval in zip(KS, intervals, strict=True)},
    }
