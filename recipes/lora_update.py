"""Teach a student new slang with a small LoRA adapter.

    accelerate launch recipes/lora_update.py --model student --lexicon slang.csv --pairs pairs.jsonl --out adapter

With no inputs it runs on the built-in sample.
"""

from clipglot.adapters.options import AdapterOptions
from clipglot.core.clock import command_start
from clipglot.core.console import run_command
from clipglot.core.options import parse_options


def lora_update(options: AdapterOptions, started: float | None = None) -> int:
    from clipglot.adapters.update import AdapterTraining
    from clipglot.core.run import Run
    from clipglot.deploy.loading import with_adapters
    from clipglot.eval.slang import deliver, plain_wording, slang_report
    from clipglot.recipes.final_report import FinalReport

    run = Run(options, started)
    test = FinalReport(options.gallery, options.queries, options.encoding)
    files = [(queries, plain_wording(queries, options.encoding)) for queries in test.files]
    job = AdapterTraining(options, run, test.gallery)
    for queries in test.files:
        queries.file.require_language(job.usage.language)
    run.produce(job.workspace, job.train, job.save)
    if run.is_main:
        deliver(slang_report(with_adapters(job.student, [run.out]), files), run.out)
    return run.status()


def main() -> int:
    options = parse_options(AdapterOptions, __doc__)
    if not (options.model or options.lexicon or options.pairs or options.update):
        from clipglot.recipes.sample.stages import Sample

        options = parse_options(AdapterOptions, __doc__, defaults=Sample().adapter_options())
    return lora_update(options, command_start())


if __name__ == "__main__":
    run_command(main)
