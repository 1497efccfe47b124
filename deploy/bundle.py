"""The files of an artifact that may be shared, with nothing in them of the machine or the captions."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from clipglot.adapters.stored import Adapter
from clipglot.core.record import SPACE_FILE
from clipglot.core.storage import MANIFEST, read_json, write_manifest

Bundle = dict[str, Path]  # by path in the repo
_STUDENT_FILES = (
    *(
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
        "modules.json",
        SPACE_FILE,
    ),
    *("sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling/config.json"),
    *("2_Dense/config.json", "2_Dense/model.safetensors"),
)
LOCAL = "a local model"


def shareable(value: Any) -> Any:
    """JSON in which a model's folder is only said to be local."""
    if isinstance(value, dict):
        return {key: shareable(part) for key, part in value.items()}
    return LOCAL if isinstance(value, str) and Path(value).is_absolute() else value


def student_bundle(folder: Path, scratch: Path) -> Bundle:
    """The hashes of what it was trained on stay behind: they would confirm a guessed caption."""
    bundle = {name: folder / name for name in _STUDENT_FILES}
    (scratch / "config.json").write_text(json.dumps(shareable(read_json(folder / "config.json")), indent=2))
    write_manifest(scratch, "student", shareable(read_json(folder / MANIFEST)))
    return bundle | {name: scratch / name for name in ("config.json", MANIFEST)}


def write_shareable(adapter: Adapter, folder: Path) -> Bundle:
    """Example sentences and video ids stay behind. What was learnt from them is kept."""
    terms = [dataclasses.replace(term, examples=[], videos=[]) for term in adapter.terms]
    dataclasses.replace(adapter, terms=terms, facts=shareable(adapter.facts)).write(folder)
    return {path.name: path for path in folder.iterdir()}
