"""Which moments of a clip a model sees, and at what size."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from clipglot.core.errors import InputError

Sampling = Literal["uniform", "per-second"]


@dataclass(frozen=True)
class FrameSettings:
    """Stored with a model and with its galleries. The defaults are CLIP's."""

    num_frames: int = 12
    sampling: Sampling = "uniform"
    size: int = 224
    mean: tuple[float, ...] = (0.48145466, 0.4578275, 0.40821073)
    std: tuple[float, ...] = (0.26862954, 0.26130258, 0.27577711)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "FrameSettings":
        return dataclasses.replace(cls(**stored), mean=tuple(stored["mean"]), std=tuple(stored["std"]))

    def with_sampling(self, num_frames: int | None, sampling: Sampling | None) -> "FrameSettings":
        return dataclasses.replace(
            self, num_frames=num_frames or self.num_frames, sampling=sampling or self.sampling
        )

    def differences(self, other: "FrameSettings") -> str:
        ours, theirs = dataclasses.asdict(self), dataclasses.asdict(other)
        return "; ".join(
            f"{name} {ours[name]}, not {theirs[name]}" for name in ours if ours[name] != theirs[name]
        )


def sample_times(duration: float, num_frames: int, sampling: Sampling) -> np.ndarray:
    """Seconds from the start of a clip.

    uniform: the centres of `num_frames` equal spans. per-second: CLIP4Clip's own rule, the start of every
    second, thinned evenly if there are more than `num_frames`.
    """
    if num_frames < 1:
        raise InputError(f"num_frames must be at least 1, not {num_frames}.")
    if sampling == "uniform":
        return (np.arange(num_frames) + 0.5) * duration / num_frames
    if sampling != "per-second":
        raise InputError(f"Unknown sampling {sampling!r}. Choose uniform or per-second.")
    seconds = max(1, math.ceil(duration - 1e-3))
    return np.linspace(0, seconds - 1, min(seconds, num_frames)).astype(int).astype(float)
