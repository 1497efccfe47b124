"""Where in a clip a query is best met."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clipglot.core.gallery import Gallery
from clipglot.core.vectors import unit
from clipglot.video.sampling import sample_times

_LEVEL = 0.3  # standard deviations above the clip's mean, from which a frame counts as relevant
_BEST_FRAMES = 3


@dataclass(frozen=True)
class Moment:
    """All in seconds from the start of the file."""

    start: float
    end: float
    best_frames: list[float]
    times: list[float]
    relevance: list[float]  # the query's cosine with the frame at each time


def best_run(relevance: np.ndarray, level: float = _LEVEL) -> tuple[int, int]:
    """The first and one past the last frame of the run that holds the most relevance above the level."""
    smooth = np.convolve(np.pad(relevance, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    totals = np.concatenate([[0], np.cumsum(smooth - smooth.mean() - level * smooth.std())])
    gains = totals - np.minimum.accumulate(totals)
    if gains.max() <= 1e-6:
        return 0, len(relevance)
    return int(totals[: gains.argmax()].argmin()), int(gains.argmax())


def find_moment(gallery: Gallery, row: int, item: dict[str, Any], query: np.ndarray) -> Moment | None:
    """None without frame vectors. Imported ones are taken to be a second apart."""
    if gallery.frames is None:
        return None
    relevance = unit(gallery.frames[gallery.frame_offsets[row] : gallery.frame_offsets[row + 1]]) @ query
    began, seconds = item.get("start") or 0.0, item.get("seconds") or len(relevance)
    settings = gallery.facts.get("frames") or {"num_frames": len(relevance), "sampling": "uniform"}
    times = began + sample_times(seconds, settings["num_frames"], settings["sampling"])
    edges = np.concatenate([[began], (times[1:] + times[:-1]) / 2, [began + seconds]])
    first, last = best_run(relevance)
    best = times[np.argsort(-relevance)[:_BEST_FRAMES]]
    return Moment(float(edges[first]), float(edges[last]), best.tolist(), times.tolist(), relevance.tolist())
