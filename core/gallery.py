"""A gallery: the frozen vectors that queries are scored against."""

import shutil
import uuid
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from clipglot.core.errors import InputError, reading, some
from clipglot.core.space import Space, require_width
from clipglot.core.storage import read_manifest, replacing, write_manifest
from clipglot.core.vectors import unit

if TYPE_CHECKING:
    from clipglot.core.query_encoder import QueryEncoder


DATA_FOLDERS = "data-" + "[0-9a-f]" * 12


@dataclass(frozen=True)
class Gallery:
    name: str
    items: pa.Table  # one row for each vector: `id`, and whatever else is known of it
    vectors: np.ndarray  # (N, D) float32, unit length
    space: Space | None = None  # None where it cannot be verified
    facts: dict[str, Any] = field(default_factory=dict)  # the teacher's name, and how the vectors were made
    frames: np.ndarray | None = None  # (sum of items' `frame_count`, D) float16

    @cached_property
    def ids(self) -> list[str]:
        return self.items["id"].to_pylist()

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.ids)}

    @cached_property
    def frame_offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.items["frame_count"].to_numpy())])

    def item(self, row: int) -> dict[str, Any]:
        return self.items.slice(row, 1).to_pylist()[0]

    def frames_of(self, item: str) -> np.ndarray:
        assert self.frames is not None
        row = self.row_of[item]
        return self.frames[self.frame_offsets[row] : self.frame_offsets[row + 1]]

    def identity(self) -> list[object]:
        return [self.ids, xxhash.xxh3_128_hexdigest(np.ascontiguousarray(self.vectors).data)]

    @property
    def teacher(self) -> str | None:
        return self.facts.get("teacher")

    def require_teacher(self, teacher: "QueryEncoder") -> None:
        require_width(teacher, self.vectors.shape[1], f"the gallery {self.name}")
        if self.space:
            self.space.require_same(Space.of(teacher), f"The gallery {self.name}", teacher.name)

    def require_member(self, encoder: "QueryEncoder") -> None:
        require_width(encoder, self.vectors.shape[1], f"the gallery {self.name}")
        if self.space:
            self.space.require_member(encoder, f"the gallery {self.name}")


def choose_teacher(named: str | None, *galleries: Gallery | None) -> str | None:
    """The teacher that the user named, or else the one that a gallery records."""
    return named or next((gallery.teacher for gallery in galleries if gallery and gallery.teacher), None)


def open_gallery(source: str | Path) -> Gallery:
    """A gallery folder, or an `.npz` with `ids` and `vectors`."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"The gallery {source} does not exist.")
    with reading(f"the gallery {source}"):
        return _open_folder(path) if path.is_dir() else _open_npz(path)


def _open_npz(path: Path) -> Gallery:
    if path.suffix.lower() != ".npz":
        raise InputError(f"{path} is not a gallery. Give a gallery folder, or an .npz with ids and vectors.")
    with np.load(path, allow_pickle=False) as file:
        arrays = {key: file[key] for key in ("ids", "vectors", "frames", "offsets") if key in file}
        if "ids" not in arrays or not ("vectors" in arrays or {"frames", "offsets"} <= arrays.keys()):
            raise InputError(f"{path} must hold the arrays 'ids' and 'vectors'. It holds {some(file)}.")
    ids = [item.decode() if isinstance(item, bytes) else str(item) for item in arrays["ids"].tolist()]
    columns: dict[str, Any] = {"id": ids}
    frames = arrays.get("frames") if "offsets" in arrays else None
    if frames is not None:
        offsets = arrays["offsets"]
        columns["frame_count"] = np.diff(offsets)
        if (
            len(offsets) != len(ids) + 1
            or offsets[0]
            or offsets[-1] != len(frames)
            or np.diff(offsets).min() < 1
        ):
            raise InputError(
                f"{path}: 'offsets' must rise from 0 to the number of frames, one step for each id."
            )
        arrays.setdefault("vectors", np.add.reduceat(unit(frames), offsets[:-1]))
    vectors = arrays["vectors"]
    if vectors.ndim != 2 or len(vectors) != len(ids) or not len(ids):
        raise InputError(
            f"{path} has {len(ids)} ids and vectors of shape {vectors.shape}. Each id needs one row."
        )
    if repeated := [item for item, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} repeats the ids {some(repeated)}.")
    if (bad := ~(np.isfinite(vectors).all(1) & vectors.any(1))).any():
        raise InputError(f"{path} has NaN, infinite or all-zero vectors for {some(np.array(ids)[bad])}.")
    return Gallery(str(path), pa.table(columns), unit(vectors), frames=frames)


def _open_folder(folder: Path) -> Gallery:
    facts = read_manifest(folder, "gallery")
    if not facts:
        raise InputError(f"{folder} holds no finished gallery.")
    data = folder / facts["data"]

    def array(name: str) -> Any:
        return np.load(data / f"{name}.npy", mmap_mode="r") if name in facts["arrays"] else None

    probes = array("probes")
    space = None if probes is None else Space(facts["teacher"], np.array(probes))
    return Gallery(
        str(folder), pq.read_table(data / "items.parquet"), array("vectors"), space, facts, array("frames")
    )


def save_gallery(gallery: Gallery, folder: Path) -> None:
    """Write a new data folder, then point the manifest at it: readers see the old gallery or the new one."""
    data = folder / f"data-{uuid.uuid4().hex[:12]}"
    arrays = {
        "vectors": gallery.vectors,
        "frames": gallery.frames,
        "probes": gallery.space.probes if gallery.space else None,
    }
    stored = {name: array for name, array in arrays.items() if array is not None}
    try:
        for name, array in stored.items():
            with replacing(data / f"{name}.npy") as scratch:
                np.save(scratch, array)
        with replacing(data / "items.parquet") as scratch:
            pq.write_table(gallery.items, scratch)
    except OSError:
        shutil.rmtree(data, ignore_errors=True)  # it may be what filled the disk
        raise
    count, width = gallery.vectors.shape
    layout = {"items": count, "width": width, "data": data.name, "arrays": list(stored)}
    write_manifest(folder, "gallery", gallery.facts | layout)
    for old in folder.glob(DATA_FOLDERS):
        if old != data:
            shutil.rmtree(old, ignore_errors=True)
