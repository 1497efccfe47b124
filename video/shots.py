"""A long video as its shots."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from accelerate.utils import gather_object
from av.video.reformatter import VideoReformatter

from clipglot.core.cache import TextCache
from clipglot.core.errors import needing
from clipglot.core.run import process_state
from clipglot.video.decode import frames_shown_at
from clipglot.video.pixels import crop
from clipglot.video.sampling import FrameSettings, sample_times
from clipglot.video.sources import Source
from clipglot.video.timeline import read_timeline, video_stream
from clipglot.video.workers import for_each_clip

_SHORTEST, _LONGEST = 1.0, 30.0  # seconds
_SIZE = (64, 36)


def shot_edges(source: Source) -> list[float]:
    """Cuts are found by PySceneDetect. A long shot is cut evenly, so that a hit is never minutes long."""
    with needing("search"):
        from scenedetect import ContentDetector, FrameTimecode
    timeline = read_timeline(source.path)
    first, last = timeline.span(source.path, source.start, source.end)
    detector, shrinker, edges = ContentDetector(min_scene_len=0), VideoReformatter(), [first]
    with video_stream(source.path) as stream:
        for number, (at, frame) in enumerate(
            zip(timeline.times.tolist(), stream.container.decode(stream), strict=False)
        ):
            if at >= last - _SHORTEST:
                break
            picture = shrinker.reformat(frame, *_SIZE, "bgr24", threads=1).to_ndarray()
            if detector.process_frame(FrameTimecode(number, 25.0), picture) and at - edges[-1] >= _SHORTEST:
                edges.append(at)
    times = [first]
    for start, end in itertools.pairwise([*edges, last]):
        times += np.linspace(start, end, 1 + math.ceil((end - start) / _LONGEST))[1:].tolist()
    return times


def split_all(sources: Sequence[Source]) -> tuple[list[Source], list[str]]:
    """Every video's shots, and the ids of the videos that cannot be read. Cuts are cached."""
    state, cache = process_state(), TextCache("shots", "content")

    def spans(source: Source) -> bytes:
        key = f"{source.path.name}:{source.fingerprint()}"
        return cache.values([key], lambda _: [np.array(shot_edges(source)).tobytes()])[0]

    share = sources[state.process_index :: state.num_processes]
    found = dict(
        gather_object([(source.id, edges) for source, edges in for_each_clip(spans, share, "Finding shots")])
    )
    shots = [
        dataclasses.replace(
            source, id=f"{source.id}@{start:.2f}-{end:.2f}", start=start, end=end, video=source.id
        )
        for source in sources
        for start, end in itertools.pairwise(np.frombuffer(found[source.id] or b"").tolist())
    ]
    return shots, [name for name, edges in found.items() if edges is None]


def frames_of_shots(shots: Sequence[Source], settings: FrameSettings) -> Iterator[np.ndarray]:
    """Cropped frames for each shot of one file. The file is read once, and one shot is held at a time."""
    path, timeline = shots[0].path, read_timeline(shots[0].path)
    spans = (timeline.span(path, shot.start, shot.end) for shot in shots)
    times = [
        start + sample_times(end - start, settings.num_frames, settings.sampling) for start, end in spans
    ]
    pictures = frames_shown_at(
        path, timeline, np.concatenate(times), lambda picture: crop(picture, settings.size)
    )
    return (np.stack(list(itertools.islice(pictures, len(own)))) for own in times)
