"""A few frames of a video file, decoding as little as their codec allows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from clipglot.video.sampling import Sampling, sample_times
from clipglot.video.timeline import Timeline, VideoError, packets, video_stream

_KEPT_IN_MEMORY = 32 << 20  # a larger file is read twice
_SAFE_TO_SKIP = ("h264", "hevc")  # in other decoders, skipping non-reference frames changes later pictures


def sample_frames(
    path: str | Path,
    num_frames: int = 12,
    sampling: Sampling = "uniform",
    *,
    start: float | None = None,
    end: float | None = None,
    shrink: Callable[[np.ndarray], np.ndarray] = lambda picture: picture,
) -> np.ndarray:
    """uint8 RGB frames (T, H, W, 3), upright and at display size, from `start` to `end` seconds.

    `shrink` is applied to each as it is decoded, so that full-size frames never pile up.
    """
    path, pictures = Path(path), None
    with video_stream(path) as stream:
        kept: list[Any] | None = [] if path.stat().st_size <= _KEPT_IN_MEMORY else None
        timeline = Timeline.scan(stream, path, kept)
        first, last = timeline.span(path, start, end)
        times = first + sample_times(last - first, num_frames, sampling)
        wanted, repeats = np.unique(timeline.frames_at(times), return_inverse=True)
        picture = _Pictures(stream, shrink)
        if timeline.stamped and kept:
            pictures = _try_shortcut(stream, kept, timeline, wanted, picture)
    if timeline.stamped and not kept:
        with video_stream(path) as stream:
            pictures = _try_shortcut(stream, packets(stream), timeline, wanted, picture)
    if pictures is None:
        with video_stream(path) as stream:
            pictures = [picture(frame) for frame in _decode_all(stream, path, timeline, wanted)]
    return np.stack([pictures[number] for number in repeats])


def frames_shown_at(
    path: Path,
    timeline: Timeline,
    times: np.ndarray,
    shrink: Callable[[np.ndarray], np.ndarray] = lambda picture: picture,
) -> Iterator[np.ndarray]:
    """For rising times, in one pass and one at a time, however many they are."""
    with video_stream(path) as stream:
        picture = _Pictures(stream, shrink)
        yield from map(picture, _decode_all(stream, path, timeline, timeline.frames_at(times)))


class _Pictures:
    """Turns frames into arrays. All get the size of the first, since a stream may change size midway."""

    def __init__(self, stream: Any, shrink: Callable[[np.ndarray], np.ndarray]) -> None:
        self.aspect, self.shrink = float(stream.sample_aspect_ratio or 1), shrink
        self.size: tuple[int, int] | None = None
        self.reformatter = VideoReformatter()  # the shared one has threads, which hang in forked workers

    def __call__(self, frame: Any) -> np.ndarray:
        self.size = width, height = self.size or (max(1, round(frame.width * self.aspect)), frame.height)
        picture = self.reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        return self.shrink(np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90))))


def _try_shortcut(
    stream: Any, source: Iterable[Any], timeline: Timeline, wanted: np.ndarray, picture: _Pictures
) -> list[np.ndarray] | None:
    """None unless exactly the wanted frames came out, undamaged."""
    stamps = timeline.stamps[timeline.shown[wanted]].tolist()
    found = {}
    try:
        for frame in _decode_needed(stream.codec_context, source, timeline.needed_for(wanted), set(stamps)):
            if frame.is_corrupt:
                return None
            if frame.pts in stamps:
                found[frame.pts] = picture(frame)
    except av.FFmpegError:
        return None
    return [found[stamp] for stamp in stamps] if len(found) == len(stamps) else None


def _decode_needed(
    decoder: Any, source: Iterable[Any], needed: np.ndarray, stamps: set[float]
) -> Iterator[Any]:
    """Packets are read in order and never sought, since seeking is what lands on wrong frames."""
    can_skip = decoder.name in _SAFE_TO_SKIP
    run_ends = needed & ~np.append(needed[1:], False)
    for number, packet in zip(range(np.flatnonzero(needed)[-1] + 1), source, strict=False):
        if needed[number]:
            decoder.skip_frame = "NONREF" if can_skip and packet.pts not in stamps else "DEFAULT"
            yield from decoder.decode(packet)
        if run_ends[number]:
            yield from decoder.decode(None)
            decoder.flush_buffers()


def _decode_all(stream: Any, path: Path, timeline: Timeline, wanted: np.ndarray) -> Iterator[Any]:
    """For each wanted frame number, the frame on screen at its time."""
    stamps, waiting, latest, number = timeline.stamps[timeline.shown], deque(wanted.tolist()), None, -1
    for count, frame in enumerate(stream.container.decode(stream)):
        number = (
            int(np.searchsorted(stamps, frame.pts)) if timeline.stamped and frame.pts is not None else count
        )
        while waiting and waiting[0] <= number:
            yield frame if waiting.popleft() == number or latest is None else latest
        if not waiting:
            return
        latest = frame
    if number < 0 or number < 0.9 * len(stamps) - 3:
        raise VideoError(
            f"{path}: the video is damaged, and only {number + 1} of {len(stamps)} frames decode."
        )
    yield from [latest] * len(waiting)
