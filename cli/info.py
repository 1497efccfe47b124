"""Describe a student, adapter, teacher or gallery as JSON. With no name, describe this machine."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clipglot.core.options import TOKENIZER_HELP, Options, option


@dataclass(frozen=True, kw_only=True)
class Arguments(Options):
    names: Sequence[str] = option((), "folders, files or Hub names", positional=True)
    tokenizer: str | None = option(None, TOKENIZER_HELP)


def _machine() -> dict[str, Any]:
    from importlib.metadata import version

    from clipglot.core.hardware import choose_precision, default_device
    from clipglot.core.storage import cache_folder

    device = default_device()
    versions = {name: version(name) for name in ("clipglot", "torch", "transformers", "accelerate")}
    return versions | {
        "device": device.type,
        "precision": choose_precision(device),
        "cache": str(cache_folder()),
    }


def _describe(name: str, tokenizer: str | None) -> dict[str, Any]:
    from clipglot.core.gallery import open_gallery
    from clipglot.core.hub import model_folder
    from clipglot.core.storage import read_manifest

    manifest = read_manifest(Path(name))
    if manifest.get("kind") == "gallery" or name.lower().endswith(".npz"):
        gallery = open_gallery(name)
        count, width = gallery.vectors.shape
        space = "verified" if gallery.space else "unverified"
        return {"kind": "gallery", "items": count, "width": width, "space": space} | gallery.facts
    if not Path(name).is_file() and (manifest := read_manifest(model_folder(name, weights=False))):
        return manifest
    from clipglot.video.teacher import load_text_encoder

    encoder = load_text_encoder(name, tokenizer, "cpu")
    shape = {"architecture": encoder.transformer.config.model_type, "width": encoder.width}
    size = {
        "max_length": encoder.max_length,
        "parameters": sum(weight.numel() for weight in encoder.parameters()),
    }
    return {"kind": "text encoder"} | shape | size


def run(arguments: Arguments) -> None:
    for facts in [{"name": name} | _describe(name, arguments.tokenizer) for name in arguments.names] or [
        _machine()
    ]:
        print(json.dumps(facts, indent=2, ensure_ascii=False))
