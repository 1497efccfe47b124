"""Exports beside the published model: size, time for one query, and Chinese R@1."""

import time
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer
from setting import TEACHER, full_inputs, parser, r1, recipe, rows, timed

import clipglot
from clipglot.core.storage import cache_folder
from clipglot.deploy.export import export


def milliseconds(encoders, texts):
    """The median for each. They take turns, so that all meet the same machine."""
    times = {name: [] for name in encoders}
    for part in np.array_split(texts, 4):
        for name, encode in encoders.items():
            time.sleep(0.3)  # the last one's threads stop spinning
            for text in part.tolist():
                began = time.perf_counter()
                encode([text])
                times[name].append(time.perf_counter() - began)
    return {name: round(1000 * float(np.median(taken)), 2) for name, taken in times.items()}


def main():
    options = parser(__doc__)
    options.add_argument("--minutes", type=float, default=10, help="for the compact student")
    options.add_argument("--student", default="student", help="the full student's folder under --work")
    arguments = options.parse_args()
    work, flickr = arguments.work, arguments.data / "flickr"
    if not (work / "compact/clipglot.json").exists():
        flags = [
            *full_inputs(arguments.data),
            "--layers",
            4,
            "--vocabulary",
            24000,
            "--minutes",
            arguments.minutes,
        ]
        timed(recipe("distill_zh", *flags, "--out", work / "compact"), cache_folder())
    sources = {"student": work / arguments.student, "compact": work / "compact", "published": TEACHER}
    for name, model in sources.items():
        export(str(model), [], work / f"{name}-onnx")
    exports = {f"{name}, int8 ONNX": clipglot.load(work / f"{name}-onnx") for name in sources}
    encoders = {name: model.encode for name, model in exports.items()}
    encoders["published, sentence-transformers"] = SentenceTransformer(TEACHER, device="cpu").encode
    queries = flickr / "queries_machine.jsonl"
    print(
        "Milliseconds a query:",
        milliseconds(encoders, [row["zh"] for row in rows(queries)[::25]]),
        flush=True,
    )
    for name, model in (exports | {"student, PyTorch": clipglot.load(sources["student"])}).items():
        size = sum(path.stat().st_size for path in Path(model.name).rglob("*")) / 1e6
        print(f"{name}: {size:.0f} MB, R@1 {r1(model, flickr / 'gallery.npz', queries)}", flush=True)


if __name__ == "__main__":
    main()
