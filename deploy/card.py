"""The model card of a published student or adapter."""

from pathlib import Path, PurePath
from typing import Any

from huggingface_hub import ModelCardData

from clipglot.adapters import outcome
from clipglot.adapters.stored import Adapter
from clipglot.core.markdown import escaped, markdown_table
from clipglot.core.storage import read_json
from clipglot.deploy.bundle import LOCAL, shareable

_STUDENT = """A query encoder for the frozen video vectors of {teacher}, distilled with clipglot from {base_model}.
It reads {languages} and gives unit vectors of width {width}. They mean nothing against any other model's videos.

## Use

```python
from sentence_transformers import SentenceTransformer

vectors = SentenceTransformer({repo!r}).encode(["a dog runs on the grass"])
```"""

_ADAPTER = """A LoRA adapter that teaches {count} terms (language: {language}) to the query encoder {base_model}.
That encoder searches the frozen video vectors of {teacher}.

## Use

```python
import clipglot

vectors = clipglot.load({base!r}, adapters=[{repo!r}]).encode([{term}])
```

clipglot applies it only to queries that hold one of its terms. Plain PEFT loads it too, and applies it to all.

## Terms

Cosines are with the plain wording's vector, on sentences held out from training.

{terms}"""


def student_card(folder: Path, repo: str, facts: dict[str, Any]) -> str:
    facts = shareable(facts)
    names = {key: escaped(facts[key]) for key in ("teacher", "base_model")}
    body = _STUDENT.format(repo=repo, languages=", ".join(facts["languages"]), width=facts["width"], **names)
    if history := facts["training"]["history"]:
        best = min(history, key=lambda figures: figures["loss"])
        body += (
            f"\n\n## Training\n\nIt learnt from {facts['training']['pairs']} pairs. Of "
            f"{facts['training']['validation']} held-out translations, {best['matching_r1']:.1f}% lie nearest to "
            "their own English caption."
        )
    return _card(folder, repo, body, facts["base_model"], facts["languages"], "sentence-transformers")


def adapter_card(folder: Path, repo: str, adapter: Adapter) -> str:
    facts = shareable(adapter.facts)
    body = _ADAPTER.format(
        count=len(adapter.terms),
        language=facts["language"],
        base_model=escaped(adapter.base_model),
        teacher=escaped(facts["teacher"] or "its teacher"),
        base=adapter.base_model,
        repo=repo,
        term=repr(adapter.terms[0].name).replace("`", r"\x60"),
        terms=markdown_table(outcome.HEADERS, map(outcome.term_cells, outcome.term_records(adapter))),
    )
    return _card(folder, repo, body, adapter.base_model, [facts["language"]], "peft")


def _card(folder: Path, repo: str, body: str, base_model: str, languages: list[str], library: str) -> str:
    metadata = ModelCardData(
        base_model=None if base_model == LOCAL else base_model.partition("@")[0],
        language=sorted({tag.split("-")[0] for tag in languages}),
        library_name=library,
        pipeline_tag="feature-extraction",
        tags=["clipglot", "video-retrieval"],
    )
    return (
        "\n\n".join([f"---\n{metadata.to_yaml()}\n---", f"# {escaped(repo)}", body, _results(folder)]) + "\n"
    )


def _results(folder: Path) -> str:
    """Records are named by role, since their model names may be paths."""
    records = read_json(folder / "report.json")["results"] if (folder / "report.json").exists() else []
    if not records:
        return "## Results\n\nRetrieval was not measured."
    own = {"model": "this model", "before": "without the adapter", "after": "with the adapter"}
    own |= {"replaced": "find-and-replace", "plain": "plain wording"}
    alone = len({r["model"] for r in records if r["role"] == "model"}) == 1
    rows = [
        [PurePath(r["query_file"]).name, own.get(r["role"], r["role"].replace("_", " ")), r["language"]]
        + [f"{r[key]:.1f}" for key in ("r1", "r5", "r10")]
        for r in records
        if r["role"] != "model" or alone or PurePath(r["model"]).name == folder.resolve().name
    ]
    table = markdown_table(["Queries", "Encoder", "Language", "R@1", "R@5", "R@10"], rows)
    return f"## Results\n\nText to video, by plain cosine, on the publisher's own test data.\n\n{table}"
