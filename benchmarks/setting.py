"""The models, files and measuring that the benchmarks share."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

# No real CLIP was at hand. On English this model stands in for one; on Chinese it is the published model.
TEACHER = "sentence-transformers/clip-ViT-B-32-multilingual-v1"
STUDENT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BIN = Path(sys.executable).parent


def parser(description):
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    made.add_argument("--data", type=Path, required=True, help="the folder described in docs/benchmarks.md")
    made.add_argument("--work", type=Path, default=Path("runs/benchmarks"), help="folder for what is made")
    return made


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_rows(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in records), encoding="utf-8")
    return path


def recipe(name, *flags):
    return [BIN / "accelerate", "launch", "-m", f"clipglot.recipes.{name}", *flags]


def full_inputs(data):
    train = data / "train"
    return [
        *("--teacher", TEACHER, "--student", STUDENT, "--train-gallery", train / "flickr_gallery.npz"),
        *("--pairs", train / "flickr_zh.jsonl", train / "vatex_zh.jsonl"),
        *("--captions", *sorted(train.glob("*_native.jsonl"))),
    ]


def timed(command, cache=None):
    """Wall seconds and peak resident GB of a command with its children. Its vector cache starts empty."""
    with tempfile.TemporaryDirectory() as empty:
        began, peak = time.time(), 0
        process = psutil.Popen(
            list(map(str, command)), env=os.environ | {"CLIPGLOT_CACHE": str(cache or empty)}
        )
        while process.poll() is None:
            try:
                peak = max(
                    peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
                )
                process.wait(min(0.2, 0.005 + (time.time() - began) / 20))
            except (psutil.TimeoutExpired, psutil.NoSuchProcess):
                pass
        if status := process.wait():
            raise subprocess.CalledProcessError(status, command)
        return time.time() - began, peak / 1e9


def some_pairs(arguments, count):
    """A file of about `count` training pairs, whole items at a time."""
    pairs = rows(arguments.data / "train/flickr_zh.jsonl") + rows(arguments.data / "train/vatex_zh.jsonl")
    items = sorted({row["id"] for row in pairs})
    chosen = set(random.Random(0).sample(items, len(items) * count // len(pairs)))
    return write_rows(arguments.work / f"pairs-{count}.jsonl", [row for row in pairs if row["id"] in chosen])


def every_third(arguments, kind):
    queries = rows(arguments.data / f"flickr/queries_{kind}.jsonl")
    return write_rows(arguments.work / f"third-{kind}.jsonl", queries[::3])


def r1(model, gallery, queries):
    """Plain text-to-image R@1 of a loaded model on the Chinese text of `queries`."""
    from clipglot.core.gallery import open_gallery
    from clipglot.core.ranks import recall
    from clipglot.eval.queries import read_queries

    (asked,) = read_queries([queries], open_gallery(gallery))
    return round(recall(asked.rank("zh", model.encode(asked.file.column("zh"))).plain, 1), 1)
