"""Kills, full disks, rival commands, cut files and a missing network."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from faulty import Started
from support import EUROPEAN, LEXICON, PAIRS, PUBLISHED, command, free_port, stored_weights, write_rows

import clipglot
from clipglot.adapters.options import AdapterOptions
from clipglot.core.cache import VectorCache
from clipglot.core.errors import InputError
from clipglot.core.gallery import open_gallery
from clipglot.core.storage import MANIFEST
from clipglot.recipes.lora_update import lora_update
from clipglot.recipes.train_teacher import train_teacher
from clipglot.video.train_options import TeacherOptions

TEXTS = ["红色的汪星人变大", "the red ball grows"]
LONG = ["distill_zh", "distill_multi", "lora_update", "train_teacher", "embed", "export", "merge", "eval"]


@pytest.fixture(scope="module")
def commands(made, teacher, bert, student, adapter, videos, library):
    """For each long command, its words up to --out, and how a user opens its result."""
    pairs, often = write_rows(made / "few.jsonl", PAIRS[::5]), ["--epochs", 2, "--checkpoint-seconds", 0.1]
    distilling = ["--teacher", teacher, "--student", bert, "--batch-size", 16, *often, "--pairs"]
    lexicon = write_rows(made / "one-term.jsonl", LEXICON[:1])

    def model(out):
        return clipglot.load(out).encode(TEXTS)

    table = {
        "distill_zh": ([*distilling, pairs], model),
        "distill_multi": ([*distilling, write_rows(made / "european.jsonl", EUROPEAN[::2])], model),
        "lora_update": (
            ["--model", student, "--lexicon", lexicon, "--pairs", pairs, *often],
            lambda out: clipglot.load(student, [out]).encode(TEXTS),
        ),
        "train_teacher": (
            ["--teacher", teacher, "--videos", videos[0], "--captions", videos[1], "--head", "lstm", *often],
            lambda out: clipglot.CLIP4Clip.from_pretrained(out).encode_videos(
                sorted(videos[0].iterdir())[:1]
            ),
        ),
        "embed": ([videos[0], "--teacher", teacher, "--keep-frames"], lambda out: open_gallery(out).frames),
        "export": (["--model", student, "--adapter", adapter], model),
        "merge": (["--model", student, "--adapter", adapter], model),
        "eval": (["--gallery", library, "--queries", videos[1], "--model", student], report),
    }
    return {name: ([name, *words, "--out"], opened) for name, (words, opened) in table.items()}


def report(out):
    if not (out / "report.json").exists():
        raise InputError("no report")
    return [record["mean_rank"] for record in json.loads((out / "report.json").read_text())["results"]]


@pytest.fixture(scope="module", params=LONG)
def job(request, commands, tmp_path_factory):
    return Job(*commands[request.param], tmp_path_factory.mktemp(request.param))


class Job:
    def __init__(self, words, opened, folder):
        self.words, self.opened, self.folder = words, opened, folder
        started, began = self.start(folder / "unbroken"), time.time()
        assert started.outcome()[0] == 0
        self.seconds, self.whole = time.time() - began, opened(folder / "unbroken")

    def start(self, out, **faults):
        return Started([*self.words, out], out.with_name("cache"), **faults)

    def assert_whole_or_refused(self, out):
        try:
            found = self.opened(out)
        except InputError:
            return
        np.testing.assert_allclose(found, self.whole, atol=1e-4)

    def assert_a_rerun_finishes(self, out):
        status, messages = self.start(out).outcome()
        assert status == 0, messages
        np.testing.assert_allclose(self.opened(out), self.whole, atol=1e-4)
        assert not (out / ".unfinished").exists()


def test_a_command_killed_at_any_moment_goes_on(job, tmp_path):
    """Few moments of the clock fall between two writes, so it is also killed just before random renames."""
    generator, out = random.Random(job.words[0]), tmp_path / "out"
    assert job.start(out, renames=generator.randrange(2)).outcome()[0] is None
    job.assert_whole_or_refused(out)
    for renames, share in [(None, generator.random()), (generator.randrange(2, 30), 100)]:
        job.start(out, renames=renames).outcome(share * job.seconds)
        job.assert_whole_or_refused(out)
    job.assert_a_rerun_finishes(out)


def test_a_full_disk_is_named_and_loses_nothing(job, tmp_path):
    """A limit on the size of files stands in for the disk."""
    out, largest = tmp_path / "out", max(path.stat().st_size for path in (job.folder / "unbroken").rglob("*"))
    for size in (largest // 20, largest - 1):
        status, messages = job.start(out, file_size=size).outcome()
        assert status == 2, messages
        assert "error: Cannot write" in messages
        job.assert_whole_or_refused(out)
    job.assert_a_rerun_finishes(out)


def test_two_at_once_leave_one_whole_result(job, tmp_path):
    rivals = [job.start(tmp_path / "out") for _ in range(2)]
    (first, _), (second, messages) = sorted(rival.outcome() for rival in rivals)
    assert first == 0
    assert second == 0 or "Another command" in messages, messages
    np.testing.assert_allclose(job.opened(tmp_path / "out"), job.whole, atol=1e-4)


def test_a_cut_file_is_never_taken_for_whole(job, tmp_path):
    if job.words[0] == "eval":
        (tmp_path / "report.json").write_bytes((job.folder / "unbroken/report.json").read_bytes()[:500])
        assert command(*job.words, tmp_path / "new", "--baseline", tmp_path) == 2
        return
    out = shutil.copytree(job.folder / "unbroken", tmp_path / "out")
    for file in filter(Path.is_file, out.rglob("*")):
        whole = file.read_bytes()
        for size in (0, len(whole) // 2, len(whole) - 3):
            file.write_bytes(whole[:size])
            job.assert_whole_or_refused(out)
        file.write_bytes(whole)
    (out / MANIFEST).write_text("{")
    with pytest.raises(InputError, match=MANIFEST):
        job.opened(out)


@pytest.mark.parametrize("name", ["distill_zh", "train_teacher"])
def test_cut_work_in_progress_is_named_or_made_again(commands, tmp_path, name):
    words, out = commands[name][0], tmp_path / "killed/out"
    assert (
        Started([*words, out, "--checkpoint-seconds", 0], out.with_name("cache"), renames=4).outcome()[0]
        is None
    )
    files = [
        file
        for file in out.parent.rglob("*")
        if file.is_file() and file.stat().st_size and "lock" not in file.name
    ]
    assert any(file.name == "checkpoint.safetensors" for file in files)
    for number, file in enumerate(files):
        copy = shutil.copytree(out.parent, tmp_path / str(number))
        os.truncate(copy / file.relative_to(out.parent), file.stat().st_size // 2)
        status, messages = Started([*words, copy / "out"], copy / "cache").outcome()
        assert status == 0 or (status == 2 and "delete" in messages), (file, status, messages)


@pytest.mark.parametrize("lost", [1, 5000, 32768, 100_000, 10**9])
def test_a_cut_cache_gives_no_wrong_vector(lost):
    def encode(texts):
        return np.repeat(np.array(texts, np.float32)[:, None] + 0.1, 512, axis=1)

    cache, texts = VectorCache(encode, f"cut-{lost}", 512), list(map(str, range(200)))
    cache.encode(texts)
    os.truncate(cache.path, max(50, cache.path.stat().st_size - lost))
    for _ in range(2):
        np.testing.assert_array_equal(cache.encode(texts), encode(texts))


def test_offline_a_fetched_model_loads_and_another_is_named():
    clipglot.load(PUBLISHED)
    script = "from clipglot.cli.main import main\nfor name in {}: main(['encode', 'a', '--model', name])"
    done = subprocess.run(
        [sys.executable, "-c", script.format([PUBLISHED, "nobody/nothing"])],
        env=os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert len(json.loads(done.stdout)["vector"]) == 512
    assert done.returncode == 2
    assert "nobody/nothing" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_diverging_adapter_or_teacher_keeps_its_last_good_weights(
    tmp_path, teacher, student, pairs, videos
):
    lexicon = write_rows(tmp_path / "slang.jsonl", LEXICON[:1])
    slang = AdapterOptions(
        model=student, lexicon=lexicon, pairs=[pairs], learning_rate=1e30, out=tmp_path / "a"
    )
    inputs = {"teacher": teacher, "videos": [str(videos[0])], "captions": [videos[1]], "batch_size": 8}
    assert lora_update(slang) == 1
    assert train_teacher(TeacherOptions(**inputs, tower_learning_rate=1e30, out=tmp_path / "b")) == 1
    assert all(np.isfinite(weight).all() for weight in stored_weights(tmp_path).values())
    assert np.isfinite(clipglot.load(student, [tmp_path / "a"]).encode(TEXTS)).all()
    assert np.isfinite(clipglot.load(tmp_path / "b").encode(TEXTS)).all()
