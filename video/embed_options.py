"""The options of `clipglot embed`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clipglot.core.options import ENCODING_HELP, THREADS_HELP, TOKENIZER_HELP, Options, Precision, option

NUM_FRAMES_HELP = "frames a clip (default: the model's, or 12)"
SAMPLING_HELP = "which frames (default: the model's; per-second for an original checkpoint, else uniform)"


@dataclass(frozen=True, kw_only=True)
class EmbedOptions(Options):
    videos: Sequence[str] = option(
        ..., "folders, video files, or manifests with a path column", positional=True
    )
    out: Path = option(..., "new gallery, or one to add to")
    teacher: str | None = option(None, "CLIP or CLIP4Clip model (default: the gallery's)")
    num_frames: int | None = option(None, NUM_FRAMES_HELP, low=1, high=1024)
    sampling: Literal["uniform", "per-second"] | None = option(None, SAMPLING_HELP)
    keep_frames: bool = option(False, "also store each frame's vector")
    shots: bool = option(False, "split each video at its shots, and keep their frame vectors")
    prune: bool = option(False, "remove the gallery's clips that are not among these")
    precision: Precision = option("auto", "arithmetic of the video tower")
    threads: int | None = option(None, THREADS_HELP, low=1)
    tokenizer: str | None = option(None, TOKENIZER_HELP)
    encoding: str | None = option(None, ENCODING_HELP)
