"""The options that every training recipe has."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from clipglot.core.options import ENCODING_HELP, THREADS_HELP, Options, Precision, option

# These change how a run is watched or carried out, so a killed run may be resumed with other values.
_INCIDENTAL = {
    "out",
    "log_with",
    "checkpoint_seconds",
    "threads",
    "encoding",
    "gallery",
    "queries",
    "frame_cache",
    "gradient_checkpointing",
}


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    out: Path | None = option(None, "new or empty folder for the result")
    minutes: float | None = option(None, "time for the whole command", low=0.01)
    epochs: int | None = option(None, "passes over the data; with --minutes, the first to run out", low=0)
    batch_size: int = option(64, "examples in a step, over all processes", low=1)
    validation: float = option(
        0.03, "share of the items held out to choose the best weights", low=0, high=0.5
    )
    precision: Precision = option("auto", "arithmetic of training")
    seed: int = option(0, "seed of the split and the batch order", low=0, high=2**31)
    log_with: Sequence[str] = option((), "Accelerate trackers, such as tensorboard or wandb")
    checkpoint_seconds: float = option(60, "time between checkpoints", low=0)
    threads: int | None = option(None, THREADS_HELP, low=1)
    encoding: str | None = option(None, ENCODING_HELP)

    def deciding(self) -> dict[str, Any]:
        """The options that decide the result."""
        return {
            field.name: getattr(self, field.name) for field in fields(self) if field.name not in _INCIDENTAL
        }
