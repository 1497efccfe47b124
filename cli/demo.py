"""Run everything on a small synthetic sample: videos, teacher, gallery, student, slang and reports."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from clipglot.cli import search
from clipglot.core.options import Options, option

_QUERY = "红色的甜甜圈变大"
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

    adapter = Sample(arguments.out).adapter()
    print("\nThe videos and captions are synthetic. The tables are for combinations that training never saw.")
    gallery, student = arguments.out / "test-gallery", str(arguments.out / "student")
    print(f"\nThe best clips for {_QUERY} (a red doughnut grows):")
    search.run(search.Arguments(query=[_QUERY], k=3, gallery=gallery, model=student, adapter=[str(adapter)]))
    print(
        "Try:",
        shlex.join(
            ["clipglot", "serve", "--gallery", str(gallery), "--model", student, "--adapter", str(adapter)]
        ),
    )
    print(_YOUR_OWN)
