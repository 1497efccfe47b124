"""CLIP's preprocessing, in two halves: the first leaves bytes, which are what a frame cache holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from clipglot.core.errors import InputError
from clipglot.video.decode import sample_frames
from clipglot.video.sampling import FrameSettings, sample_times


def crop(picture: np.ndarray, size: int) -> np.ndarray:
    """(H, W, 3) to (size, size, 3): a bicubic resize of the short side, then the centre."""
    short = min(picture.shape[:2])
    height, width = (side * size // short for side in picture.shape[:2])
    image = torch.from_numpy(np.require(picture, requirements=["C", "W"]))[None].permute(0, 3, 1, 2)
    image = torch.nn.functional.interpolate(image, (height, width), mode="bicubic", antialias=True)
    top, left = (height - size) // 2, (width - size) // 2
    return image[0, :, top : top + size, left : left + size].permute(1, 2, 0).numpy()


def thinned(frames: np.ndarray, settings: FrameSettings) -> np.ndarray:
    """Frames or frame vectors as they are, or chosen by the sampling rule if there are too many."""
    if len(frames) <= settings.num_frames:
        return frames
    return frames[sample_times(len(frames), settings.num_frames, settings.sampling).astype(int)]


def cropped_frames(
    video: Any, settings: FrameSettings, start: float | None = None, end: float | None = None
) -> np.ndarray:
    """uint8 (T, size, size, 3), from a path or from an array of frames."""
    count, size = settings.num_frames, settings.size
    if isinstance(video, str | Path):
        return sample_frames(
            video, count, settings.sampling, start=start, end=end, shrink=lambda p: crop(p, size)
        )
    array = np.asarray(video.asnumpy() if hasattr(video, "asnumpy") else video)
    if array.ndim != 4 or array.shape[-1] != 3 or array.dtype != np.uint8 or not array.size:
        raise InputError(
            f"Frames must be uint8 of shape (T, H, W, 3), not {array.dtype} of shape {array.shape}."
        )
    return np.stack([crop(picture, size) for picture in thinned(array, settings)])


def normalised(frames: Tensor, settings: FrameSettings) -> Tensor:
    """uint8 (..., H, W, 3) to float32 (..., 3, H, W)."""
    mean, std = 255 * torch.tensor([settings.mean, settings.std], device=frames.device)[..., None, None]
    return frames.movedim(-1, -3).contiguous().float().sub_(mean).div_(std)


def pad_frames(clips: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Clips (T_i, ...) to a batch (B, longest, ...) and its mask (B, longest)."""
    padded = torch.nn.utils.rnn.pad_sequence(list(clips), batch_first=True)
    lengths = torch.tensor([len(clip) for clip in clips], device=padded.device)
    return padded, torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]
