"""Where the right answers rank, and the figures made from that."""

import itertools
from typing import NamedTuple

import numpy as np

from clipglot.core.errors import InputError

KS = (1, 5, 10)
_TIE = 1e-6  # equal vectors score this far apart at different places in a matrix product
_ROWS, _COLUMNS = 1024, 4096  # of the scores held at once
_RESAMPLES = 1000


class Ranking(NamedTuple):
    plain: np.ndarray  # (Q,)
    corrected: np.ndarray | None  # (Q,), with each candidate's penalty subtracted
    reverse: np.ndarray  # for each candidate that answers a query, the rank of its best such query


def ranking(
    queries: np.ndarray, candidates: np.ndarray, relevant: np.ndarray, penalties: np.ndarray | None = None
) -> Ranking:
    """rank[q] = 1 + the number of wrong candidates that score at least as high as q's best right one.

    queries (Q, D), candidates (C, D), relevant (P, 2) rows of (query, candidate), penalties (C,).
    Ties count against the query. All three rankings come from one pass over the scores, a tile at a time.
    """
    if not (np.isfinite(queries).all() and np.isfinite(candidates).all()):
        raise InputError("Cannot rank vectors that hold NaN or infinity.")
    asked, answers = relevant[np.argsort(relevant[:, 0], kind="stable")].T
    parts = np.array_split(np.arange(len(asked)), 1 + len(asked) // _COLUMNS)
    right = (
        np.concatenate([(queries[asked[part]] * candidates[answers[part]]).sum(1) for part in parts]) - _TIE
    )
    to_beat, to_beat_back = _best(len(queries), asked, right), _best(len(candidates), answers, right)
    to_beat_corrected = _best(len(queries), asked, right - (0 if penalties is None else penalties[answers]))
    plain, corrected, reverse = (np.ones(len(side), np.int64) for side in (queries, queries, candidates))
    for top, left in itertools.product(range(0, len(queries), _ROWS), range(0, len(candidates), _COLUMNS)):
        rows, columns = slice(top, top + _ROWS), slice(left, left + _COLUMNS)
        scores = queries[rows] @ candidates[columns].T
        own = np.arange(*np.searchsorted(asked, [top, top + _ROWS]))
        own = own[answers[own] // _COLUMNS == left // _COLUMNS]
        scores[asked[own] - top, answers[own] - left] = -np.inf
        plain[rows] += _counts(scores >= to_beat[rows, None])
        reverse[columns] += (scores >= to_beat_back[columns]).view(np.uint8).sum(0, np.uint16)
        if penalties is not None:
            scores -= penalties[columns]
            corrected[rows] += _counts(scores >= to_beat_corrected[rows, None])
    return Ranking(plain, None if penalties is None else corrected, reverse[np.unique(answers)])


def _best(count: int, owners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    best = np.full(count, -np.inf, scores.dtype)
    np.maximum.at(best, owners, scores)
    return best


def _counts(mask: np.ndarray) -> np.ndarray:
    """For each row. Counting bits is several times as fast as adding booleans."""
    return np.bitwise_count(np.packbits(mask, axis=1)).sum(1, np.int64)


def ranks(queries: np.ndarray, candidates: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    return ranking(queries, candidates, relevant).plain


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
