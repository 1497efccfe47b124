"""The sample's stages. Each makes what it needs first, and finds it there the next time."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from clipglot.adapters.options import AdapterOptions
from clipglot.core.console import log
from clipglot.core.run import process_state
from clipglot.core.storage import MANIFEST, write_manifest, write_text
from clipglot.core.workspace import Workspace
from clipglot.distill.options import DistillOptions, MultiOptions
from clipglot.recipes.distilling import distill
from clipglot.recipes.lora_update import lora_update
from clipglot.recipes.sample.render import render
from clipglot.recipes.sample.scenes import SLANG, scenes
from clipglot.recipes.sample.small_clip import write_small_clip
from clipglot.recipes.train_teacher import train_teacher
from clipglot.video.embed import embed
from clipglot.video.embed_options import EmbedOptions
from clipglot.video.train_options import TeacherOptions

_VIDEOS_A_SCENE = 4


class Sample:
    def __init__(self, folder: Path = Path("runs/sample")) -> None:
        log.info("Using the built-in sample in %s. Its videos and captions are synthetic.", folder)
        self.folder = folder

    def options(self, declared: type) -> dict[str, Any]:
        """For a recipe that was given no inputs."""
        if issubclass(declared, DistillOptions):
            return self.student_options(declared)
        return self.teacher_options() if declared is TeacherOptions else self.adapter_options()

    def data(self) -> Path:
        workspace = Workspace(self.folder / "data", {"sample": 1})
        with process_state().main_process_first():
            if not workspace.finished:
                log.info("Rendering videos.")
                with workspace.held(), workspace.staging() as folder:
                    _write_data(folder)
                    write_manifest(folder, "sample", {"run": workspace.run})
        return workspace.out

    def teacher_options(self) -> dict[str, Any]:
        data = self.data()
        files = {
            "teacher": str(data / "untrained"),
            "videos": [str(data / "train")],
            "captions": [str(data / "train.jsonl")],
        }
        model = {"head": "conv1d", "num_frames": 4, "unfreeze": 2, "temperature": 0.07}
        rates = {"tower_learning_rate": 2e-3, "head_learning_rate": 2e-3, "epochs": 20, "precision": "fp32"}
        return files | model | rates | {"frame_cache": self.folder / "frames", "out": self.folder / "teacher"}

    def teacher(self) -> Path:
        if not (self.folder / "teacher" / MANIFEST).exists():
            train_teacher(TeacherOptions(**self.teacher_options()))
        return self.folder / "teacher"

    def gallery(self, split: str) -> Path:
        out = self.folder / f"{split}-gallery"
        embed(
            EmbedOptions(
                videos=[str(self.data() / split)], teacher=str(self.teacher()), out=out, precision="fp32"
            )
        )
        return out

    def student_options(self, declared: type[DistillOptions]) -> dict[str, Any]:
        data, multi = self.data(), declared is MultiOptions
        pairs, queries = (
            [str(data / f"{split}{more}.jsonl") for more in ("", "-european")[: 1 + multi]]
            for split in ("train", "test")
        )
        training = {"pairs": pairs, "train_gallery": self.gallery("train"), "epochs": 2, "frozen_layers": 6}
        out = self.folder / ("student" if multi else "student-zh")
        return training | {"gallery": self.gallery("test"), "queries": queries, "out": out}

    def student(self) -> Path:
        distill(MultiOptions(**self.student_options(MultiOptions)))
        return self.folder / "student"

    def adapter_options(self) -> dict[str, Any]:
        data = self.data()
        training = {
            "model": str(self.student()),
            "lexicon": str(data / "slang.jsonl"),
            "pairs": [str(data / "train.jsonl")],
        }
        test = {"gallery": self.gallery("test"), "queries": [str(data / "slang-test.jsonl")]}
        return training | test | {"sentences": 150, "out": self.folder / "adapter"}

    def adapter(self) -> Path:
        lora_update(AdapterOptions(**self.adapter_options()))
        return self.folder / "adapter"


def _write_rows(path: Path, rows: Iterable[dict[str, str]]) -> None:
    write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def _write_slang(folder: Path, test: list[dict[str, str]]) -> None:
    _write_rows(folder / "slang.jsonl", ({"term": term, "zh": plain} for term, plain in SLANG.items()))
    swapped = (
        {"id": row["id"], "zh": row["zh"].replace(plain, term), "plain": row["zh"]}
        for row in test
        for term, plain in SLANG.items()
        if plain in row["zh"]
    )
    _write_rows(folder / "slang-test.jsonl", swapped)


def _write_data(folder: Path) -> None:
    generator = np.random.default_rng(0)
    for split, copies in (("test", 1), ("train", _VIDEOS_A_SCENE)):
        (folder / split).mkdir()
        rows, european = [], []
        for scene in scenes(test=split == "test"):
            for name in (f"{'-'.join(scene)}-{copy}" for copy in range(copies)):
                render(scene, folder / split / f"{name}.mp4", generator)
                rows += [{"id": name} | caption for caption in scene.captions()]
                european.append({"id": name} | scene.european())
        _write_rows(folder / f"{split}.jsonl", rows)
        _write_rows(folder / f"{split}-european.jsonl", european)
        if split == "test":
            _write_slang(folder, rows)
    write_small_clip(folder / "untrained", (row["en"] for row in rows))
