"""Teach a student new slang with a small LoRA adapter.

    accelerate launch recipes/lora_update.py --model student --lexicon slang.csv --pairs pairs.jsonl --out adapter

With no inputs it runs on the built-in sample.
"""

from clipglot.adapters.options import AdapterOptions
from clipglot.recipes.launch import launch


def lora_update(options: AdapterOptions, started: float | None = None) -> int:
    from clipglot.adapters.update import AdapterTraining
    from clipglot.core.run import Run
    from clipglot.deploy.loading import with_adapters
    from clipglot.eval.slang import deliver, slang_report
    from clipglot.recipes.final_report import FinalReport

    run = Run(options, started)
    test = FinalReport(options.gallery, options.queries, options.encoding)
    job = AdapterTraining(options, run, test.gallery)
    for queries in test.files:
        queries.file.require_language(job.usage.language)
    run.produce(job.workspace, job.train, job.save)
    if run.is_main:
        deliver(slang_report(with_adapters(job.student, [run.out]), test.files), run.out)
    return run.status()


if __name__ == "__main__":
    launch(lora_update, AdapterOptions, __doc__)
