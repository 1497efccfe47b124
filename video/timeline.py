"""When each frame of a file shows, learnt from its packets. Headers lie about count, rate and duration."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from clipglot.core.errors import InputError

# Containers only. A playlist under a video's name would make FFmpeg open other files and addresses.
_CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,flv,gif,apng,asf,ogg,mxf,dv,rm,nut,ivf,obu,h264,hevc,m4v,mpegvideo,"
    "yuv4mpegpipe"
)
_MISSING_SECONDS, _MISSING_SHARE = 0.5, 0.02


class VideoError(InputError):
    """One video cannot be used. Jobs over many name it and go on."""


@contextmanager
def video_stream(path: Path) -> Iterator[Any]:
    if not path.is_file() or not path.stat().st_size:
        raise VideoError(f"{path}: {'the file is empty' if path.is_file() else 'there is no such file'}.")
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        container = av.open(path.absolute(), container_options=options)
    except av.FFmpegError as error:
        cause = (
            error.strerror if isinstance(error, PermissionError) else "not a video, or its header is missing"
        )
        raise VideoError(f"{path}: {cause}.") from error
    with container:
        stream: Any = container.streams.best("video")
        if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
            raise VideoError(f"{path}: the file has no video stream.")
        if stream.codec_context is None:
            raise VideoError(f"{path}: there is no decoder for its codec.")
        stream.codec_context.thread_count = 1  # files are decoded side by side instead
        try:
            yield stream
        except av.FFmpegError as error:
            raise VideoError(f"{path}: the video is damaged ({error.strerror}).") from error


def packets(stream: Any) -> Iterator[Any]:
    return (packet for packet in stream.container.demux(stream) if packet.size)


@dataclass(frozen=True)
class Timeline:
    stamps: np.ndarray  # for each packet, in decoding order and in ticks
    keys: np.ndarray  # numbers of the key-frame packets
    shown: np.ndarray  # numbers of the packets that show, in the order of their stamps
    times: np.ndarray  # for each of those, seconds from the first
    duration: float
    stamped: bool  # whether a frame carries its own time; if not, only its place in the output tells

    @classmethod
    def scan(cls, stream: Any, path: Path, kept: list[Any] | None = None) -> "Timeline":
        """Read every packet and decode none. The packets are appended to `kept`, if it is given."""
        rows, last_of_stream, whole = [], {}, True
        for packet in stream.container.demux():
            if packet.pts is not None:
                last_of_stream[packet.stream_index] = packet
            if packet.stream_index == stream.index and packet.size:
                rows.append(
                    (packet.pts, packet.dts, packet.duration or 0, packet.is_keyframe, packet.is_discard)
                )
                whole = not packet.is_corrupt
                if kept is not None:
                    kept.append(packet)
        pts, dts, lengths, keys, hidden = np.array(rows, float).reshape(-1, 5).T  # None becomes NaN
        if hidden.all():
            raise VideoError(f"{path}: the video has no frames.")
        tick, rate = float(stream.time_base), float(stream.guessed_rate or 25)
        # AVI has no presentation times. With B-frames, those that FFmpeg makes up are in decoding order.
        made_up = stream.container.format.name == "avi" or (np.diff(pts) > 0).all()
        stamped = bool(np.isfinite(pts).all() and not (stream.codec_context.has_b_frames and made_up))
        stamps = pts if stamped or not np.isfinite(dts).all() else dts
        if not np.isfinite(stamps).all() or (np.diff(dts) < 0).any():  # no clock, or one that starts again
            stamps, lengths, stamped = np.arange(len(rows)) / (rate * tick), np.zeros(len(rows)), False
        order = np.argsort(stamps, kind="stable")
        shown = order[hidden[order] == 0]
        # Muxers guess how long the last frame lasts. It is given no less than the frames before it.
        pace = min(np.diff(stamps[shown[-4:]]), default=0)
        end = stamps[shown[-1]] * tick + (max(lengths[shown[-1]], pace) * tick or 1 / rate)
        ends = [float((last.pts + (last.duration or 0)) * last.time_base) for last in last_of_stream.values()]
        _require_whole(stream, path, end, max([end, *ends]), whole)
        times = (stamps[shown] - stamps[shown[0]]) * tick
        return cls(stamps, np.flatnonzero(keys), shown, times, end - stamps[shown[0]] * tick, stamped)

    def span(self, path: Path, start: float | None, end: float | None) -> tuple[float, float]:
        """The part of a time range that the video has."""
        first, last = start or 0.0, float(self.duration if end is None else min(end, self.duration))
        if not 0 <= first < last:
            raise VideoError(
                f"{path}: it lasts {self.duration:.1f} seconds, with nothing from {first} to {end}."
            )
        return first, last

    def frames_at(self, seconds: np.ndarray) -> np.ndarray:
        """The numbers of the frames on screen. Containers round times, Matroska to a millisecond."""
        return np.maximum(0, np.searchsorted(self.times, seconds + 1e-3, side="right") - 1)

    def needed_for(self, frames: np.ndarray) -> np.ndarray:
        """A mask of the packets from each frame's key frame to the frame itself."""
        needed = np.zeros(len(self.stamps), bool)
        for packet in self.shown[frames]:
            # In an open group of pictures, a frame that shows before its key frame needs the group before.
            keys = self.keys[(self.keys <= packet) & (self.stamps[self.keys] <= self.stamps[packet])]
            needed[keys[-1] if len(keys) else 0 : packet + 1] = True
        return needed


def read_timeline(path: Path) -> Timeline:
    with video_stream(path) as stream:
        return Timeline.scan(stream, path)


def _require_whole(stream: Any, path: Path, end: float, file_end: float, last_packet_whole: bool) -> None:
    """Half a download would decode without complaint, into the vector of half a video."""
    kind, declared = stream.container.format.name.split(",")[0], 0.0
    if kind in ("mov", "avi"):
        declared = float(((stream.frames if kind == "avi" else stream.duration) or 0) * stream.time_base)
    elif kind in ("matroska", "flv"):  # these state only the length of the longest stream
        declared, end = (stream.container.duration or 0) / av.time_base, file_end
    if declared - end > max(_MISSING_SECONDS, _MISSING_SHARE * declared):
        raise VideoError(f"{path}: the file is cut short, with {end:.1f} of {declared:.1f} seconds.")
    if kind in ("mov", "avi") and not last_packet_whole:
        raise VideoError(f"{path}: the file is cut short in the middle of a frame.")
