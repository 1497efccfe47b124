"""Distill one query encoder for many languages, English included.

    accelerate launch recipes/distill_multi.py --teacher MODEL --pairs zh.csv europe.csv --out student

With no inputs it runs on the built-in sample.
"""

from clipglot.core.clock import command_start
from clipglot.core.console import run_command
from clipglot.distill.options import MultiOptions
from clipglot.recipes.distilling import distill, options_or_sample


def main() -> int:
    return distill(options_or_sample(MultiOptions, __doc__), command_start())


if __name__ == "__main__":
    run_command(main)
