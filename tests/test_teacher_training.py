import json
import math
import shutil
from unittest import mock

import numpy as np
import pytest
import torch
from support import command, stored_weights, write_rows

import clipglot
from clipglot.core.errors import InputError
from clipglot.core.gallery import open_gallery
from clipglot.core.storage import read_manifest
from clipglot.core.training import Trainer
from clipglot.recipes.train_teacher import train_teacher
from clipglot.video import frame_cache
from clipglot.video.train_options import TeacherOptions


@pytest.fixture
def train(tmp_path, teacher, videos):
    def with_changes(name="out", **changes):
        usual = {
            "teacher": teacher,
            "videos": [videos[0]],
            "captions": [videos[1]],
            "epochs": 1,
            "precision": "fp32",
        }
        assert (
            train_teacher(
                TeacherOptions(
                    **usual | {"out": tmp_path / name, "frame_cache": tmp_path / "frames"} | changes
                )
            )
            == 0
        )
        return read_manifest(tmp_path / name)["training"]

    return with_changes


@pytest.mark.parametrize("head", ["mean", "conv1d", "lstm", "transformer"])
def test_a_teacher_learns_its_videos(train, tmp_path, videos, head):
    train(
        head=head,
        head_layers=1,
        num_frames=2,
        epochs=40,
        temperature=0.07,
        tower_learning_rate=1e-3,
        validation=0,
    )
    assert command("embed", videos[0], "--teacher", tmp_path / "out", "--out", tmp_path / "gallery") == 0
    assert command("eval", "--gallery", tmp_path / "gallery", "--queries", videos[1], "--out", tmp_path) == 0
    assert json.loads((tmp_path / "report.json").read_text())["results"][0]["r1"] > 70


def test_only_the_last_blocks_change_and_checkpointing_changes_nothing(train, tmp_path, teacher):
    settings = {"unfreeze": 1, "tower_learning_rate": 1e-3, "learn_temperature": True}
    assert train(**settings)["temperature"] != pytest.approx(0.01, abs=1e-7)
    before, after = stored_weights(teacher), stored_weights(tmp_path / "out")
    changed = {key for (_, key), weight in before.items() if not np.array_equal(weight, after["", key])}
    assert {
        "vision_model.encoder.layers.1.mlp.fc1.weight",
        "text_model.encoder.layers.1.mlp.fc1.weight",
    } < changed
    assert not [key for key in changed if "layers.0" in key or "embeddings" in key]
    train("recomputed", **settings, gradient_checkpointing=True)
    np.testing.assert_equal(stored_weights(tmp_path / "recomputed"), after)


def test_two_captions_of_one_video_are_not_negatives(train, tmp_path, videos):
    first, second = (path.stem for path in sorted(videos[0].iterdir())[:2])
    rows = [{"id": first, "en": text} for text in ("red", "ball", "ring")] + [{"id": second, "en": "box"}]
    losses, backward = [], Trainer.backward
    with mock.patch.object(Trainer, "backward", lambda *given: losses.append(backward(*given)) or losses[-1]):
        train(captions=[write_rows(tmp_path / "captions.jsonl", rows)], temperature=1e6)
    # With all scores equal, a row's loss is the log of its number of candidates.
    assert float(losses[0]) == pytest.approx((3 * math.log(2) + math.log(4)) / 4, abs=1e-4)


def test_the_sweep_keeps_the_best_temperature_and_decodes_once(train, tmp_path, videos):
    folder = shutil.copytree(videos[0], tmp_path / "videos")
    min(folder.iterdir()).write_bytes(b"")
    with mock.patch.object(frame_cache, "cropped_frames", wraps=frame_cache.cropped_frames) as decode:
        facts = train(videos=[folder], sweep=True, validation=0.4, epochs=4, tower_learning_rate=1e-3)
    losses = facts["validation_loss_by_temperature"]
    assert list(losses) == ["0.005", "0.01", "0.02"]
    assert losses[f"{facts['temperature']:.3g}"] == facts["best_loss"] == min(losses.values())
    assert (decode.call_count, facts["broken_videos"]) == (12, 1)


def test_a_head_trains_alone_on_stored_frames(train, tmp_path, teacher, videos):
    flags = ["embed", videos[0], "--precision", "fp32", "--keep-frames"]
    assert command(*flags, "--teacher", teacher, "--out", tmp_path / "stored") == 0
    alone = {"videos": [], "teacher": None, "frame_vectors": tmp_path / "stored"}
    train(**alone, head="lstm", epochs=5, head_learning_rate=1e-2)
    assert command(*flags, "--teacher", tmp_path / "out", "--out", tmp_path / "again") == 0
    stored, pooled, again = (
        open_gallery(tmp_path / name).vectors for name in ("stored", "out/gallery", "again")
    )
    assert (pooled * again).sum(1).min() > 0.9999 > (pooled * stored).sum(1).max()
    assert torch.equal(*(clipglot.load(name).head[0].weight for name in (teacher, tmp_path / "out")))
    with pytest.raises(InputError, match="only the head trains"):
        train("mean", **alone, head="mean")
