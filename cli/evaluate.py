"""Measure R@K for each model and language against a frozen gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.console import log
from clipglot.core.errors import InputError
from clipglot.core.options import ENCODING_HELP, TOKENIZER_HELP, Options, option
from clipglot.search.options import BANK_HELP


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    gallery: Path = option(..., "gallery folder, or .npz with ids and vectors")
    queries: Sequence[str] = option(..., "tables with an id and one column for each language")
    model: Sequence[str] = option((), "encoders to compare: Hub names or folders")
    adapter: Sequence[str] = option(
        (), "slang adapters; a model is shown without, and with those that fit it"
    )
    teacher: str | None = option(None, "the English model (default: the one that the gallery records)")
    out: Path | None = option(None, "folder for report.html, .json, .csv and .md")
    own_gallery: Sequence[Path] = option(
        (), "galleries of the same videos by other models, which then take part"
    )
    bank: str | None = option(None, BANK_HELP)
    baseline: Path | None = option(None, "an earlier report.json; the status is 1 if a model is now worse")
    tolerance: float = option(0.5, "points of recall that a model may lose against --baseline", low=0)
    tokenizer: str | None = option(None, TOKENIZER_HELP)
    encoding: str | None = option(None, ENCODING_HELP)


def run(arguments: Arguments) -> int:
    from clipglot.core.gallery import choose_teacher, open_gallery
    from clipglot.eval.baseline import read_baseline, regressions
    from clipglot.eval.queries import read_queries
    from clipglot.eval.report import check_report_folder, print_report, write_report

    if arguments.out:
        check_report_folder(arguments.out)
    baseline = read_baseline(arguments.baseline) if arguments.baseline else None
    gallery, others = open_gallery(arguments.gallery), [open_gallery(name) for name in arguments.own_gallery]
    if unknown := [other.name for other in others if not other.teacher]:
        raise InputError(f"{unknown[0]} does not record its model. Make it with embed or import-vectors.")
    files = read_queries(arguments.queries, gallery, arguments.encoding)
    teacher = choose_teacher(arguments.teacher, gallery)
    if not arguments.model and not (teacher and any("en" in queries.file.languages for queries in files)):
        raise InputError("There is nothing to measure. Give --model, or --teacher and English queries.")

    import clipglot
    from clipglot.deploy.loading import beside_adapted
    from clipglot.eval.comparison import Comparison
    from clipglot.search.models import choose_bank
    from clipglot.video.teacher import load_text_encoder

    students = [clipglot.load(name, tokenizer=arguments.tokenizer) for name in arguments.model]
    models = beside_adapted(students, arguments.adapter)
    apart = [(clipglot.load(str(other.teacher)), other) for other in others]
    comparison = Comparison(
        gallery, files, load_text_encoder(teacher, arguments.tokenizer) if teacher else None
    )
    report = comparison.report(models, apart, choose_bank(arguments.bank, models))
    print_report(report)
    faults = regressions(report, baseline, arguments.tolerance) if baseline else []
    for fault in faults:
        log.error("Worse than the baseline: %s", fault)
    # A worse report must not become the baseline that the next run is held to.
    replaces_baseline = (
        arguments.baseline
        and arguments.out
        and arguments.baseline.resolve().is_relative_to(arguments.out.resolve())
    )
    if arguments.out and not (faults and replaces_baseline):
        write_report(report, arguments.out, gallery)
    return int(bool(faults))
