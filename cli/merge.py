"""Fold adapters into a copy of their student, which sentence-transformers then loads as one model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    model: str = option(..., "the student: Hub name or folder")
    adapter: Sequence[str] = option(..., "its adapters")
    out: Path = option(..., "new folder")


def run(arguments: Arguments) -> None:
    from clipglot.adapters.merge import merge

    merge(arguments.model, arguments.adapter, arguments.out)
