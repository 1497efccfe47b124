"""A small picture of a gallery's clip."""

from typing import Any

import av

from clipglot.video.decode import sample_frames
from clipglot.video.timeline import VideoError

_HEIGHT = 144


def thumbnail(item: dict[str, Any]) -> bytes | None:
    """Its middle frame as JPEG, or None if the gallery knows no file for it, or the file is gone."""
    try:
        (picture,) = sample_frames(item.get("path") or "", 1, start=item.get("start"), end=item.get("end"))
    except VideoError:
        return None
    encoder: Any = av.CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width = _HEIGHT, max(2, round(_HEIGHT * picture.shape[1] / picture.shape[0]))
    encoder.pix_fmt, encoder.time_base, encoder.qmin, encoder.qmax = "yuvj420p", 1, 5, 5
    return b"".join(
        map(bytes, [*encoder.encode(av.VideoFrame.from_ndarray(picture, "rgb24")), *encoder.encode()])
    )
