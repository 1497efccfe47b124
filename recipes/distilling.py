"""The steps of both distillation recipes. They differ only in their options."""

from clipglot.distill.options import DistillOptions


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
