"""The files of one option as captions. Those that belong together are joined, and split files select from them."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from more_itertools import spy

from clipglot.core import limits
from clipglot.core.captions import Caption, CaptionFile, CaptionStream
from clipglot.core.columns import SAMPLED, refuse_swapped
from clipglot.core.console import log
from clipglot.core.errors import InputError, reading, some
from clipglot.core.readers.aligned import aligned_captions, aligned_column
from clipglot.core.readers.columned import table_captions
from clipglot.core.readers.numbered import NumberedFile, numbered_captions, read_numbered
from clipglot.core.tables import table_rows

Sources = Sequence[str | Path]


def read_captions(source: str | Path, encoding: str | None = None) -> CaptionFile:
    return read_caption_files([source], encoding)[0]


def read_caption_files(sources: Sources, encoding: str | None = None) -> list[CaptionFile]:
    for source in sources:
        limits.require_size(source, limits.HELD_BYTES)
    return [CaptionFile(stream.source, list(stream.rows)) for stream in stream_captions(sources, encoding)]


def stream_captions(sources: Sources, encoding: str | None = None) -> list[CaptionStream]:
    streams, splits = [], dict[str, set[str]]()
    for stream in _joined(list(dict.fromkeys(map(str, sources))), encoding):
        early, rows = spy(stream.rows, SAMPLED)
        if not any(row.texts for row in early) and _is_split(stream.source, early, encoding):
            splits[stream.source] = {item for row in rows for item in row.ids}
        else:
            streams.append(CaptionStream(stream.source, _checked(stream.source, rows)))
    if splits and not streams:
        raise InputError(
            f"{next(iter(splits))} lists only ids. Give it beside the file that has their captions."
        )
    return [CaptionStream(one.source, _selected(one, splits)) for one in streams] if splits else streams


def _joined(sources: Sequence[str], encoding: str | None) -> Iterator[CaptionStream]:
    """In the order of each one's first file."""
    numbered: dict[str, list[NumberedFile]] = {}
    aligned: dict[str, dict[str, Path]] = {}
    firsts, tables = dict[Path, str](), set[str]()
    for source in sources:
        path = Path(source)
        limits.require_size(path, limits.STREAMED_BYTES)
        with reading(source):
            if path.is_file() and path.suffix.lower() == ".txt" and (file := read_numbered(path, encoding)):
                sharing = (
                    name for name, files in numbered.items() if any(file.ids & one.ids for one in files)
                )
                numbered.setdefault(next(sharing, source), []).append(file)
            elif path.is_file() and (found := aligned_column(path, encoding)):
                columns = aligned.setdefault(firsts.setdefault(found[0], source), {})
                if (other := columns.setdefault(found[1], path)) != path:
                    raise InputError(f"{other} and {path} both hold the {found[1]!r} lines. Rename one.")
            else:
                tables.add(source)
    for source in sources:
        if files := numbered.get(source):
            yield CaptionStream(" + ".join(str(file.path) for file in files), numbered_captions(files))
        elif columns := aligned.get(source, {}):
            yield CaptionStream(" + ".join(map(str, columns.values())), aligned_captions(columns, encoding))
        elif source in tables:
            yield CaptionStream(source, table_captions(source, encoding))


def _is_split(source: str, early: Sequence[Caption], encoding: str | None) -> bool:
    """A table that has more than ids is one of captions under headers that are not known."""
    if not any(row.ids for row in early):
        return False
    if Path(source).is_file() and aligned_column(Path(source), encoding):
        return True
    rows = islice(table_rows(source, lambda header: header or None, encoding), SAMPLED)
    return all(len(row.cells) == 1 for row in rows)


def _checked(source: str, rows: Iterator[Caption]) -> Iterator[Caption]:
    samples: dict[str, list[str]] = {}
    for row in rows:
        for tag, text in row.texts.items():
            if len(sample := samples.setdefault(tag, [])) < SAMPLED:
                sample.append(text)
        if row.texts:
            yield row
    if not samples:
        raise InputError(f"{source} has no captions. Head each caption column with its language: en, zh, ...")
    refuse_swapped(source, samples)


def _selected(stream: CaptionStream, splits: dict[str, set[str]]) -> Iterator[Caption]:
    wanted, found = set().union(*splits.values()), set[str]()
    for row in stream.rows:
        if ids := tuple(item for item in row.ids if item in wanted):
            found.update(ids)
            yield dataclasses.replace(row, ids=ids)
    if not found:
        raise InputError(f"{stream.source} has no caption of the videos that {some(splits)} lists.")
    log.info("%s has captions of %d of the split's %d videos.", stream.source, len(found), len(wanted))
