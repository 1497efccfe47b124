"""The steps of both distillation recipes. They differ only in their options."""

from clipglot.core.options import parse_options
from clipglot.distill.options import DistillOptions


def options_or_sample(declared: type[DistillOptions], description: str | None) -> DistillOptions:
    options = parse_options(declared, description)
    if options.teacher or options.pairs or options.captions or options.train_gallery or options.gallery:
        return options
    from clipglot.recipes.sample.stages import Sample

    return parse_options(declared, description, defaults=Sample().student_options(declared))


def distill(options: DistillOptions, started: float | None = None) -> int:
    from clipglot.core.run import Run
    from clipglot.distill.distillation import Distillation
    from clipglot.recipes.final_report import FinalReport

    run = Run(options, started)
    report = FinalReport(options.gallery, options.queries, options.encoding)
    job = Distillation(options, run, report.gallery)
    report.compare_with(job.teacher)
    run.produce(job.workspace, lambda: job.train(report.prepare(job.student, run)), job.save)
    report.finish(job.student, run)
    return run.status()
