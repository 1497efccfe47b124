"""What an adapter changes: for each term, and on test queries beside plain wording and find-and-replace."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clipglot.adapters import outcome
from clipglot.adapters.adapted import AdaptedEncoder
from clipglot.core.console import print_table
from clipglot.core.markdown import escaped, markdown_table
from clipglot.core.ranks import KS, recall
from clipglot.core.storage import stamped, write_json, write_text
from clipglot.eval.queries import Queries

Report = dict[str, Any]
Table = tuple[str, list[str], list[list[str]]]
_ROLES = {
    "before": "student",
    "after": "with the adapter",
    "replaced": "find-and-replace",
    "plain": "plain wording",
}


def slang_report(model: AdaptedEncoder, files: Sequence[Queries]) -> Report:
    (adapter,) = model.adapters
    terms = outcome.term_records(adapter)
    cosines = [
        (record["held_out"]["before"], record["held_out"]["after"]) for record in terms if record["held_out"]
    ]
    held_out = dict(zip(("before", "after"), np.mean(cosines, 0).tolist(), strict=True)) if cosines else None
    scored = [_score(model, queries) for queries in files]
    lists = {
        "not_learned": [record["term"] for record in terms if not record["learned"]],
        "ordinary_words": [record["term"] for record in terms if record["ordinary_word"]],
    }
    results = [record for records, _ in scored for record in records]
    tables = {"terms": terms, "query_files": [summary for _, summary in scored], "results": results}
    return stamped("report", {"adapter": adapter.name, "held_out": held_out} | lists | tables)


def _score(model: AdaptedEncoder, queries: Queries) -> tuple[list[Report], Report]:
    (adapter,) = model.adapters
    language, wordings = adapter.facts["language"], {term.name: term.wording or "" for term in adapter.terms}
    rows = [queries.file.rows[number] for number in queries.rows(language)]
    typed = [row.texts[language] for row in rows]
    texts = {"before": typed, "replaced": [adapter.matcher.replace(text, wordings) for text in typed]}
    if any(row.plain for row in rows):
        texts["plain"] = [row.plain or row.texts[language] for row in rows]
    together = model.student.encode([text for column in texts.values() for text in column])
    vectors = dict(zip(texts, np.split(together, len(texts)), strict=True))
    found = [adapter.matcher.find(text) for text in typed]
    slang = [row for row, terms in enumerate(found) if terms]
    vectors["after"] = vectors["before"].copy()
    vectors["after"][slang] = model.encode([typed[row] for row in slang])
    rankings = {role: queries.rank(language, vectors[role]) for role in _ROLES if role in vectors}
    ranks = {role: ranking.plain for role, ranking in rankings.items()}
    records = [
        {"model": model.name if role == "after" else _ROLES[role], "role": role, "language": language}
        | {"query_file": queries.file.source}
        | queries.score(language, ranking)
        for role, ranking in rankings.items()
    ]
    by_term = {
        term.name: _recalls(ranks, own)
        for term in adapter.terms
        if (own := [row for row in slang if term.name in found[row]])
    }
    taught = {item for term in adapter.terms for item in term.videos} & {
        item for row in rows for item in row.ids
    }
    overall = _recalls(ranks, list(range(len(rows))))
    return records, {
        "name": queries.file.source,
        "example_videos": len(taught),
        "overall": overall,
        "terms": by_term,
    }


def _recalls(ranks: dict[str, np.ndarray], rows: list[int]) -> Report:
    figures = {role: {f"r{k}": recall(found[rows], k) for k in KS} for role, found in ranks.items()}
    mean = {role: np.mean(list(recalls.values())) for role, recalls in figures.items()}
    lost = mean.get("plain", mean["replaced"]) - mean["before"]
    regained = float((mean["after"] - mean["before"]) / lost) if lost > 0 else None
    return {"queries": len(rows), "regained": regained} | figures


def _tables(report: Report) -> list[Table]:
    rows = [outcome.term_cells(record) for record in report["terms"]]
    if overall := report["held_out"]:
        rows.append(["all terms", "", f"{overall['before']:.3f}", f"{overall['after']:.3f}", ""])
    tables = [("Held-out sentences, against their plain wording", outcome.HEADERS, rows)]
    for file in report["query_files"]:
        roles = [role for role in _ROLES if role in file["overall"]]
        rows = [
            [name, str(figures["queries"])]
            + [" / ".join(f"{value:.1f}" for value in figures[role].values()) for role in roles]
            + ["-" if figures["regained"] is None else f"{figures['regained']:.0%}"]
            for name, figures in [*file["terms"].items(), ("all queries", file["overall"])]
        ]
        seen = f" (not zero-shot: {file['example_videos']} items are example videos)" * bool(
            file["example_videos"]
        )
        headers = ["Term", "Queries", *(_ROLES[role].capitalize() for role in roles), "Regained"]
        tables.append((f"{file['name']}, R@1 / R@5 / R@10{seen}", headers, rows))
    return tables


def deliver(report: Report, out: Path) -> None:
    """Write `report.json` and `report.md`, and print the same."""
    missed = ", ".join(report["not_learned"])
    verdict = (
        f"Not learned: {missed}. Give each a plainer meaning, or examples."
        if missed
        else "Every term was learned."
    )
    parts = ["# Slang report", escaped(verdict)]
    for title, headers, rows in _tables(report):
        parts += [f"## {escaped(title)}", markdown_table(headers, rows)]
        print(f"\n{title}")
        print_table(headers, rows)
    print(verdict)
    write_json(out / "report.json", report)
    write_text(out / "report.md", "\n\n".join(parts) + "\n")
