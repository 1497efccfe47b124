"""Distill a Chinese query encoder for the frozen video vectors of an English model.

    accelerate launch recipes/distill_zh.py --teacher MODEL --pairs pairs.jsonl --out student

With no inputs it runs on the built-in sample.
"""

from clipglot.core.clock import command_start
from clipglot.core.console import run_command
from clipglot.distill.options import DistillOptions
from clipglot.recipes.distilling import distill, options_or_sample


def main() -> int:
    return distill(options_or_sample(DistillOptions, __doc__), command_start())


if __name__ == "__main__":
    run_command(main)
