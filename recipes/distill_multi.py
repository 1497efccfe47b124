"""Distill one query encoder for many languages, English included.

    accelerate launch recipes/distill_multi.py --teacher MODEL --pairs zh.csv europe.csv --out student

With no inputs it runs on the built-in sample.
"""

from clipglot.distill.options import MultiOptions
from clipglot.recipes.distilling import distill
from clipglot.recipes.launch import launch

if __name__ == "__main__":
    launch(distill, MultiOptions, __doc__)
