import shutil
from unittest import mock

import numpy as np
import pytest
import safetensors.torch
from support import command, contents

import clipglot
from clipglot.core.gallery import open_gallery
from clipglot.core.workspace import locked
from clipglot.video import embed


@pytest.fixture
def folder(tmp_path, videos):
    return shutil.copytree(videos[0], tmp_path / "videos")


@pytest.fixture
def decoded(monkeypatch):
    spy = mock.Mock(wraps=embed.cropped_frames)
    monkeypatch.setattr(embed, "cropped_frames", spy)
    return spy


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99999), ("bf16", 0.999)])
def test_real_videos_get_the_models_vectors(data, tmp_path, teacher, precision, least):
    assert (
        command("embed", data / "videos", "--teacher", teacher, "--precision", precision, "--out", tmp_path)
        == 0
    )
    gallery = open_gallery(tmp_path)
    assert len(gallery.ids) == len(list((data / "videos").iterdir())) - 1
    expected = clipglot.CLIP4Clip.from_pretrained(teacher).encode_videos(gallery.items["path"].to_pylist())
    assert (gallery.vectors * expected).sum(1).min() > least


def test_broken_files_are_named_and_the_rest_go_on(data, tmp_path, teacher, capsys):
    assert command("embed", data / "clips", "--teacher", teacher, "--out", tmp_path) == 1
    assert "audio_only.mp4: the file has no video stream" in capsys.readouterr().err
    ids = open_gallery(tmp_path).ids
    assert len(ids) == 20
    assert {"h264.ts", "h264.mkv", "中文 视频🎬"} < set(ids)


def test_only_new_and_changed_files_are_embedded(tmp_path, teacher, folder, decoded):
    out, (first, second, third, *_) = tmp_path / "gallery", sorted(folder.iterdir())
    assert (
        command("embed", folder, "--teacher", teacher, "--keep-frames", "--num-frames", 3, "--out", out) == 0
    )
    before = open_gallery(out)
    (folder / "new").mkdir()
    shutil.copy(second, folder / "new/Copy.MP4")
    shutil.copy(second, first)
    third.unlink()
    decoded.reset_mock()
    moved = folder.rename(tmp_path / "moved")
    assert command("embed", moved, "--out", out) == 0
    after = open_gallery(out)
    assert (decoded.call_count, after.ids, len(after.frames)) == (2, [*before.ids, "new/Copy"], 39)
    np.testing.assert_array_equal(after.vectors, before.vectors[[1, *range(1, 12), 1]])
    np.testing.assert_array_equal(after.frames_of("new/Copy"), before.frames_of(second.stem))
    assert command("embed", moved, "--prune", "--out", out) == 0
    assert set(after.ids) - set(open_gallery(out).ids) == {third.stem}


def test_a_stopped_command_keeps_its_work(tmp_path, teacher, folder, decoded):
    flags = ["embed", folder, "--teacher", teacher, "--out", tmp_path / "gallery"]
    stop_at = sorted(folder.iterdir())[7]

    def stop(path, *_):
        if path == stop_at:
            raise KeyboardInterrupt
        return mock.DEFAULT

    decoded.side_effect = stop
    assert command(*flags) == 130
    decoded.reset_mock(side_effect=True)
    assert command(*flags) == 0
    assert 1 <= decoded.call_count <= 5  # later clips may have been done beside the one that stopped
    assert len(open_gallery(tmp_path / "gallery").ids) == 12


def test_a_gallery_takes_nothing_that_does_not_fit(tmp_path, teacher, other_teacher, folder, videos, capsys):
    out = tmp_path / "gallery"
    assert command("embed", folder, "--teacher", teacher, "--out", out) == 0
    before = contents(out)
    (tmp_path / "more").mkdir()
    shutil.copy(max(folder.iterdir()), tmp_path / "more" / min(folder.iterdir()).name)
    faults = {
        "num_frames 12, not 16": [folder, "--num-frames", 16],
        "sampling uniform, not per-second": [folder, "--sampling", "per-second"],
        "other weights": [folder, "--teacher", other_teacher],
        "no frame vectors": [folder, "--keep-frames"],
        "would get the id": [tmp_path / "more"],
        "would both have the id": [folder, videos[0]],
    }
    for cause, flags in faults.items():
        assert command("embed", *flags, "--out", out) == 2
        assert cause in capsys.readouterr().err
    assert contents(out) == before
    with locked(out):
        assert command("embed", folder, "--out", out) == 2
    assert command("embed", folder, "--teacher", teacher, "--out", folder) == 2


def test_no_nan_is_stored(tmp_path, teacher, folder):
    damaged = shutil.copytree(teacher, tmp_path / "damaged")
    weights = {
        key: value.clone()
        for key, value in safetensors.torch.load_file(damaged / "model.safetensors").items()
    }
    weights["visual_projection.weight"][0, 0] = np.nan
    safetensors.torch.save_file(weights, damaged / "model.safetensors")
    assert command("embed", folder, "--teacher", damaged, "--out", tmp_path / "gallery") == 1
    assert not contents(tmp_path / "gallery")


def test_a_manifest_gives_ids_ranges_and_metadata(tmp_path, teacher, folder):
    name = f"videos/{min(folder.iterdir()).name}"
    text = f"Spring clips\nVideo_ID;File;Start;End;owner\n007;{name};0;0:01;=张三\n\n008;{name};1,0;;\n"
    (tmp_path / "list.csv").write_text(text, encoding="gbk")
    assert command("embed", tmp_path / "list.csv", "--teacher", teacher, "--out", tmp_path / "gallery") == 0
    gallery = open_gallery(tmp_path / "gallery")
    items = gallery.items.select(["id", "start", "end", "metadata"]).to_pylist()
    assert [list(item.values()) for item in items] == [
        ["007", 0, 1, [("owner", "=张三")]],
        ["008", 1, None, []],
    ]
    assert not np.allclose(*gallery.vectors, atol=1e-4)


def test_vectors_go_out_and_come_back(tmp_path, teacher, folder):
    assert command("embed", folder, "--teacher", teacher, "--keep-frames", "--out", tmp_path / "a") == 0
    assert command("export-vectors", tmp_path / "a", "--out", tmp_path / "a.npz") == 0
    assert command("import-vectors", tmp_path / "a.npz", "--teacher", teacher, "--out", tmp_path / "b") == 0
    made, back = open_gallery(tmp_path / "a"), open_gallery(tmp_path / "b")
    assert (back.ids, back.teacher) == (made.ids, teacher)
    np.testing.assert_allclose(back.vectors, made.vectors, atol=1e-6)
    np.testing.assert_array_equal(back.frames, made.frames)
    np.testing.assert_allclose(back.space.probes, made.space.probes, atol=1e-6)
