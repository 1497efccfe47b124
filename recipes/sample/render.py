"""A scene as an H.264 file."""

from pathlib import Path

import av
import numpy as np

from clipglot.recipes.sample.scenes import Scene

_SIZE, _FRAMES, _RATE = 64, 8, 4
_RGB = {
    "red": (230, 30, 30), "green": (30, 200, 50), "blue": (40, 80, 255), "yellow": (245, 235, 40),
    "purple": (140, 40, 200), "orange": (250, 130, 10), "white": (245, 245, 245), "pink": (255, 140, 190),
}  # fmt: skip
_CHANGES = {
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "up": (0, -1, 0),
    "down": (0, 1, 0),
    "grow": (0, 0, 1),
    "shrink": (0, 0, -1),
}


def _inside(thing: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For a thing of radius one at the origin."""
    far, near = np.maximum(abs(x), abs(y)), np.minimum(abs(x), abs(y))
    if thing in ("ball", "ring"):
        return (np.hypot(x, y) < 1) & (np.hypot(x, y) >= (0.6 if thing == "ring" else 0))
    if thing == "triangle":
        return (y < 1) & (2 * abs(x) < y + 1)
    return (far < 1) & (near < (0.28 if thing == "cross" else 1))


def render(scene: Scene, path: Path, generator: np.random.Generator) -> None:
    y, x = np.mgrid[-1 : 1 : _SIZE * 1j, -1 : 1 : _SIZE * 1j]
    middle = generator.uniform((-0.1, -0.1, 0.46), (0.1, 0.1, 0.54))
    change = np.multiply(_CHANGES[scene.action], (0.35, 0.35, 0.2))
    background = generator.integers(10, 45, 3)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", rate=_RATE, options={"preset": "ultrafast", "threads": "1"})
        stream.cctx.width = stream.cctx.height = _SIZE
        for moment in np.linspace(-1, 1, _FRAMES):
            left, top, radius = middle + moment * change
            inside = _inside(scene.thing, (x - left) / radius, (y - top) / radius)
            picture = np.where(inside[..., None], _RGB[scene.colour], background).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
