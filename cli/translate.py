"""Translate English captions into a pairs file for the distillation recipes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import ENCODING_HELP, Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    files: Sequence[str] = option(..., "tables with a column en", positional=True)
    languages: Sequence[str] = option(..., "the languages to add, such as zh de")
    out: Path = option(..., "new .jsonl file")
    model: str = option("facebook/m2m100_418M", "a Marian, NLLB, M2M-100, mBART or T5 model")
    batch_size: int = option(32, "sentences translated together", low=1, high=2048)
    beams: int = option(1, "beam width; more is slower and a little better", low=1)
    encoding: str | None = option(None, ENCODING_HELP)


def run(arguments: Arguments) -> None:
    from clipglot.distill.translate import translate

    translate(**vars(arguments))
