"""Options are declared once, as dataclass fields, and come from flags, YAML or Python alike."""

import argparse
import dataclasses
import math
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from clipglot.core.errors import InputError, reading, some

T = TypeVar("T")
ENCODING_HELP = "text encoding of the tables, if it is detected wrongly"
THREADS_HELP = "CPU threads for each process (default: its share of the cores)"
Precision = Literal["auto", "fp32", "bf16", "fp16"]
ADAPTER_HELP = "slang adapters: Hub names or folders"
TOKENIZER_HELP = "tokenizer for a checkpoint file that has none: a Hub name or folder"


def option(
    default: Any, help: str, *, low: float = -math.inf, high: float = math.inf, positional: bool = False
) -> Any:
    """A field with its help and its allowed range. A default of `...` makes it required."""
    metadata = {"help": help, "range": (low, high), "positional": positional}
    if default is ...:
        return dataclasses.field(metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, (low, high) = getattr(self, field.name), field.metadata["range"]
            for number in value if isinstance(value, list | tuple) else [value]:
                if isinstance(number, int | float) and not (low <= number <= high and math.isfinite(number)):
                    bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
                    raise InputError(f"{flag(field.name)} must be {bounds}, not {number}.")


def add_options(parser: argparse.ArgumentParser, declared: type) -> None:
    hints = get_type_hints(declared)
    for field in dataclasses.fields(declared):
        hint, text = hints[field.name], field.metadata["help"]
        if get_origin(hint) in (Union, types.UnionType):
            hint = get_args(hint)[0]
        required = field.default is dataclasses.MISSING
        if not required and field.default not in (None, ()) and field.default is not False:
            text += f" (default: {field.default})"
        settings: dict[str, Any] = {"help": text.replace("%", "%%"), "default": argparse.SUPPRESS}
        if get_origin(hint) is Sequence:
            hint = get_args(hint)[0]
            settings |= {"nargs": "+", "action": "extend"}
        if hint is bool:
            settings["action"] = argparse.BooleanOptionalAction
        elif get_origin(hint) is Literal:
            settings["choices"] = get_args(hint)
        else:
            settings["type"] = hint
        if not field.metadata["positional"]:
            parser.add_argument(flag(field.name), required=required, **settings)
        elif required:
            parser.add_argument(field.name, **settings)
        else:
            settings |= {"nargs": "*", "action": "store"}
            parser.add_argument(field.name, **settings)


def parse_options(
    declared: type[T],
    description: str | None,
    argv: Sequence[str] | None = None,
    defaults: Mapping[str, Any] = {},
) -> T:
    """Read flags, over the YAML file that `--config` names, over the defaults."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--config", type=Path, help="YAML file of these options; flags override it")
    add_options(parser, declared)
    flags = vars(parser.parse_args(argv))
    config = flags.pop("config")
    stored = vars(parser.parse_args(_config_flags(config, declared))) if config else {}
    stored.pop("config", None)
    return declared(**{**defaults, **stored, **flags})


def _config_flags(path: Path, declared: type) -> list[str]:
    """Spell a YAML file as flags, so that one parser checks both."""
    import yaml

    with reading(path):
        # BaseLoader keeps every value as text: the language `no` is not false.
        loaded = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    if not isinstance(loaded, dict):
        raise InputError(f"{path} must map option names to values.")
    config = {name.replace("-", "_"): value for name, value in loaded.items()}
    hints = get_type_hints(declared)
    if unknown := config.keys() - hints.keys():
        raise InputError(f"{path}: unknown option {some(sorted(unknown))}. See --help.")
    flags = []
    for name, value in config.items():
        if value in ("", "null", "~"):
            continue
        if hints[name] is bool and str(value).lower() in ("true", "false"):
            flags.append(flag(name if value.lower() == "true" else f"no_{name}"))
        else:
            flags += [f"{flag(name)}={part}" for part in (value if isinstance(value, list) else [value])]
    return flags
