"""What each technique adds to R@1: one epoch on 2,000 pairs, each row on top of those before it."""

from setting import STUDENT, TEACHER, every_third, parser, r1, some_pairs

import clipglot
from clipglot.core.options import parse_options
from clipglot.distill.options import DistillOptions
from clipglot.recipes.distilling import distill


def main():
    arguments = parser(__doc__).parse_args()
    train, flickr = arguments.data / "train", arguments.data / "flickr"
    flags = ["--teacher", TEACHER, "--student", STUDENT, "--pairs", some_pairs(arguments, 2000)]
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
    }
    for number, (name, added) in enumerate(steps.items()):
        flags, out = flags + added, arguments.work / f"ablation-{number}"
        distill(parse_options(DistillOptions, "", list(map(str, [*flags, "--out", out]))))
        model = clipglot.load(out)
        found = {
            kind: r1(model, flickr / "gallery.npz", every_third(arguments, kind))
            for kind in ("machine", "native")
        }
        print(f"+ {name}: {found}", flush=True)


if __name__ == "__main__":
    main()
