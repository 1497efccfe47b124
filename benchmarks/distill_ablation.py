"""What each technique adds to R@1: one epoch on 12,000 pairs, each row on top of those before it."""

import subprocess

from setting import STUDENT, TEACHER, parser, r1, recipe, some_pairs

import clipglot


def main():
    arguments = parser(__doc__).parse_args()
    train, flickr = arguments.data / "train", arguments.data / "flickr"
    flags = ["--teacher", TEACHER, "--student", STUDENT, "--pairs", some_pairs(arguments, 12000)]
    steps = {  # a later flag overrides an earlier one
        "closed-form projection": ["--epochs", 0, "--centring", 0, "--whitening", 0, "--ranking-weight", 0],
        "regression": ["--epochs", 1],
        "ranking of captions": ["--ranking-weight", 0.2],
        "centring": ["--centring", 0.5],
        "whitening": ["--whitening", 120],
        "training gallery and native captions": [
            *(
                "--train-gallery",
                train / "flickr_gallery.npz",
                "--captions",
                *sorted(train.glob("*_native.jsonl")),
            )
        ],
        "six frozen layers": ["--frozen-layers", 6],
    }
    for number, (name, added) in enumerate(steps.items()):
        flags, out = flags + added, arguments.work / f"ablation-{number}"
        subprocess.run(list(map(str, recipe("distill_zh", *flags, "--out", out))), check=True)
        model = clipglot.load(out)
        found = {
            kind: r1(model, flickr / "gallery.npz", flickr / f"queries_{kind}.jsonl")
            for kind in ("machine", "native")
        }
        training = model.record.facts["training"]
        print(
            f"+ {name}: {found}, {training['examples'] / max(training['seconds'], 1):.0f} a second",
            flush=True,
        )


if __name__ == "__main__":
    main()
