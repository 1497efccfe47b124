"""Run everything on a small synthetic sample: videos, teacher, gallery, Chinese student and report."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import Options, option

_YOUR_OWN = """
For your own data:

    clipglot embed VIDEOS --teacher YOUR_CLIP4CLIP --out gallery
    accelerate launch -m clipglot.recipes.distill_zh --pairs pairs.csv \\
        --gallery gallery --queries queries.csv --out student"""


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    out: Path = option(Path("runs/sample"), "folder for all that the demo makes")


def run(arguments: Arguments) -> None:
    from clipglot.recipes.sample.stages import Sample

    student = Sample(arguments.out).student()
    print("\nThe videos and captions are synthetic. The table is for combinations that training never saw.")
    print(f"Try: clipglot encode --model {shlex.quote(str(student))} 红色的圆环向左移动")
    print(_YOUR_OWN)
