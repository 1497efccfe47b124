"""What it costs if 30% of the pairs are shuffled, with and without down-weighting."""

import random
import shutil

from setting import STUDENT, TEACHER, every_third, parser, r1, rows, some_pairs, write_rows

import clipglot
from clipglot.distill.options import MultiOptions
from clipglot.recipes.distilling import distill


def main():
    options = parser(__doc__)
    options.add_argument("--pairs", type=int, default=4000)
    options.add_argument("--runs", nargs="+", default=["clean", "shuffled", "shuffled-trusting"])
    arguments = options.parse_args()
    clean = some_pairs(arguments, arguments.pairs)
    noisy, generator = rows(clean), random.Random(0)
    chosen = generator.sample(noisy, int(0.3 * len(noisy)))
    for row, text in zip(chosen, generator.sample([row["zh"] for row in chosen], len(chosen)), strict=True):
        row["zh"] = text
    shuffled = write_rows(arguments.work / "shuffled.jsonl", noisy)
    for name in arguments.runs:
        shutil.rmtree(out := arguments.work / f"bad-pairs-{name}", ignore_errors=True)
        inputs = {
            "teacher": TEACHER,
            "student": STUDENT,
            "pairs": [str(clean if name == "clean" else shuffled)],
        }
        distill(MultiOptions(**inputs, epochs=1, down_weight="trusting" not in name, out=out))
        model = clipglot.load(out)
        found = r1(model, arguments.data / "flickr/gallery.npz", every_third(arguments, "machine"))
        suspects = model.record.facts["training"].get("suspect_pairs")
        print(f"{name}: R@1 {found}; {suspects} suspect pairs, of {len(noisy)}", flush=True)


if __name__ == "__main__":
    main()
