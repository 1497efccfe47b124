"""An adapter on disk: a PEFT folder, its lexicon, and the identity of its student."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from clipglot.adapters.matching import Matcher, normal
from clipglot.adapters.term import Term
from clipglot.core.errors import InputError, reading
from clipglot.core.hub import model_folder
from clipglot.core.storage import read_json, read_manifest, write_json, write_manifest

CONFIG_FILE, WEIGHTS_FILE, LEXICON_FILE = "adapter_config.json", "adapter_model.safetensors", "lexicon.json"
_PREFIX = "base_model.model."
Matrices = dict[str, tuple[np.ndarray, np.ndarray]]  # for each layer, A (rank, in) and B (out, rank)


@dataclass(frozen=True, eq=False)
class Adapter:
    name: str
    terms: list[Term]
    matrices: Matrices  # a layer's output gains x A' B'
    config: dict[str, Any]  # PEFT's
    facts: dict[str, Any]

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.terms)

    @property
    def spellings(self) -> dict[str, str]:
        return self.facts["spellings"]

    @property
    def base_model(self) -> str:
        return self.facts["base_model"]

    def write(self, folder: Path) -> None:
        weights = {
            f"{_PREFIX}{layer}.lora_{side}.weight": np.ascontiguousarray(matrix)
            for layer, pair in self.matrices.items()
            for side, matrix in zip("AB", pair, strict=True)
        }
        safetensors.numpy.save_file(weights, folder / WEIGHTS_FILE, {"format": "pt"})
        repo, _, revision = (
            (self.base_model, "", "")
            if Path(self.base_model).is_absolute()
            else self.base_model.partition("@")
        )
        write_json(
            folder / CONFIG_FILE,
            self.config | {"base_model_name_or_path": repo, "revision": revision or None},
        )
        write_json(folder / LEXICON_FILE, [dataclasses.asdict(term) for term in self.terms])
        write_manifest(folder, "adapter", self.facts)


def read_adapter(name: str | Path) -> Adapter:
    """By folder, or by Hub name with an optional @revision."""
    folder = model_folder(name)
    if not (facts := read_manifest(folder, "adapter")):
        raise InputError(f"{name} is no clipglot adapter. Make one with recipes/lora_update.py.")
    with reading(f"the adapter {name}"):
        config, weights = read_json(folder / CONFIG_FILE), safetensors.numpy.load_file(folder / WEIGHTS_FILE)
        matrices = {
            layer: (weights[f"{_PREFIX}{layer}.lora_A.weight"], weights[f"{_PREFIX}{layer}.lora_B.weight"])
            for layer in config["target_modules"]
        }
        return Adapter(
            str(name), [Term(**row) for row in read_json(folder / LEXICON_FILE)], matrices, config, facts
        )


def read_adapters(names: str | Path | Sequence[str | Path]) -> list[Adapter]:
    return [read_adapter(name) for name in dict.fromkeys([names] if isinstance(names, str | Path) else names)]


def require_fit(adapter: Adapter, student: str, identity: str) -> None:
    if adapter.facts["student"] != identity:
        raise InputError(
            f"The adapter {adapter.name} is for the student {adapter.base_model}, and {student} has other weights. "
            "Train it for this one: lora_update.py --update ADAPTER --model STUDENT."
        )


def require_agreement(adapters: Sequence[Adapter]) -> None:
    for number, adapter in enumerate(adapters):
        for other in adapters[:number]:
            for term, twin in shared_terms(adapter, other):
                if not term.agrees_with(twin):
                    raise InputError(
                        f"The adapters {other.name} and {adapter.name} define {term.name!r} differently "
                        f"({twin.wording!r} and {term.wording!r}). Remove it from one."
                    )


def shared_terms(adapter: Adapter, other: Adapter) -> list[tuple[Term, Term]]:
    theirs = {normal(form).casefold(): term for term in other.terms for form in term.forms}
    return [
        (t, twin) for t in adapter.terms for form in t.forms if (twin := theirs.get(normal(form).casefold()))
    ]
