"""The options of the slang recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import option
from clipglot.core.run_options import RunOptions


@dataclass(frozen=True, kw_only=True)
class AdapterOptions(RunOptions):
    model: str | None = option(None, "the student (default: that of --update)")
    lexicon: str | None = option(None, "table of terms and their evidence")
    pairs: Sequence[str] = option((), "tables of captions, from which training sentences are made")
    update: str | None = option(None, "an earlier adapter, whose terms are kept unless --lexicon has them")
    remove: Sequence[str] = option((), "terms of --update to drop")
    language: str | None = option(None, "the language of the queries, if the files leave it open")
    train_gallery: Path | None = option(None, "gallery of the example videos (default: --gallery)")
    gallery: Path | None = option(None, "frozen vectors of test videos, for the report")
    queries: Sequence[str] = option((), "tables of test queries, with an optional column 'plain'")
    sentences: int | None = option(None, "training sentences a term (default: fewer for more terms)", low=8)
    rank: int | None = option(None, "rank of the LoRA (default: by the number of terms)", low=1, high=1024)
    learning_rate: float = option(0.02, "peak rate of the LoRA's output matrices", low=0)
    batch_size: int = option(16, "sentences in a step, over all processes", low=1)
    validation: float = option(
        0.05, "share of each term's sentences held out for the report", low=0, high=0.5
    )
