"""What a report shows beyond recall: curves, the worst queries, and paired differences."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from clipglot.core.ranks import KS, mean_intervals, recall
from clipglot.eval.queries import Queries

Record = dict[str, Any]
CURVE = (1, 2, 3, 5, 10, 20, 30, 50, 100)
_WORST, _RETURNED = 5, 3


def details(queries: Queries, language: str, vectors: np.ndarray, found: np.ndarray) -> Record:
    rows, gallery, worst = queries.rows(language), queries.gallery, []
    for query in np.argsort(-found, kind="stable")[: min(_WORST, np.count_nonzero(found > 1))]:
        row = queries.file.rows[rows[query]]
        returned = np.argsort(-(gallery.vectors @ vectors[query]), kind="stable")[:_RETURNED]
        wording = {"query": row.texts[language], "english": row.texts.get("en"), "rank": int(found[query])}
        worst.append(wording | {"wanted": row.ids[0], "returned": [gallery.ids[item] for item in returned]})
    return {"curve": {str(k): recall(found, k) for k in CURVE}, "worst": worst}


def differences(queries: Queries, language: str, found: Sequence[tuple[str, np.ndarray]]) -> list[Record]:
    """For each two models. Both answer the same queries, so this interval is tighter than their own two suggest."""
    items, records = queries.items(language), []
    for (first, ours), (second, theirs) in itertools.combinations(found, 2):
        gains = 100.0 * (ours[:, None] <= KS) - 100.0 * (theirs[:, None] <= KS)
        names = [f"r{k}" for k in KS]
        records.append(
            {"model": first, "minus": second, "query_file": queries.file.source, "language": language}
            | dict(zip(names, gains.mean(0).tolist(), strict=True))
            | {"intervals": dict(zip(names, mean_intervals(gains, items).tolist(), strict=True))}
        )
    return records
