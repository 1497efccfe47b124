"""Distill a Chinese query encoder for the frozen video vectors of an English model.

    accelerate launch recipes/distill_zh.py --teacher MODEL --pairs pairs.jsonl --out student

With no inputs it runs on the built-in sample.
"""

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
    if not run.finished_before(job.workspace):
        with run.working_in(job.workspace):
            job.train(seconds_needed_after=report.prepare(job.student, run))
            if run.is_main:
                with job.workspace.staging() as folder:
                    job.save(folder)
    return report.finish(job.student, run)


def main() -> int:
    from clipglot.core.clock import command_start

    return distill(parse_options(DistillOptions, __doc__), command_start())


if __name__ == "__main__":
    run_command(main)
