"""Real processes: killed, resumed, and two at once."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from support import (
    EUROPEAN,
    LEXICON,
    PAIRS,
    ROOT,
    caption_gallery,
    command,
    kill_when,
    stored_weights,
    two_processes,
    write_rows,
)

import clipglot
from clipglot.core.errors import InputError
from clipglot.core.gallery import open_gallery
from clipglot.core.options import parse_options
from clipglot.distill.options import DistillOptions, MultiOptions
from clipglot.recipes.distilling import distill


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path, teacher, bert, pairs):
    flags = ["--teacher", teacher, "--student", bert, "--pairs", pairs, "--epochs", "4", "--batch-size", "8"]
    checkpoint = tmp_path / "killed/.unfinished/checkpoint.safetensors"
    kill_when(
        checkpoint.exists,
        ROOT / "recipes/distill_zh.py",
        *flags,
        "--checkpoint-seconds",
        0.8,
        "--out",
        tmp_path / "killed",
    )
    assert command("encode", "--model", tmp_path / "killed", "球") == 2

    def finish(name, *more):
        distill(parse_options(DistillOptions, "", [*flags, *more, "--out", str(tmp_path / name)]))
        return stored_weights(tmp_path / name)

    with pytest.raises(InputError, match="unfinished run that differs in 'seed'"):
        finish("killed", "--seed", "1")
    assert checkpoint.exists()
    np.testing.assert_equal(finish("killed"), finish("unbroken"))


def same_gradients(tmp_path, recipe, *flags):
    script, flags = ROOT / "tests/first_gradients.py", [*flags, "--epochs", 1, "--precision", "fp32"]
    two_processes(script, tmp_path / "2.pt", recipe, *flags, "--out", tmp_path / "two")
    subprocess.run(
        list(
            map(str, [sys.executable, script, tmp_path / "1.pt", recipe, *flags, "--out", tmp_path / "one"])
        ),
        check=True,
    )
    (one, alone), (two, shared) = (torch.load(tmp_path / f"{count}.pt") for count in (1, 2))
    assert (one, two) == (1, 2)
    assert 0 <= (alone - shared).norm() < 2e-3 * alone.norm()


def test_two_processes_give_the_student_the_gradients_of_one(tmp_path, teacher, bert):
    pairs = write_rows(tmp_path / "pairs.jsonl", PAIRS[::2])
    captions = write_rows(
        tmp_path / "captions.jsonl", [{"id": row["id"], "zh": row["zh"]} for row in PAIRS[1::2]]
    )
    gallery = caption_gallery(tmp_path / "gallery.npz", teacher, PAIRS)
    inputs = ["--pairs", pairs, "--captions", captions, "--train-gallery", gallery]
    same_gradients(
        tmp_path, "distill_zh", "--teacher", teacher, "--student", bert, *inputs, "--batch-size", 33
    )


def test_two_processes_share_the_teachers_negatives(tmp_path, teacher, videos):
    inputs = ["--teacher", teacher, "--videos", videos[0], "--captions", videos[1], "--head", "transformer"]
    same_gradients(
        tmp_path, "train_teacher", *inputs, "--batch-size", 9, "--learn-temperature", "--unfreeze", 1
    )


def test_two_machines_train_the_multilingual_student_of_one(tmp_path, teacher, bert):
    pairs = write_rows(tmp_path / "pairs.jsonl", EUROPEAN)
    flags = [
        "--teacher",
        teacher,
        "--student",
        bert,
        "--pairs",
        pairs,
        "--epochs",
        "1",
        "--precision",
        "fp32",
    ]
    two_processes(ROOT / "recipes/distill_multi.py", *flags, "--out", tmp_path / "two", config="multi_node")
    distill(parse_options(MultiOptions, "", [*flags, "--out", str(tmp_path / "one")]))
    assert_alike(*(clipglot.load(tmp_path / name) for name in ("one", "two")), [EUROPEAN[0]["de"]])


def test_two_processes_train_the_adapter_of_one(tmp_path, student, adapter, pairs):
    flags = ["--model", student, "--lexicon", write_rows(tmp_path / "slang.jsonl", LEXICON), "--pairs", pairs]
    two_processes(
        ROOT / "recipes/lora_update.py", *flags, "--epochs", 5, "--out", tmp_path / "two", config="multi_gpu"
    )
    assert_alike(
        *(clipglot.load(student, [one]) for one in (adapter, tmp_path / "two")), ["红色的汪星人变大"]
    )


def assert_alike(first, second, texts):
    assert (first.encode(texts) * second.encode(texts)).sum(1).min() > 0.99


def test_two_processes_embed_the_gallery_of_one(tmp_path, teacher, videos):
    two_processes("-m", "clipglot", "embed", videos[0], "--teacher", teacher, "--out", tmp_path / "two")
    assert command("embed", videos[0], "--teacher", teacher, "--out", tmp_path / "one") == 0
    one, two = open_gallery(tmp_path / "one"), open_gallery(tmp_path / "two")
    assert one.ids == two.ids
    np.testing.assert_array_equal(one.vectors, two.vectors)
