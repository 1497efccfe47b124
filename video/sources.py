"""The clips that users name: folders, single files and manifests."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clipglot.core.columns import caption_column
from clipglot.core.console import log
from clipglot.core.errors import InputError, some
from clipglot.core.tables import TABLE_SUFFIXES, Row, read_table

_SUFFIXES = "mp4 m4v mov mkv webm avi ts mts m2ts mpg mpeg vob flv gif wmv asf ogv mxf 3gp 3g2 dv rm rmvb y4m"
_COLUMNS = {
    "path": r"((video|file)[\s_-]?)?path|file[\s_-]?(name)?|video|文件|文件名|路径",
    "start": r"start([\s_-]?time)?|开始",
    "end": r"end([\s_-]?time)?|结束",
}


@dataclass(frozen=True)
class Source:
    id: str
    path: Path  # absolute
    start: float | None = None
    end: float | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    video: str | None = None  # for a shot, the id of what it was cut from

    def fingerprint(self) -> str:
        """Changes when the file or the time range does, and not when the file is moved."""
        try:
            status = self.path.stat()
        except OSError:
            return ""
        return f"{status.st_size}:{status.st_mtime_ns}:{self.start}:{self.end}"


def is_unchanged(item: dict[str, Any]) -> bool:
    """Whether a gallery's item has a file, with the size that it had when it was embedded."""
    size = (item.get("fingerprint") or "").partition(":")[0]
    return bool(size) and Source("", Path(item["path"])).fingerprint().partition(":")[0] == size


def find_sources(
    names: Sequence[str | Path], encoding: str | None = None, known: Mapping[str, str] = {}
) -> list[Source]:
    """`known` maps paths to the ids that they already have. A table with ids and no paths selects clips."""
    sources: dict[str, Source] = {}
    splits: dict[Path, list[str]] = {}
    for name in names:
        path = Path(os.path.abspath(name))  # noqa: PTH100 - a link keeps its own name
        if not path.exists():
            raise InputError(f"{name} does not exist.")
        if path.is_dir():
            found = _named(sorted(_walk(path)), path, known)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            rows = read_table(path, _manifest_column, encoding)
            if all("id" in row.cells and "path" not in row.cells for row in rows):
                splits[path] = [item for row in rows for item in row.cells["id"]]
                continue
            found = _manifest(path, rows)
        else:
            found = _named([path], path.parent, known)
        if not found:
            raise InputError(f"{name} holds no video files ({_SUFFIXES}).")
        for source in found:
            if (other := sources.setdefault(source.id, source)) != source:
                raise InputError(
                    f"{other.path} and {source.path} would both have the id {source.id!r}. "
                    "Give their common folder, or a manifest with an id for each."
                )
    return _selected(sources, splits) if splits else list(sources.values())


def _selected(sources: Mapping[str, Source], splits: Mapping[Path, list[str]]) -> list[Source]:
    wanted = dict.fromkeys(item for ids in splits.values() for item in ids)
    if wanted.keys().isdisjoint(sources):
        raise InputError(
            f"{some(splits)} has no 'path' column, and none of its ids, such as {some(wanted, 2)}, "
            "is among the videos given beside it."
        )
    if missing := [item for item in wanted if item not in sources]:
        log.warning("%s lists %d ids that have no video: %s.", some(splits), len(missing), some(missing))
    return [source for item, source in sources.items() if item in wanted]


def has_video_suffix(name: str) -> bool:
    return Path(name).suffix[1:].lower() in _SUFFIXES.split()


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield from [path] if has_video_suffix(path.name) else []
        elif not any(path.samefile(above) for above in path.parents):  # a link back up would never end
            yield from _walk(path)


def _named(paths: list[Path], root: Path, known: Mapping[str, str]) -> list[Source]:
    """An id is the path below the folder. It keeps its suffix only where two files differ in nothing else."""
    if strange := [path for path in paths if re.search("[\ud800-\udfff]", str(path))]:
        raise InputError(f"The file names {some(strange)} are not UTF-8. Rename them.")
    names = [path.relative_to(root) for path in paths]
    stems = Counter(name.with_suffix("") for name in names)
    ids = [(name if stems[name.with_suffix("")] > 1 else name.with_suffix("")).as_posix() for name in names]
    return [Source(known.get(str(path), item), path) for item, path in zip(ids, paths, strict=True)]


def _manifest_column(header: str) -> str | None:
    if caption_column(header) == "id":
        return "id"
    return next(
        (name for name, form in _COLUMNS.items() if re.fullmatch(form, header, re.IGNORECASE)), header or None
    )


def _manifest(path: Path, rows: Sequence[Row]) -> list[Source]:
    sources = []
    for row in rows:
        if not (name := row.text("path")):
            raise InputError(f"{path}, row {row.number}: no 'path'. Its columns are {some(row.cells)}.")
        start, end = (_seconds(path, row, column) for column in ("start", "end"))
        if end is not None and end <= (start or 0):
            raise InputError(
                f"{path}, row {row.number}: the clip ends at {end:g}, which is not after its start."
            )
        span = "" if start is None and end is None else f"@{start or 0:g}-{'' if end is None else f'{end:g}'}"
        metadata = {
            key: ", ".join(values) for key, values in row.cells.items() if key not in ("id", *_COLUMNS)
        }
        sources.append(
            Source(row.text("id") or Path(name).stem + span, path.parent / name, start, end, metadata)
        )
    return sources


def _seconds(path: Path, row: Row, column: str) -> float | None:
    if not (text := row.text(column)):
        return None
    if not re.fullmatch(r"(\d+:){0,2}\d+([.,]\d+)?([eE][+-]?\d\d?)?", text):
        raise InputError(
            f"{path}, row {row.number}: {column} is {text!r}. Give seconds, or hours:minutes:seconds."
        )
    parts = reversed(text.replace(",", ".").split(":"))
    return math.fsum(float(part) * 60**place for place, part in enumerate(parts))
