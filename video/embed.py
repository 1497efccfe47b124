"""Video files into a gallery: only those that are new or changed."""

import dataclasses
import itertools
import shutil
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from accelerate.utils import gather_object

from clipglot.core.console import log
from clipglot.core.errors import InputError
from clipglot.core.gallery import DATA_FOLDERS, Gallery, open_gallery, save_gallery
from clipglot.core.hardware import autocast, choose_precision, use_whole_cpu
from clipglot.core.hub import lasting_name
from clipglot.core.run import process_state
from clipglot.core.space import Space
from clipglot.core.storage import MANIFEST, digest
from clipglot.core.workspace import UNFINISHED, locked, refuse_other_work
from clipglot.video.embed_options import EmbedOptions
from clipglot.video.inference import tune_for_embedding
from clipglot.video.journal import Journal
from clipglot.video.model import CLIP4Clip
from clipglot.video.pixels import cropped_frames, normalised
from clipglot.video.sampling import FrameSettings
from clipglot.video.shots import frames_of_shots, split_all
from clipglot.video.sources import Source, find_sources
from clipglot.video.timeline import VideoError, read_timeline
from clipglot.video.workers import for_each_clip

_ITEMS = pa.schema(
    {
        "id": pa.string(),
        "path": pa.string(),
        "start": pa.float64(),
        "end": pa.float64(),
        "fingerprint": pa.string(),
    }
    | {"video": pa.string(), "seconds": pa.float64()}
    | {"frame_count": pa.int32(), "metadata": pa.map_(pa.string(), pa.string())}
)


def embed(options: EmbedOptions) -> list[str]:
    """Returns the ids of the clips that could not be used."""
    state, out = process_state(), options.out
    use_whole_cpu(options.threads)
    old = _earlier(out)
    items = {item["id"]: item for item in old.items.to_pylist()} if old else {}
    whole_files = {
        item["path"]: name for name, item in items.items() if item["start"] is None and item["end"] is None
    }
    whole_files |= {item["path"]: item["video"] for item in items.values() if item.get("video")}
    sources = find_sources(options.videos, options.encoding, whole_files)
    _refuse_taken_ids(sources, {item.get("video") or name: item for name, item in items.items()}, out)
    model, facts, space = _teacher(options, old)
    sources, unsplit = split_all(sources) if facts["shots"] else (sources, [])
    prints = {source.id: source.fingerprint() for source in sources}
    keys = {
        s.id: digest([facts, str(s.path), prints[s.id]])
        for s in sources
        if items.get(s.id, {}).get("fingerprint") != prints[s.id]
    }

    with ExitStack() as stack:
        journal = Journal(out / UNFINISHED)
        if state.is_main_process:
            stack.enter_context(locked(out))
            if ((now := _earlier(out)) and now.facts) != (old and old.facts):
                raise InputError(f"Another command has just changed {out}. Run this one again.")
        done = journal.read().keys()
        waiting = [source for source in sources if source.id in keys and keys[source.id] not in done]
        state.wait_for_everyone()
        files = [
            list(shots) for _, shots in itertools.groupby(waiting, lambda source: source.video or source.id)
        ]
        share = files[state.process_index :: state.num_processes]
        precision = choose_precision(state.device, options.precision)
        failed = gather_object(
            _embed_clips(model.to(state.device), precision, share, keys, facts["keep_frames"], journal)
        )
        if state.is_main_process:
            made = journal.read()
            fresh = {name: made[key] for name, key in keys.items() if key in made}
            if len(fresh) + len(failed) < len(keys):
                raise InputError(
                    f"Vectors are missing from {journal.folder}. Every machine must see that folder."
                )
            described = {s.id: _item(s, prints[s.id], items.get(s.id)) for s in sources if s.id not in failed}
            recut = {source.video or source.id for source in sources}
            kept = {
                name: item
                for name, item in items.items()
                if name in prints
                or item.get("video") in unsplit
                or not (options.prune or (item.get("video") or name) in recut)
            } | described
            if kept and (fresh or kept != items or (space and old and not old.space)):
                save_gallery(
                    _merged(old, list(kept.values()), fresh, space or (old.space if old else None), facts),
                    out,
                )
            shutil.rmtree(journal.folder)
            log.info(
                "%s holds %d clips: %d embedded now, %d skipped.",
                out,
                len(kept),
                len(fresh),
                len(failed + unsplit),
            )
        state.wait_for_everyone()
    return failed + unsplit


def _earlier(out: Path) -> Gallery | None:
    if not (out / MANIFEST).exists():
        refuse_other_work(out, ours=DATA_FOLDERS)
        return None
    if "video_model" not in (gallery := open_gallery(out)).facts:
        raise InputError(
            f"{out} holds imported vectors, whose frame settings are unknown. Embed into a new gallery."
        )
    return gallery


def _refuse_taken_ids(sources: Sequence[Source], items: dict[str, Any], out: Path) -> None:
    """A file that was moved keeps its id. Another file of the same name must not replace its vector."""
    for source in sources:
        item = items.get(source.id)
        if not item or item["fingerprint"].split(":")[:2] == source.fingerprint().split(":")[:2]:
            continue
        if Path(item["path"]).exists() and Path(item["path"]).resolve() != source.path.resolve():
            raise InputError(
                f"{source.path} would get the id {source.id!r}, which {item['path']} has in {out}. "
                "Rename it, or give it an id in a manifest."
            )


