"""Distill a Chinese query encoder for the frozen video vectors of an English model.

    accelerate launch recipes/distill_zh.py --teacher MODEL --pairs pairs.jsonl --out student

With no inputs it runs on the built-in sample.
"""

from clipglot.distill.options import DistillOptions
from clipglot.recipes.distilling import distill
from clipglot.recipes.launch import launch

if __name__ == "__main__":
    launch(distill, DistillOptions, __doc__)
