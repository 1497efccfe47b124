"""Train the Chinese student for 20 minutes and for two epochs, and compare it with the teacher and its peer."""

import numpy as np
from setting import TEACHER, full_inputs, parser, recipe, rows, timed


def other_domains(data, teacher, models):
    from clipglot.core.ranks import one_answer_each, ranks, recall
    from clipglot.core.vectors import unit

    def r1(queries, candidates):
        return round(recall(ranks(queries, candidates, one_answer_each(np.arange(len(queries)))), 1), 1)

    def column(records, language):
        return [row[language] for row in records]

    xtd, vatex, described = (
        rows(data / f"{name}.jsonl") for name in ("xtd10/queries", "vatex/queries", "vatex/descriptions")
    )
    place = {row["id"]: number for number, row in enumerate(vatex)}
    proxy = np.zeros((len(vatex), teacher.width), np.float32)
    np.add.at(proxy, [place[row["id"]] for row in described], teacher.encode(column(described, "en")))
    english = teacher.encode(column(xtd, "en"))
    for name, model in models.items():
        chinese = model.encode(column(xtd, "zh"))
        figures = {
            "xtd10 zh to the teacher's English": r1(chinese, english),
            "xtd10 zh to its own English": r1(chinese, model.encode(column(xtd, "en"))),
            "VATEX zh to a caption proxy": r1(model.encode(column(vatex, "zh")), unit(proxy)),
        }
        print(name, figures)


def main():
    arguments = parser(__doc__).parse_args()
    data, out, longer = arguments.data, arguments.work / "student", arguments.work / "student-2-epochs"
    for folder, length in ((out, ["--minutes", 20]), (longer, ["--epochs", 2])):
        if not (folder / "clipglot.json").exists():
            seconds, peak = timed(recipe("distill_zh", *full_inputs(data), *length, "--out", folder))
            print(f"The command took {seconds:.0f} s, and {peak:.2f} GB with its launcher.", flush=True)

    import clipglot
    from clipglot.cli.main import main as command

    queries = [data / f"flickr/queries_{kind}.jsonl" for kind in ("translated", "machine", "native")]
    flags = ["--gallery", data / "flickr/gallery.npz", "--queries", *queries, "--teacher", TEACHER]
    command(
        ["eval", *map(str, [*flags, "--model", TEACHER, out, longer, "--out", arguments.work / "quality"])]
    )
    asked = rows(queries[1])
    for student in (out, longer):
        found = clipglot.Searcher(data / "flickr/gallery.npz", student).search(
            [row["zh"] for row in asked], k=1
        )
        right = [hits[0].id == row["id"] for hits, row in zip(found, asked, strict=True)]
        print(f"R@1 of {student.name} through Searcher: {100 * np.mean(right):.1f}", flush=True)
    teacher = clipglot.load(TEACHER)
    other_domains(
        data, teacher, {"published": teacher} | {one.name: clipglot.load(one) for one in (out, longer)}
    )


if __name__ == "__main__":
    main()
