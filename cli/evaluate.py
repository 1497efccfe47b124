"""Measure R@K for each model and language against a frozen gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.errors import InputError
from clipglot.core.options import ENCODING_HELP, TOKENIZER_HELP, Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    gallery: Path = option(..., "gallery folder, or .npz with ids and vectors")
    queries: Sequence[str] = option(..., "tables with an id and one column for each language")
    model: Sequence[str] = option((), "encoders to compare: Hub names or folders")
    adapter: Sequence[str] = option(
        (), "slang adapters; a model is shown without, and with those that fit it"
    )
    teacher: str | None = option(None, "the English model (default: the one that the gallery records)")
    out: Path | None = option(None, "folder for report.json and report.md")
    tokenizer: str | None = option(None, TOKENIZER_HELP)
    encoding: str | None = option(None, ENCODING_HELP)


def run(arguments: Arguments) -> None:
    from clipglot.core.gallery import choose_teacher, open_gallery
    from clipglot.eval.queries import Queries
    from clipglot.eval.report import check_report_folder, print_report, write_report

    if arguments.out:
        check_report_folder(arguments.out)
    gallery = open_gallery(arguments.gallery)
    files = [Queries.read(source, gallery, arguments.encoding) for source in dict.fromkeys(arguments.queries)]
    teacher = choose_teacher(arguments.teacher, gallery)
    if not arguments.model and not (teacher and any("en" in queries.file.languages for queries in files)):
        raise InputError("There is nothing to measure. Give --model, or --teacher and English queries.")

    from clipglot.adapters.lora import beside_adapted
    from clipglot.eval.comparison import Comparison
    from clipglot.video.teacher import load_text_encoder

    models = beside_adapted(
        [load_text_encoder(name, arguments.tokenizer) for name in arguments.model], arguments.adapter
    )
    comparison = Comparison(
        gallery, files, load_text_encoder(teacher, arguments.tokenizer) if teacher else None
    )
    report = comparison.report(models)
    if arguments.out:
        write_report(report, arguments.out)
    print_report(report)
