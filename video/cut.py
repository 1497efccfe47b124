"""A span of a video as a file of its own."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from clipglot.core.storage import replacing, require_new_file
from clipglot.video.decode import frames_shown_at
from clipglot.video.timeline import Timeline, video_stream


def cut(path: Path, start: float | None, end: float | None, out: Path) -> None:
    """H.264 and AAC, encoded anew: copied packets could begin only at a key frame."""
    require_new_file(out, ".mp4")
    with video_stream(path) as stream:
        timeline, rate = Timeline.scan(stream, path), stream.guessed_rate or Fraction(25)
        origin = float(timeline.stamps[timeline.shown[0]] * stream.time_base)
        has_sound = bool(stream.container.streams.audio)
    first, last = timeline.span(path, start, end)
    rate = min(rate, Fraction(60))
    with replacing(out, new=True) as scratch, av.open(str(scratch), "w", "mp4") as target:
        video: Any = target.add_stream("h264", rate=rate, options={"crf": "20", "preset": "veryfast"})
        audio: Any = target.add_stream("aac", rate=48000) if has_sound else None
        for number, picture in enumerate(
            frames_shown_at(path, timeline, np.arange(first, last, float(1 / rate)))
        ):
            if not number:
                video.cctx.height, video.cctx.width = (side + side % 2 for side in picture.shape[:2])
            target.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        target.mux(video.encode())
        if audio:
            with video_stream(path) as stream:
                for frame in stream.container.decode(audio=0):
                    if (at := (frame.time or 0) - origin) >= last:
                        break
                    if at >= first:
                        frame.pts = None
                        target.mux(audio.encode(frame))
            target.mux(audio.encode())
