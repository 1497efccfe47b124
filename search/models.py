"""The models of a search. PyTorch is imported only for those that need it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from clipglot.core.caption_files import read_captions
from clipglot.core.errors import InputError
from clipglot.core.gallery import Gallery
from clipglot.core.hub import model_folder
from clipglot.core.hubness import make_bank
from clipglot.core.query_encoder import QueryEncoder
from clipglot.core.record import StudentRecord
from clipglot.core.storage import read_manifest
from clipglot.core.tables import TABLE_SUFFIXES
from clipglot.deploy.loading import open_export

_BANK_CAPTIONS = 8192


def load_query_encoder(
    model: str | Path, tokenizer: str | None = None, device: str | None = None, serving: bool = False
) -> QueryEncoder:
    if export := open_export(model, serving):
        return export
    from clipglot.video.teacher import load_text_encoder

    return load_text_encoder(model, tokenizer, device)


def choose_bank(
    named: str | None, models: Sequence[QueryEncoder]
) -> Callable[[QueryEncoder], np.ndarray | None]:
    """A model's bank: a table of typical queries in its own encoding, a named student's, or the first student's."""
    if named and Path(named).suffix.lower() in TABLE_SUFFIXES:
        texts = read_captions(named).texts()
        return lambda model: make_bank(model.encode(texts[:: 1 + len(texts) // _BANK_CAPTIONS]))
    record = next((model.record for model in models if model.record), None)
    if named:
        if not (manifest := read_manifest(folder := model_folder(named), "student", "export")).get("teacher"):
            raise InputError(f"--bank {named} is neither a table of captions nor a clipglot student.")
        record = StudentRecord.read(folder, manifest)
        for model in models:
            record.space.require_member(model, f"the bank of {named}")
    return lambda _: record.bank if record else None


def video_vector(gallery: Gallery, path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path} is neither a clip of {gallery.name} nor a file.")
    if "video_model" not in gallery.facts:
        raise InputError(
            f"{gallery.name} holds imported vectors, so a new video cannot be embedded to match them."
        )
    from clipglot.video.model import CLIP4Clip

    frames = gallery.facts["frames"]
    model = CLIP4Clip.from_pretrained(
        str(gallery.teacher), num_frames=frames["num_frames"], sampling=frames["sampling"]
    )
    if model.video_identity() != gallery.facts["video_model"]:
        raise InputError(f"{gallery.teacher} has changed since {gallery.name} was embedded.")
    return model.encode_videos([path])[0]
