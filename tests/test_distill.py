import json
import time

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from support import MINILM, PAIRS, PUBLISHED, QUERIES, ROOT, caption_gallery, command, contents, write_rows

import clipglot
from clipglot.adapters.options import AdapterOptions
from clipglot.core.errors import InputError
from clipglot.core.options import parse_options
from clipglot.core.storage import read_manifest
from clipglot.distill.options import DistillOptions, MultiOptions
from clipglot.recipes.distilling import distill
from clipglot.video.train_options import TeacherOptions


@pytest.fixture
def run(tmp_path, teacher, bert, pairs):
    def with_changes(**changes):
        usual = {"teacher": teacher, "student": bert, "pairs": [pairs], "epochs": 1, "out": tmp_path / "out"}
        return distill(DistillOptions(**usual | changes))

    return with_changes


def test_a_real_student_learns_and_loads_in_sentence_transformers(run, tmp_path):
    queries, out = write_rows(tmp_path / "queries.jsonl", QUERIES), tmp_path / "out"
    gallery = caption_gallery(tmp_path / "gallery.npz", PUBLISHED, QUERIES)
    pairs = write_rows(tmp_path / "pairs.jsonl", PAIRS[::2])
    assert (
        run(
            teacher=PUBLISHED,
            student=MINILM,
            pairs=[pairs],
            gallery=gallery,
            queries=[queries],
            epochs=2,
            batch_size=32,
        )
        == 0
    )
    (chinese,) = [
        record
        for record in json.loads((out / "report.json").read_text())["results"]
        if record["language"] == "zh"
    ]
    assert chinese["r1"] > 70
    assert chinese["zero_shot"] is True
    texts = ["一只 小狗 在 草地 上", "一只小狗在草地上", "a dog, Ｙｙｄｓ 🎬", "", "很长的句子" * 200]
    ours = clipglot.load(out).encode(texts)
    np.testing.assert_allclose(SentenceTransformer(str(out)).encode(texts), ours, atol=2e-5)
    np.testing.assert_allclose(ours[0], ours[1], atol=1e-6)


def test_training_improves_on_the_closed_form_start(student):
    history = clipglot.load(student).record.facts["training"]["history"]
    assert history[-1]["loss"] < 0.85 * history[0]["loss"]


@pytest.mark.parametrize("start", ["bert", "teacher", "student"])
def test_any_encoder_can_start_a_student(run, tmp_path, request, start):
    run(student=request.getfixturevalue(start), frozen_layers=1)
    texts = ["红色的球", "the red ball grows", "ball " * 99]
    vectors = clipglot.load(tmp_path / "out").encode(texts)
    assert (vectors.shape, vectors.dtype) == ((3, 64), np.float32)
    np.testing.assert_allclose(SentenceTransformer(str(tmp_path / "out")).encode(texts), vectors, atol=2e-5)


@pytest.mark.parametrize("anchor", ["english", "video"])
def test_captions_without_a_twin_teach_new_words(run, tmp_path, teacher, anchor):
    new = {"cat": "猫", "dog": "狗"}
    meanings = [{"id": "cat", "en": "red ball"}, {"id": "dog", "en": "the blue cross slides to the left"}]
    captions = [
        {"id": item, "zh": word + row["zh"][:count]}
        for item, word in new.items()
        for count in (0, 1, 2)
        for row in PAIRS[::40]
    ]
    gallery = caption_gallery(tmp_path / "gallery.npz", teacher, [*PAIRS, *meanings])
    inputs = {
        "captions": [write_rows(tmp_path / "captions.jsonl", captions + meanings * (anchor == "english"))]
    }
    inputs |= {"train_gallery": gallery} if anchor == "video" else {}
    run(**inputs, epochs=6, learning_rate=1e-3, caption_weight=1, validation=0)
    stored = np.load(gallery)
    scores = clipglot.load(tmp_path / "out").encode(list(new.values())) @ stored["vectors"].T
    assert stored["ids"][scores.argmax(1)].tolist() == list(new)


def test_minutes_count_from_the_start_of_the_command(tmp_path, teacher, bert, pairs):
    options = DistillOptions(
        teacher=teacher, student=bert, pairs=[pairs], minutes=10, epochs=10**6, out=tmp_path / "out"
    )
    assert distill(options, started=time.time() - 600) == 0
    assert read_manifest(tmp_path / "out")["training"]["step"] <= 1


def test_a_finished_run_is_not_repeated_or_replaced(run, tmp_path):
    run(log_with=["tensorboard"])
    assert list((tmp_path / "out/logs").rglob("events.*"))
    before = contents(tmp_path / "out")
    assert run() == 0
    with pytest.raises(InputError, match="holds other work"):
        run(epochs=2)
    assert contents(tmp_path / "out") == before


def test_a_diverging_run_keeps_its_best_weights(run, tmp_path):
    assert run(learning_rate=1e30) == 1
    assert np.isfinite(clipglot.load(tmp_path / "out").encode(["红色的球"])).all()


def test_bad_input_stops_before_anything_is_written(run, tmp_path, other_teacher):
    np.savez(tmp_path / "wide.npz", ids=["a"], vectors=np.ones((1, 512)))
    vectors = caption_gallery(tmp_path / "theirs.npz", other_teacher, PAIRS)
    assert command("import-vectors", vectors, "--teacher", other_teacher, "--out", tmp_path / "theirs") == 0
    faults = {
        "no 'en' column": {"pairs": [write_rows(tmp_path / "a.jsonl", [{"zh": "球"}])]},
        "no Chinese column": {"pairs": [write_rows(tmp_path / "b.jsonl", [{"en": "ball", "de": "Ball"}])]},
        "No id of": {"captions": [write_rows(tmp_path / "c.jsonl", [{"id": "new", "zh": "球"}])]},
        "width 512": {"train_gallery": tmp_path / "wide.npz"},
        "another teacher": {"train_gallery": tmp_path / "theirs"},
        "go together": {"gallery": tmp_path / "theirs"},
        "--teacher is missing": {"teacher": None},
        "neither a model folder": {"student": str(tmp_path / "absent")},
        "--batch-size must be at least 1": {"batch_size": 0},
        "holds other work": {"out": tmp_path},
    }
    for cause, changes in faults.items():
        with pytest.raises(InputError, match=cause):
            run(**changes)
        assert not (tmp_path / "out").exists()


def test_flags_override_a_config_file(tmp_path):
    (tmp_path / "run.yaml").write_text("pairs: [a.csv, b.csv]\nbatch-size: 8\nlearning_rate: 1e-3\n")
    options = parse_options(
        DistillOptions, "", ["--config", str(tmp_path / "run.yaml"), "--batch-size", "16"]
    )
    assert (options.pairs, options.batch_size, options.learning_rate) == (["a.csv", "b.csv"], 16, 1e-3)
    (tmp_path / "run.yaml").write_text("pears: a.csv")
    with pytest.raises(InputError, match="unknown option 'pears'"):
        parse_options(DistillOptions, "", ["--config", str(tmp_path / "run.yaml")])


@pytest.mark.parametrize(
    "path", sorted((ROOT / "recipes/configs").glob("*.yaml")), ids=lambda path: path.name
)
def test_shipped_configs_parse(path):
    kinds = {
        "teacher": TeacherOptions,
        "lora": AdapterOptions,
        "distill_zh": DistillOptions,
        "distill_multi": MultiOptions,
    }
    (declared,) = [kind for name, kind in kinds.items() if path.name.startswith(name)]
    assert parse_options(declared, "", ["--config", str(path)]).out
