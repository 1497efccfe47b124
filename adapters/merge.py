"""Adapters folded into their student, for programs that cannot load an adapter."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import normalizers

from clipglot.adapters.stored import read_adapters, require_fit, shared_terms
from clipglot.core.errors import InputError
from clipglot.core.models.load import load_encoder
from clipglot.core.models.modules import write_modules
from clipglot.core.models.parts import normalise_first
from clipglot.core.workspace import Workspace


@torch.no_grad()
def merge(model: str, names: Sequence[str], out: Path) -> None:
    """The result has no gate, so every query's vector moves a little."""
    student, adapters = load_encoder(model), read_adapters(names)
    if not student.record:
        raise InputError(f"{model} is no clipglot student. Merge into it with PEFT's merge_and_unload.")
    identity = student.weights_hash
    for adapter in adapters:
        require_fit(adapter, model, identity)
    for first, second in itertools.combinations(adapters, 2):
        if shared := shared_terms(first, second):
            raise InputError(
                f"{first.name} and {second.name} both define {shared[0][0].name!r}. Remove it from one."
            )
    workspace = Workspace(
        out, {"model": identity, "adapters": [adapter.facts["run"] for adapter in adapters]}
    )
    workspace.check()
    if workspace.finished:
        return
    for adapter in adapters:
        for name, (down, up) in adapter.matrices.items():
            student.transformer.get_submodule(name).weight += torch.from_numpy(up @ down)
        for character, letters in adapter.spellings.items():
            normalise_first(student.tokenizer, normalizers.Replace(character, letters))
    terms = [*student.record.facts.get("merged_terms", ()), *(t.name for a in adapters for t in a.terms)]
    facts = student.record.facts | {"run": workspace.run, "merged_terms": terms}
    with workspace.held(), workspace.staging() as folder:
        write_modules(student, folder)
        dataclasses.replace(student.record, facts=facts).write(folder)
