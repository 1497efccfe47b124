"""Inputs and ways of running commands that several test files use."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import safetensors.numpy

import clipglot
from clipglot.cli.main import main
from clipglot.recipes.sample.scenes import scenes

ROOT = Path(__file__).parents[1]
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PUBLISHED = "sentence-transformers/clip-ViT-B-32-multilingual-v1"
PAIRS = [{"id": "-".join(scene)} | caption for scene in scenes(test=False) for caption in scene.captions()]
QUERIES = [{"id": "-".join(scene)} | scene.captions()[0] for scene in scenes(test=True)]
EUROPEAN = [{"id": "-".join(scene)} | scene.european() for scene in scenes(test=False)]
LEXICON = [
    {"term": "汪星人", "zh": "圆环"},
    {"term": "猫", "en": "triangle"},
    {"term": "小太阳", "examples": ["红色的小太阳变大"], "zh": "球"},
    {"term": "🟩", "zh": "绿色"},
    {"term": "🟪", "zh": "紫色"},
]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def caption_gallery(path, teacher, rows):
    """An .npz in which each item is the teacher's vector of its last caption."""
    last = {row["id"]: row["en"] for row in rows}
    np.savez(path, ids=list(last), vectors=clipglot.load(teacher).encode(list(last.values())))
    return path


def command(*words):
    """The exit status of `clipglot WORDS`."""
    try:
        main(list(map(str, words)))
    except SystemExit as stop:
        return stop.code
    return 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch(config, *words):
    """`accelerate launch` with a shipped config, started and not waited for."""
    launcher = [Path(sys.executable).with_name("accelerate"), "launch"]
    launcher += ["--config_file", ROOT / f"recipes/configs/accelerate/{config}.yaml"]
    return subprocess.Popen(list(map(str, [*launcher, *words])), stderr=subprocess.PIPE, text=True)


def succeed(*processes):
    for process in processes:
        _, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors[-4000:]


def two_processes(*words, config="cpu"):
    port = ["--main_process_port", free_port()]
    if config != "multi_node":
        return succeed(launch(config, *port, *words))
    address = ["--main_process_ip", "127.0.0.1", *port]
    succeed(*[launch(config, "--machine_rank", rank, *address, *words) for rank in (0, 1)])


def kill_when(ready, *words):
    process = subprocess.Popen([sys.executable, *map(str, words)], stderr=subprocess.DEVNULL)
    deadline = time.time() + 200
    try:
        while not ready():
            assert process.poll() is None, "the command ended before it could be killed"
            assert time.time() < deadline
            time.sleep(0.01)
    finally:
        process.kill()
        process.wait()


def stored_weights(folder):
    files = sorted(Path(folder).rglob("*.safetensors"))
    return {
        (file.parent.name if file.parent != Path(folder) else "", key): array
        for file in files
        for key, array in safetensors.numpy.load_file(file).items()
    }


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
