"""clipglot beside the sentence-transformers trainer: sentences a second, whole commands, and R@1 over time."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from setting import STUDENT, TEACHER, every_third, parser, r1, recipe, rows, some_pairs, timed, write_rows

import clipglot
from clipglot.core.hardware import choose_precision, default_device
from clipglot.core.ranks import one_answer_each, ranks


def peer(pairs, out, *flags):
    script = Path(__file__).with_name("peer_distill.py")
    _, peak = timed([sys.executable, script, "--pairs", pairs, "--out", out, *flags])
    return json.loads((out / "times.json").read_text()) | {"peak": peak}


def trial(pairs, out, *flags):
    """One epoch. A stopped benchmark keeps its trials."""
    done = out / "times.json"
    return json.loads(done.read_text()) if done.exists() else peer(pairs, out, "--epochs", 1, *flags)


def tune_peer(arguments, work):
    """The fastest attention and precision, and the learning rates that best match held-out pairs."""
    held = set(np.load(arguments.data / "train/flickr_gallery.npz")["ids"].tolist())
    judges = [row for row in rows(arguments.data / "train/flickr_zh.jsonl") if row["id"] in held][::8]
    targets = clipglot.load(TEACHER).encode([row["en"] for row in judges])
    tuning = [row for row in rows(some_pairs(arguments, arguments.pairs // 3)) if row["id"] not in held]
    pairs, few = write_rows(work / "tuning.jsonl", tuning), write_rows(work / "few.jsonl", tuning[:256])
    native = choose_precision(default_device())
    choices = dict.fromkeys([("sdpa", native), ("eager", native), ("eager", "bf16")])
    flags = {choice: ["--attention", choice[0], "--precision", choice[1]] for choice in choices}
    rates = {choice: trial(few, work / "-".join(choice), *flags[choice])["rate"] for choice in choices}
    fastest, scores = flags[max(rates, key=rates.get)], {}
    # The new projection needs a far higher rate than the transformer can bear.
    for blocks, projection in ((1e-4, 3e-3), (1e-4, 2e-2)):
        pace = ("--learning-rate", blocks, "--projection-rate", projection)
        (model,) = trial(pairs, work / f"{blocks}-{projection}", *fastest, *pace)["snapshots"]
        vectors = clipglot.load(model).encode([row["zh"] for row in judges])
        scores[pace] = float(np.mean(1 / ranks(vectors, targets, one_answer_each(np.arange(len(judges))))))
    print("Peer's sentences a second:", rates, "and validation MRR:", scores, flush=True)
    return *fastest, *max(scores, key=scores.get)


def plot(curves, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(6, 3.4), layout="constrained")
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
    axes.set(xlabel="seconds since the command began", ylabel="Chinese R@1, stand-in teacher", xlim=0, ylim=0)
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main():
    options = parser(__doc__)
    options.add_argument("--pairs", type=int, default=12000, help="how many training pairs to use")
    arguments = options.parse_args()
    work, pairs = arguments.work / "distill-speed", some_pairs(arguments, arguments.pairs)

    def score(model):
        return r1(
            clipglot.load(model),
            arguments.data / "flickr/gallery.npz",
            every_third(arguments, "machine"),
        )

    theirs, ours = peer(pairs, work / "peer", "--snapshots", 4, *tune_peer(arguments, work)), []
    for epochs in (0, 2):
        shutil.rmtree(out := work / f"epochs-{epochs}", ignore_errors=True)
        flags = [
            "--teacher",
            TEACHER,
            "--student",
            STUDENT,
            "--pairs",
            pairs,
            "--epochs",
            epochs,
            "--out",
            out,
        ]
        seconds, peak = timed(recipe("distill_zh", *flags))
        ours.append((seconds, score(out)))
    training = json.loads((out / "clipglot.json").read_text())["training"]
    rate, whole = training["examples"] / training["seconds"], max(theirs["snapshots"].values())
    print(f"Sentences a second: {rate:.0f} against {theirs['rate']:.0f}, {rate / theirs['rate']:.2f} times")
    print(f"Two-epoch command: {seconds:.0f} s against {whole:.0f} s, {whole / seconds:.2f} times")
    print(f"Peak memory: {peak:.2f} GB against {theirs['peak']:.2f} GB")
    curves = {
        "clipglot, --epochs 0 and 2": ours,
        "sentence-transformers, one two-epoch run": [
            (at, score(model)) for model, at in theirs["snapshots"].items()
        ],
    }
    print(curves)
    plot(curves, arguments.work / "distill-curve.png")


if __name__ == "__main__":
    main()
