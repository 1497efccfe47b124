"""Write a student, with its adapters, as one int8 ONNX model that needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipglot.core.options import ADAPTER_HELP, Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    model: str = option(..., "Hub name or folder")
    adapter: Sequence[str] = option((), ADAPTER_HELP)
    out: Path = option(..., "new folder")
    int8: bool = option(True, "quantise the weights")


def run(arguments: Arguments) -> None:
    from clipglot.deploy.export import export

    export(arguments.model, arguments.adapter, arguments.out, int8=arguments.int8)
