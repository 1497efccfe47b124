"""One training of a teacher, from users' videos or frame vectors to a saved model."""

import dataclasses
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from accelerate.utils import gather_object

from clipglot.core.cache import VectorCache
from clipglot.core.caption_files import read_caption_files
from clipglot.core.console import log
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import choose_teacher, open_gallery, save_gallery
from clipglot.core.run import Run
from clipglot.core.space import Space
from clipglot.core.storage import cache_folder, write_manifest
from clipglot.video.frame_cache import FrameCache
from clipglot.video.heads import MeanHead, make_head
from clipglot.video.model import HEAD_FILE, CLIP4Clip
from clipglot.video.pixels import pad_frames, thinned
from clipglot.video.sampling import FrameSettings
from clipglot.video.sources import find_sources
from clipglot.video.sweep import train_towers
from clipglot.video.task import Examples
from clipglot.video.teacher import load_text_encoder
from clipglot.video.towers import HeadAlone, WholeModel
from clipglot.video.train_options import TeacherOptions
from clipglot.video.workers import for_each_clip


def _captioned(
    options: TeacherOptions, available: Collection[str]
) -> tuple[list[str], list[str], np.ndarray]:
    """The ids that have captions, the distinct captions, and their (N, 2) pairs."""
    if not options.captions:
        raise InputError("--captions is missing. Give a table with the columns id and en.")
    found: dict[tuple[str, str], None] = {}
    for file in read_caption_files(options.captions, options.encoding):
        file.require_language("en")
        file.require_ids()
        found |= {(item, row.texts["en"]): None for row in file.rows for item in row.ids if "en" in row.texts}
    missing = dict.fromkeys(item for item, _ in found if item not in available)
    usable = [pair for pair in found if pair[0] in available]
    ids, texts = (
        {name: number for number, name in enumerate(dict.fromkeys(pair[side] for pair in usable))}
        for side in (0, 1)
    )
    if len(ids) < 2:
        raise InputError(
            f"Fewer than two videos have captions. Video ids look like {some(list(available)[:2])}; "
            f"captions name {some(missing or ids, 2)}."
        )
    if missing:
        log.warning("Left out the captions of %d ids that have no video: %s.", len(missing), some(missing))
    return list(ids), list(texts), np.array([(ids[item], texts[text]) for item, text in usable])


def _new_head(options: TeacherOptions, width: int, frames: int) -> MeanHead:
    torch.manual_seed(options.seed)
    shape = {"layers": options.head_layers, "positions": frames} if options.head == "transformer" else {}
    return make_head(width, options.head or "mean", **shape)


class VideoTraining:
    """Making one reads and checks every input, and writes nothing."""

    def __init__(self, options: TeacherOptions, run: Run) -> None:
        self.options, self.run = options, run
        if not (options.teacher and options.videos):
            raise InputError("Give --teacher, and either --videos or --frame-vectors.")
        sources = {source.id: source for source in find_sources(options.videos, options.encoding)}
        ids, self.texts, self.pairs = _captioned(options, sources)
        self.sources = [sources[item] for item in ids]
        model = CLIP4Clip.from_pretrained(options.teacher, tokenizer=options.tokenizer)
        if model.clip.config.model_type != "clip":
            raise InputError(f"{options.teacher} can embed videos, but only CLIP trains as a teacher.")
        if options.head not in (None, model.head.kind):
            model.head = _new_head(
                options, model.clip.config.projection_dim, options.num_frames or model.frames.num_frames
            )
        model.use_frames(options.num_frames, options.sampling)
        data = {
            "videos": [(s.id, s.fingerprint()) for s in self.sources],
            "captions": [self.texts, self.pairs.tolist()],
        }
        self.workspace = run.workspace(
            data | {"teacher": [model.video_identity(), model.text_encoder.identity]}
        )
        self.model = model.to(run.device)

    def train(self) -> None:
        options, run = self.options, self.run
        with closing(FrameCache(options.frame_cache or cache_folder(), self.model.frames)) as cache:
            share = self.sources[run.rank :: run.processes]
            decoded = for_each_clip(lambda source: len(cache.frames(source)), share, "Decoding")
            found = dict(gather_object([(source.id, count or 0) for source, count in decoded]))
            counts = np.array([found[source.id] for source in self.sources])
            if np.count_nonzero(counts) < 2:
                raise InputError("Fewer than two of the videos can be read.")
            examples = Examples(
                self.pairs[counts[self.pairs[:, 0]] > 0],
                counts,
                lambda clip: cache.frames(self.sources[clip]),
            )
            towers = WholeModel(self.model, self.texts, options.unfreeze, options.gradient_checkpointing)
            towers, training = train_towers(towers, examples, options, run, self.workspace.scratch)
        self.model = towers.model
        self.model.clip.logit_scale.data.fill_(-np.log(training["temperature"]))
        self.facts = {
            "run": self.workspace.run,
            "training": training | {"broken_videos": int((counts == 0).sum())},
        }

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder, self.facts)


