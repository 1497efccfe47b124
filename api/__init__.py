"""Teach an English CLIP4Clip video search new languages without re-embedding a video."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clipglot.core.errors import InputError

if TYPE_CHECKING:
    from clipglot.core.query_encoder import QueryEncoder
    from clipglot.search.searcher import Searcher
    from clipglot.video.decode import sample_frames
    from clipglot.video.model import CLIP4Clip

__all__ = ["CLIP4Clip", "InputError", "Searcher", "load", "sample_frames"]
_HOMES = {
    "Searcher": "clipglot.search.searcher",
    "CLIP4Clip": "clipglot.video.model",
    "sample_frames": "clipglot.video.decode",
}


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, so it waits for the first name that needs it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'clipglot' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def load(
    model: str | Path,
    adapters: Sequence[str | Path] = (),
    *,
    tokenizer: str | None = None,
    device: str | None = None,
) -> "QueryEncoder":
    """A query encoder by Hub name or folder. Its `encode(texts)` gives unit-length float32 vectors, (N, D)."""
    from clipglot.deploy.loading import with_adapters
    from clipglot.search.models import load_query_encoder

    encoder = load_query_encoder(model, tokenizer, device)
    return with_adapters(encoder, adapters) if adapters else encoder