def _teacher(options: EmbedOptions, old: Gallery | None) -> tuple[CLIP4Clip, dict[str, Any], Space | None]:
    """The model, and what a gallery records of it. Settings that are not given are the gallery's."""
    if not (name := options.teacher or (old and old.teacher)):
        raise InputError("--teacher is missing.")
    model = CLIP4Clip.from_pretrained(
        name, tokenizer=options.tokenizer, num_frames=options.num_frames, sampling=options.sampling
    )
    identity, keep_frames = model.video_identity(), options.keep_frames or options.shots
    if old:
        if identity != old.facts["video_model"]:
            raise InputError(
                f"{old.name} was embedded with {old.teacher}, and {name} has other weights. Choose a new --out."
            )
        stored = FrameSettings.from_json(old.facts["frames"])
        model.use_frames(options.num_frames or stored.num_frames, options.sampling or stored.sampling)
        if model.frames != stored or (keep_frames and old.frames is None):
            difference = stored.differences(model.frames) or "no frame vectors"
            raise InputError(f"{old.name} was embedded with {difference}. Choose a new --out.")
        keep_frames = old.frames is not None
    try:
        space = Space.of(model.text_encoder)
    except InputError as error:
        if options.tokenizer:
            raise
        log.warning("The gallery's space cannot be recorded without the teacher's --tokenizer. %s", error)
        space = None
    if old and space:
        old.require_teacher(model.text_encoder)
    facts = {
        "shots": options.shots or bool(old and old.facts["shots"]),
        "video_model": identity,
        "frame_model": model.frame_identity(),
        "frames": dataclasses.asdict(model.frames),
    }
    return model, facts | {"teacher": lasting_name(name), "keep_frames": keep_frames}, space


def _embed_clips(
    model: CLIP4Clip,
    precision: str,
    files: list[list[Source]],
    keys: dict[str, str],
    keep_frames: bool,
    journal: Journal,
) -> list[str]:
    """Each thread decodes a clip and then runs the model on it, so a vector depends on no other clip."""
    tune_for_embedding(model, precision)

    @torch.inference_mode()
    def vectors(source: Source, cropped: np.ndarray) -> np.ndarray:
        pictures = torch.from_numpy(cropped)
        with autocast(model.device, precision):
            frames = model.get_frame_features(normalised(pictures.to(model.device), model.frames))
        entry = torch.cat([model.pool_frames(frames[None]), frames])
        if not (entry.half().isfinite().all() and entry[0].any()):
            raise VideoError(f"{source.path}: {model.name} gives it a NaN or zero vector.")
        return entry[: None if keep_frames else 1].cpu().numpy().copy()

    unfinished = {clip.id: None for clips in files for clip in clips}
    clips_of = {clips[0].id: clips for clips in files}

    def embed_file(first: Source) -> None:
        clips, settings = clips_of[first.id], model.frames
        frames = (
            frames_of_shots(clips, settings)
            if first.video
            else [cropped_frames(first.path, settings, first.start, first.end)]
        )
        for clip, cropped in zip(clips, frames, strict=True):
            journal.add(keys[clip.id], vectors(clip, cropped))
            del unfinished[clip.id]
            if stopping.is_set():
                return

    stopping = threading.Event()
    try:
        deque(for_each_clip(embed_file, [clips[0] for clips in files], "Embedding", stopping), 0)
    finally:
        journal.save()
    return list(unfinished)


def _item(source: Source, fingerprint: str, earlier: dict[str, Any] | None) -> dict[str, Any]:
    """A folder says nothing of metadata, so what a manifest once gave is kept."""
    where = {
        "id": source.id,
        "path": str(source.path),
        "start": source.start,
        "end": source.end,
        "video": source.video,
    }
    metadata = {"metadata": list(source.metadata.items())} if source.metadata else {}
    return (earlier or {"metadata": []}) | where | metadata | {"fingerprint": fingerprint}


def _seconds(item: dict[str, Any]) -> float:
    """How long the clip is, from which the times of its frames follow."""
    if item["video"]:
        return item["end"] - item["start"]
    first, last = read_timeline(path := Path(item["path"])).span(path, item["start"], item["end"])
    return last - first


def _merged(
    old: Gallery | None,
    items: list[dict[str, Any]],
    fresh: dict[str, np.ndarray],
    space: Space | None,
    facts: dict[str, Any],
) -> Gallery:
    vectors, frames = [], []
    for item in items:
        if (entry := fresh.get(item["id"])) is not None:
            vectors.append(entry[0])
            frames.append(entry[1:])
            item |= {
                "frame_count": len(entry) - 1,
                "seconds": _seconds(item) if facts["keep_frames"] else None,
            }
        elif old:
            vectors.append(old.vectors[old.row_of[item["id"]]])
            frames += [old.frames_of(item["id"])] if facts["keep_frames"] else []
    stacked = np.concatenate(frames, dtype=np.float16) if facts["keep_frames"] else None
    return Gallery("", pa.Table.from_pylist(items, _ITEMS), np.stack(vectors), space, facts, stacked)
