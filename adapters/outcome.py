"""Whether each term was learned, judged on sentences that training did not see."""

from typing import Any

from clipglot.adapters.stored import Adapter

HEADERS = ["Term", "Taken to mean", "Cosine before", "Cosine after", "Note"]
_NEAR, _GAP_CLOSED = 0.99, 0.5


def is_learned(figures: dict[str, float] | None) -> bool:
    """Near the plain wording's vector, or at least halfway there."""
    if not figures:
        return False
    return figures["after"] >= min(_NEAR, figures["before"] + _GAP_CLOSED * (1 - figures["before"]))


def term_records(adapter: Adapter) -> list[dict[str, Any]]:
    held_out = adapter.facts["held_out"]
    return [
        {"term": term.name, "wording": term.wording, "ordinary_word": term.ordinary}
        | {"learned": is_learned(held_out.get(term.name)), "held_out": held_out.get(term.name)}
        for term in adapter.terms
    ]


def term_cells(record: dict[str, Any]) -> list[str]:
    figures = record["held_out"]
    cosines = [f"{figures[when]:.3f}" if figures else "-" for when in ("before", "after")]
    notes = ["also an ordinary word"] * record["ordinary_word"] + ["not learned"] * (not record["learned"])
    return [record["term"], record["wording"] or "its example videos", *cosines, ", ".join(notes)]
