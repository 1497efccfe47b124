"""The options of teacher training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clipglot.core.options import TOKENIZER_HELP, option
from clipglot.core.run_options import RunOptions
from clipglot.video.embed_options import NUM_FRAMES_HELP, SAMPLING_HELP

SWEEP = (0.005, 0.01, 0.02)


@dataclass(frozen=True, kw_only=True)
class TeacherOptions(RunOptions):
    teacher: str | None = option(None, "the CLIP or CLIP4Clip model to start from")
    videos: Sequence[str] = option((), "folders or manifests of training videos")
    frame_vectors: Path | None = option(
        None, "instead of --videos, a gallery with frames: trains the head alone"
    )
    captions: Sequence[str] = option((), "tables with the columns id and en")
    head: Literal["mean", "conv1d", "lstm", "transformer"] | None = option(None, "default: the model's own")
    head_layers: int = option(4, "blocks of a new transformer head", low=1, high=48)
    num_frames: int | None = option(None, NUM_FRAMES_HELP, low=1, high=1024)
    sampling: Literal["uniform", "per-second"] | None = option(None, SAMPLING_HELP)
    temperature: float = option(0.01, "cosines are divided by it", low=1e-4)
    learn_temperature: bool = option(False, "train the temperature too")
    sweep: bool = option(False, "train at 0.005, 0.01 and 0.02, and keep what validates best")
    unfreeze: int = option(2, "last blocks of each tower to train; their depth or more trains all", low=0)
    tower_learning_rate: float = option(1e-6, "peak rate of CLIP's weights", low=0)
    head_learning_rate: float = option(1e-4, "peak rate of the head", low=0)
    gradient_checkpointing: bool = option(False, "recompute activations, to save memory")
    frame_cache: Path | None = option(None, "folder for decoded frames (default: clipglot's cache)")
    validation: float = option(0.1, "share of the videos held out, up to 1,000", low=0, high=0.5)
    tokenizer: str | None = option(None, TOKENIZER_HELP)
