"""Write a gallery's ids and vectors, and its frame vectors if it has them, to an .npz file."""

from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    gallery: Path = option(..., "gallery folder", positional=True)
    out: Path = option(..., "new .npz file")


def run(arguments: Arguments) -> None:
    import numpy as np

    from clipglot.core.gallery import open_gallery
    from clipglot.core.storage import replacing, require_new_file

    require_new_file(arguments.out, ".npz")
    gallery = open_gallery(arguments.gallery)
    frames: dict = (
        {} if gallery.frames is None else {"frames": gallery.frames, "offsets": gallery.frame_offsets}
    )
    with replacing(arguments.out, new=True) as scratch:
        np.savez(scratch, ids=gallery.ids, vectors=gallery.vectors, **frames)
