"""Distill a Chinese query encoder for the frozen video vectors of an English model.

    accelerate launch recipes/distill_zh.py --teacher MODEL --pairs pairs.jsonl --out student

With no inputs it runs on the built-in sample.
"""

from clipglot.core.clock import command_start
from clipglot.core.console import run_command
from clipglot.core.languages import is_chinese
from clipglot.core.options import parse_options
from clipglot.distill.options import DistillOptions


def distill(options: DistillOptions, started: float | None = None) -> int:
    from clipglot.core.run import Run
    from clipglot.distill.distillation import Distillation
    from clipglot.recipes.final_report import FinalReport

    run = Run(options, started)
    report = FinalReport(options.gallery, options.queries, options.encoding)
    job = Distillation(options, run, is_chinese, "Chinese", report.gallery)
    report.compare_with(job.teacher)
    run.produce(job.workspace, lambda: job.train(report.prepare(job.student, run)), job.save)
    report.finish(job.student, run)
    return run.status()


def main() -> int:
    options = parse_options(DistillOptions, __doc__)
    if not (options.teacher or options.pairs or options.captions or options.train_gallery or options.gallery):
        from clipglot.recipes.sample.stages import Sample

        options = parse_options(DistillOptions, __doc__, defaults=Sample().student_options())
    return distill(options, command_start())


if __name__ == "__main__":
    run_command(main)
