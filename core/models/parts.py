"""Pieces that the checkpoint readers share."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers
from tokenizers import normalizers
from torch import Tensor, nn

from clipglot.core.errors import InputError, reading, some
from clipglot.core.hub import model_folder

Weights = dict[str, Tensor]


def read_weights(path: Path) -> Weights:
    """The tensors of a file, or of a folder's weight files. No code in a pickle is ever run."""
    if path.is_dir():
        files = sorted(path.glob("model*.safetensors")) or sorted(path.glob("pytorch_model*.bin"))
        if not files:
            raise InputError(f"{path} has no model.safetensors or pytorch_model.bin.")
        return {key: tensor for file in files for key, tensor in read_weights(file).items()}
    with reading(f"{path} as plain weights"):
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        loaded = torch.load(path, map_location="cpu", weights_only=True)
        return {key.removeprefix("module."): value for key, value in loaded.get("state_dict", loaded).items()}


def under(prefix: str, weights: Weights) -> Weights:
    return {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}


def count_blocks(prefix: str, weights: Weights) -> int:
    return len({key.split(".")[0] for key in under(prefix, weights)})


def linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    """A layer with this (out, in) weight."""
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=bias is not None)
    layer.load_state_dict({"weight": weight} if bias is None else {"weight": weight, "bias": bias})
    return layer


def load_transformer(architecture: Any, name: object, folder: Path | None, **source: Any) -> Any:
    """Load in fp32, and refuse what transformers would quietly fill with random numbers."""
    transformers.logging.disable_progress_bar()
    model, found = architecture.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True, **source
    )
    if missing := sorted(key for key in found["missing_keys"] if "pooler." not in key):
        raise InputError(f"{name} lacks the weights {some(missing)}.")
    return model


def load_tokenizer(name: str | Path) -> Any:
    folder = model_folder(name, weights=False)
    with reading(f"the tokenizer of {name}"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers builds when the files are absent
        raise InputError(f"{name} has no tokenizer files.")
    return tokenizer


def normalise_first(tokenizer: Any, step: Any) -> None:
    backend = tokenizer.backend_tokenizer
    backend.normalizer = normalizers.Sequence([step, backend.normalizer] if backend.normalizer else [step])


def longest_input(tokenizer: Any, config: Any) -> int:
    # RoBERTa's positions start after its padding id.
    offset = 2 if "roberta" in config.model_type or config.model_type in ("camembert", "mpnet") else 0
    return min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512) - offset)