class HeadTraining:
    """The result holds a gallery of every stored clip under the new head.

    It is also a whole teacher, if the frames came from `clipglot embed` with this teacher.
    """

    def __init__(self, options: TeacherOptions, run: Run, frame_vectors: Path) -> None:
        self.options, self.run, self.gallery = options, run, open_gallery(frame_vectors)
        if options.videos:
            raise InputError("Give --videos or --frame-vectors, not both.")
        if self.gallery.frames is None:
            raise InputError(f"{frame_vectors} holds no frame vectors. Embed with --keep-frames.")
        if options.head in (None, "mean"):
            raise InputError(
                "With --frame-vectors only the head trains. Choose --head conv1d, lstm or transformer."
            )
        if not (name := choose_teacher(options.teacher, self.gallery)):
            raise InputError(f"--teacher is missing, and {frame_vectors} records none.")
        self.ids, self.texts, self.pairs = _captioned(options, self.gallery.row_of)
        self.teacher = load_text_encoder(name, options.tokenizer, run.device)
        self.gallery.require_teacher(self.teacher)
        self.frames = FrameSettings().with_sampling(options.num_frames, options.sampling)
        self.model = None
        if stored := self.gallery.facts.get("frames"):
            self.frames, self.model = (
                FrameSettings.from_json(stored),
                CLIP4Clip.from_pretrained(name, tokenizer=options.tokenizer),
            )
            if changed := self.frames.differences(
                self.frames.with_sampling(options.num_frames, options.sampling)
            ):
                raise InputError(f"{frame_vectors} was embedded with {changed}.")
            if self.model.frame_identity() != self.gallery.facts["frame_model"]:
                raise InputError(f"The frames of {frame_vectors} were not embedded by {name}.")
        data = {
            "frame_vectors": self.gallery.identity(),
            "captions": [self.ids, self.texts, self.pairs.tolist()],
        }
        self.workspace = run.workspace(data | {"teacher": self.teacher.identity})

    def _frames(self, item: str) -> np.ndarray:
        return np.array(thinned(self.gallery.frames_of(item), self.frames), np.float32)

    def train(self) -> None:
        counts = np.array(
            [min(len(self.gallery.frames_of(item)), self.frames.num_frames) for item in self.ids]
        )
        examples = Examples(self.pairs, counts, lambda clip: self._frames(self.ids[clip]))
        head = _new_head(self.options, self.teacher.width, self.frames.num_frames)
        towers = HeadAlone(head, VectorCache.of(self.teacher, self.run.precision).encode(self.texts))
        towers, training = train_towers(towers, examples, self.options, self.run, self.workspace.scratch)
        self.head, self.facts = towers.head.cpu(), {"run": self.workspace.run, "training": training}

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        ids, space = self.gallery.ids, Space.of(self.teacher)
        parts = (
            [torch.from_numpy(self._frames(item)) for item in ids[at : at + 256]]
            for at in range(0, len(ids), 256)
        )
        vectors = torch.cat([self.head(*pad_frames(clips)) for clips in parts]).numpy()
        facts: dict[str, Any] = {"teacher": space.teacher}
        if self.model:
            self.model.head, self.model.frames = self.head, self.frames
            self.model.save_pretrained(folder, self.facts)
            facts = self.gallery.facts | {
                "teacher": str(self.run.out.resolve()),
                "video_model": self.model.video_identity(),
            }
        else:
            safetensors.torch.save_file(self.head.state_dict(), folder / HEAD_FILE)
            write_manifest(folder, "head", {"head": self.head.settings} | self.facts)
        save_gallery(
            dataclasses.replace(self.gallery, vectors=vectors, space=space, facts=facts), folder / "gallery"
        )
