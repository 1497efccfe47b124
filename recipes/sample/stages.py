"""The sample's stages. Each makes what it needs first, and finds it there the next time."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from clipglot.core.console import log
from clipglot.core.run import process_state
from clipglot.core.storage import MANIFEST, write_manifest, write_text
from clipglot.core.workspace import Workspace
from clipglot.distill.options import DistillOptions
from clipglot.recipes.distill_zh import distill
from clipglot.recipes.sample.render import render
from clipglot.recipes.sample.scenes import scenes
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
        model = {"head": "conv1d", "head_layers": 1, "num_frames": 4, "unfreeze": 2, "temperature": 0.07}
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

    def student_options(self) -> dict[str, Any]:
        data = self.data()
        training = {"pairs": [str(data / "train.jsonl")], "train_gallery": self.gallery("train"), "epochs": 3}
        test = {"gallery": self.gallery("test"), "queries": [str(data / "test.jsonl")]}
        return training | test | {"frozen_layers": 6, "out": self.folder / "student"}

    def student(self) -> Path:
        distill(DistillOptions(**self.student_options()))
        return self.folder / "student"


def _write_data(folder: Path) -> None:
    generator = np.random.default_rng(0)
    for split, copies in (("test", 1), ("train", _VIDEOS_A_SCENE)):
        (folder / split).mkdir()
        rows = []
        for scene in scenes(test=split == "test"):
            for name in (f"{'-'.join(scene)}-{copy}" for copy in range(copies)):
                render(scene, folder / split / f"{name}.mp4", generator)
                rows += [{"id": name} | caption for caption in scene.captions()]
        write_text(
            folder / f"{split}.jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        )
    write_small_clip(folder / "untrained", (row["en"] for row in rows))
