"""How every recipe starts."""

from collections.abc import Callable
from typing import TypeVar

from clipglot.core.clock import command_start
from clipglot.core.console import run_command
from clipglot.core.options import parse_options

T = TypeVar("T")
_INPUTS = "teacher model update lexicon pairs captions videos frame_vectors train_gallery gallery"


def launch(recipe: Callable[[T, float], int], declared: type[T], description: str | None) -> None:
    """With the options of the command line. If those name no input, the built-in sample supplies them."""

    def command() -> int:
        options = parse_options(declared, description)
        if not any(getattr(options, name, None) for name in _INPUTS.split()):
            from clipglot.recipes.sample.stages import Sample

            options = parse_options(declared, description, defaults=Sample().options(declared))
        return recipe(options, command_start())

    run_command(command)
