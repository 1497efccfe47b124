"""Exports, and adapters on any kind of encoder."""

from collections.abc import Sequence
from pathlib import Path

from clipglot.adapters.adapted import AdaptedEncoder, Runner
from clipglot.adapters.stored import Adapter, read_adapters, require_fit
from clipglot.core.hub import model_folder
from clipglot.core.query_encoder import QueryEncoder
from clipglot.core.storage import digest, read_manifest
from clipglot.deploy.exported import ExportedEncoder


def open_export(model: str | Path, serving: bool = False) -> QueryEncoder | None:
    """With its own adapters. None if `model` is no export."""
    if not Path(model).is_dir() or (facts := read_manifest(model_folder(model))).get("kind") != "export":
        return None
    export = ExportedEncoder(str(model), Path(model), facts, serving)
    if not (adapters := export.own_adapters()):
        return export
    adapted = AdaptedEncoder(export, export, adapters)
    adapted.name = export.name
    return adapted


def _parts(encoder: QueryEncoder) -> tuple[QueryEncoder, Runner, tuple[Adapter, ...]]:
    if isinstance(encoder, AdaptedEncoder):
        return encoder.student, encoder.runner, encoder.adapters
    if isinstance(encoder, ExportedEncoder):
        return encoder, encoder, ()
    from clipglot.adapters.lora import LoraRunner
    from clipglot.core.encoder import TextEncoder

    assert isinstance(encoder, TextEncoder)
    return encoder, LoraRunner(encoder), ()


def with_adapters(encoder: QueryEncoder, names: Sequence[str | Path]) -> AdaptedEncoder:
    student, runner, own = _parts(encoder)
    return AdaptedEncoder(student, runner, [*own, *read_adapters(names)])


def beside_adapted(encoders: Sequence[QueryEncoder], names: Sequence[str | Path]) -> list[QueryEncoder]:
    """Each encoder, and after it the same with the adapters that fit it."""
    adapters, models = read_adapters(names), list[QueryEncoder]()
    unused = set(adapters)
    for encoder in encoders:
        models.append(encoder)
        student, runner, own = _parts(encoder)
        if fitting := [adapter for adapter in adapters if adapter.facts["student"] == runner.identity]:
            models.append(AdaptedEncoder(student, runner, [*own, *fitting]))
            unused -= set(fitting)
    for adapter in unused:
        require_fit(adapter, "each --model", "")
    return models


def identity_of(encoder: QueryEncoder) -> str:
    """Changes with the weights, their quantisation, or any adapter."""
    student, runner, adapters = _parts(encoder)
    made = student.facts["run"] if isinstance(student, ExportedEncoder) else None
    return digest([runner.identity, made, [adapter.facts["run"] for adapter in adapters]])
