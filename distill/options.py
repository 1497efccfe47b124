"""The options of the distillation recipes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import TOKENIZER_HELP, option
from clipglot.core.run_options import RunOptions

DEFAULT_STUDENT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True, kw_only=True)
class DistillOptions(RunOptions):
    teacher: str | None = option(None, "the English model (default: the one that a gallery records)")
    student: str = option(DEFAULT_STUDENT, "the encoder to start from")
    pairs: Sequence[str] = option((), "tables of English captions and their translations")
    captions: Sequence[str] = option((), "tables of captions that have an id and no English twin")
    train_gallery: Path | None = option(None, "frozen vectors of training videos")
    gallery: Path | None = option(None, "frozen vectors of test videos, for the report")
    queries: Sequence[str] = option((), "tables of test queries, for the report")
    tokenizer: str | None = option(None, "the teacher's " + TOKENIZER_HELP)
    student_tokenizer: str | None = option(None, "the student's " + TOKENIZER_HELP)
    learning_rate: float = option(1e-4, "peak rate of the transformer's blocks", low=0)
    frozen_layers: int = option(0, "lower blocks left as they are, with the embeddings: faster", low=0)
    ranking_weight: float = option(0.2, "weight of the teacher's ranking of captions", low=0)
    gallery_weight: float = option(0.3, "weight of the teacher's ranking of --train-gallery", low=0)
    caption_weight: float = option(0.05, "weight of the loss on --captions", low=0)
    centring: float | None = option(None, "share of the mean vector removed (default: chosen)", low=0, high=1)
    whitening: float | None = option(None, "damping of the commonest topics (default: chosen)", low=0)
    down_weight: bool = option(False, "find badly translated pairs, learn less from them, and list the worst")
    contrastive_epochs: int = option(0, "passes of a last stage against the videos of --train-gallery", low=0)
    layers: int | None = option(None, "keep only this many of the student's blocks", low=1)
    vocabulary: int | None = option(
        None, "cut the vocabulary to about this many tokens of the languages learnt", low=1
    )


@dataclass(frozen=True, kw_only=True)
class MultiOptions(DistillOptions):
    languages: Sequence[str] = option((), "the languages to learn beside English (default: all in the files)")
    down_weight: bool = option(True, "find badly translated pairs, learn less from them, and list the worst")
