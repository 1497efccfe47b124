"""One student for five languages, beside the teacher and the published model."""

import numpy as np
from setting import STUDENT, TEACHER, every_third, parser, recipe, rows, timed

import clipglot
from clipglot.cli.main import main as command
from clipglot.core.ranks import one_answer_each, ranks, recall
from clipglot.core.storage import cache_folder

UNTRAINED = ("es", "it", "ko", "pl", "ru", "tr")


def main():
    options = parser(__doc__)
    options.add_argument("--minutes", type=float, default=40)
    arguments = options.parse_args()
    data, out, train = arguments.data, arguments.work / "student-multi", arguments.data / "train"
    if not (out / "clipglot.json").exists():
        flags = ["--teacher", TEACHER, "--student", STUDENT, "--train-gallery", train / "flickr_gallery.npz"]
        flags += ["--pairs", *(train / f"{name}.jsonl" for name in ("flickr_zh", "vatex_zh", "multi30k"))]
        seconds, peak = timed(
            recipe("distill_multi", *flags, "--minutes", arguments.minutes, "--out", out), cache_folder()
        )
        print(f"The command took {seconds:.0f} s, and {peak:.2f} GB with its launcher.", flush=True)
    queries = [data / "flickr/queries_multi.jsonl", every_third(arguments, "machine")]
    flags = ["--gallery", data / "flickr/gallery.npz", "--queries", *queries, "--teacher", TEACHER]
    command(["eval", *map(str, [*flags, "--model", out, TEACHER, "--out", arguments.work / "multilingual"])])
    xtd, teacher = rows(data / "xtd10/queries.jsonl"), clipglot.load(TEACHER)
    english, own = teacher.encode([row["en"] for row in xtd]), one_answer_each(np.arange(len(xtd)))
    for name, model in {"student": clipglot.load(out), "published": teacher}.items():
        found = {
            tag: recall(ranks(model.encode([row[tag] for row in xtd]), english, own), 1) for tag in UNTRAINED
        }
        print(
            f"xtd10 to the teacher's English, {name}: {found}, mean {np.mean(list(found.values())):.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
