"""Wall time and peak memory of every command and public function, start-up included, as rows of a table.

Needs the student, export, adapter and million-vector gallery of quality.py, deployment.py, slang.py and million.py.
"""

import re
import shutil
import sys

import numpy as np
from bulk import Bulk
from footage import clips, random_clip
from setting import BIN, parser, rows, timed, write_rows

from clipglot.core.gallery import open_gallery

THOUSANDS = (1000, 10_000, 100_000)
MILLION = (1000, 100_000, 1_000_000)
FILES = (10, 1000, 10_000)
SERVE = """
import subprocess, sys, time, urllib.request
with subprocess.Popen([*sys.argv[1:], "--port", "8766"]) as server:
    while server.poll() is None:
        try:
            urllib.request.urlopen("http://127.0.0.1:8766/health")
            server.terminate()
            sys.exit()
        except OSError:
            time.sleep(0.05)
sys.exit(1)
"""


def command(*words):
    return [BIN / "clipglot", *words]


def python(code, *words):
    return [sys.executable, "-c", f"import sys, clipglot\n{code}", *words]


def jobs(arguments, bulk, out):
    """For each row, its sizes and the command for a size."""
    data, work, teacher = arguments.data, arguments.work, bulk.teacher()
    student, export, adapter = work / "student", work / "student-onnx", work / "slang/plain"
    small = bulk.folder / "student"

    def recipe(name, *flags, to=out):
        return [sys.executable, "-m", f"clipglot.recipes.{name}", *flags, "--epochs", 1, "--out", to]

    def distill(name, count, to=out):
        inputs = ["--teacher", teacher, "--student", bulk.bert(), "--pairs", bulk.pairs(count)]
        return recipe(name, *inputs, "--batch-size", 512, to=to)

    def made(path, words):
        if not path.exists():
            timed(words)
        return path

    def embed(count, to):
        return command("embed", bulk.videos(count), "--teacher", teacher, "--out", to)

    def imported(count, to):
        return command("import-vectors", bulk.vectors(count), "--teacher", teacher, "--out", to)

    def stored(make, count):
        return made(path := bulk.folder / f"{make.__name__}-{count}", make(count, path))

    def sentences(count, language="zh"):
        chosen = [{language: row[language]} for row in rows(data / "vatex/queries.jsonl")[:count]]
        return write_rows(bulk.folder / f"sentences-{language}.jsonl", chosen)

    def gallery(count):
        whole = open_gallery(work / "million")
        if count < len(whole.ids):
            np.savez(
                path := bulk.folder / f"part-{count}.npz",
                ids=whole.ids[:count],
                vectors=whole.vectors[:count],
            )
            return path
        return work / "million"

    def encode(model):
        return lambda n: command("encode", "--model", model, "--file", sentences(n), "--out", out / "a.npy")

    def search(model):
        return lambda n: command("search", "一只狗", "--gallery", gallery(n), "--model", model)

    made(small, distill("distill_zh", 1000, small))
    read = "import json; texts = [json.loads(line)['zh'] for line in open(sys.argv[2], encoding='utf-8')]\n"
    peer = read + "from sentence_transformers import SentenceTransformer as S; S(sys.argv[1]).encode(texts)"
    model = "clipglot.CLIP4Clip.from_pretrained(sys.argv[1]).encode_videos(sys.argv[2:])"
    slang = ["--model", small, "--lexicon", bulk.lexicon(), "--pairs"]
    return {
        "`--help`": ((1,), lambda _: command("--help")),
        "`info`, a student": ((1,), lambda _: command("info", student)),
        "`distill_zh`, pairs *": (MILLION, lambda n: distill("distill_zh", n)),
        "`distill_multi`, pairs *": (THOUSANDS, lambda n: distill("distill_multi", n)),
        "`lora_update`, pairs *": (MILLION, lambda n: recipe("lora_update", *slang, bulk.pairs(n))),
        "`train_teacher`, videos *": (
            FILES,
            lambda n: recipe(
                "train_teacher", "--teacher", teacher, "--videos", bulk.videos(n), "--captions", bulk.pairs(n)
            ),
        ),
        "`embed`, files *": (FILES, lambda n: embed(n, out)),
        "`embed`, nothing new *": (FILES, lambda n: embed(n, stored(embed, n))),
        "`eval`, as many queries as videos *": (
            THOUSANDS,
            lambda n: command(
                "eval",
                "--gallery",
                bulk.vectors(n),
                "--queries",
                bulk.queries(n),
                "--model",
                small,
                "--out",
                out,
            ),
        ),
        "`import-vectors` *": (MILLION, lambda n: imported(n, out)),
        "`export-vectors`": (
            MILLION,
            lambda n: command("export-vectors", stored(imported, n), "--out", out / "a.npz"),
        ),
        "`translate`, t5-small, sentences": (
            (1, 100, 1000),
            lambda n: command(
                "translate",
                sentences(n, "en"),
                "--languages",
                "de",
                "--model",
                "google-t5/t5-small",
                "--out",
                out / "a.jsonl",
            ),
        ),
        "`encode`, student, sentences": ((1, 150, 1500), encode(student)),
        "`encode`, export": ((1, 150, 1500), encode(export)),
        "The student in sentence-transformers": (
            (1, 150, 1500),
            lambda n: python(peer, student, sentences(n)),
        ),
        "`load(student).encode`": (
            (1, 150, 1500),
            lambda n: python(read + "clipglot.load(sys.argv[1]).encode(texts)", student, sentences(n)),
        ),
        "`search`, student, clips": (MILLION[:1], search(student)),
        "`search`, export, first run": (MILLION, search(export)),
        "`search`, export, index cached": (MILLION, search(export)),
        "`Searcher.search`, export, 1,500 queries, index cached": (
            MILLION,
            lambda n: python(
                read + "clipglot.Searcher(sys.argv[3], sys.argv[1]).search(texts)",
                export,
                sentences(1500),
                gallery(n),
            ),
        ),
        "`serve` until healthy, index cached": (
            MILLION,
            lambda n: python(SERVE, *command("serve", "--gallery", gallery(n), "--model", export)),
        ),
        "`export`": (
            (1,),
            lambda _: command("export", "--model", student, "--adapter", adapter, "--out", out),
        ),
        "`merge`": ((1,), lambda _: command("merge", "--model", student, "--adapter", adapter, "--out", out)),
        "`publish --dry-run`": ((1,), lambda _: command("publish", student, "team/student", "--dry-run")),
        "`sample_frames`, 720p clips": (
            (2, 26),
            lambda n: python(
                "for path in sys.argv[1:]: clipglot.sample_frames(path)",
                *clips(arguments, "720p", n).iterdir(),
            ),
        ),
        "`CLIP4Clip.encode_videos`, ViT-B/32, 720p clips": (
            (2, 26),
            lambda n: python(model, random_clip(arguments), *clips(arguments, "720p", n).iterdir()),
        ),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--only", default="", help="a pattern for the rows to run")
    options.add_argument("--sizes", type=int, default=3, help="how many of each row's sizes")
    arguments = options.parse_args()
    bulk, out = Bulk(arguments.work / "bulk"), arguments.work / "bulk/out"
    for name, (sizes, words) in jobs(arguments, bulk, out).items():
        cells, cache = [], bulk.folder / "cache" if "index cached" in name or "first run" in name else None
        if not re.search(arguments.only, name):
            continue
        if "first run" in name:
            shutil.rmtree(cache, ignore_errors=True)
        for size in sizes[: arguments.sizes]:
            shutil.rmtree(out, ignore_errors=True)
            seconds, peak = timed(words(size), cache)
            cells.append(
                f"{size:,}: " * (len(sizes) > 1)
                + f"{seconds:.{int(seconds < 20) + int(seconds < 1)}f} s, {peak:.2f} GB"
            )
        print(f"\n| {name} | {' | '.join([*cells, '', ''][:3])} |", flush=True)


if __name__ == "__main__":
    main()
