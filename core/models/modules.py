"""sentence-transformers folders, read and written without that library."""

from pathlib import Path
from typing import Any

import safetensors.torch
import transformers
from tokenizers import normalizers
from torch import nn

from clipglot.core.encoder import Normalize, TextEncoder
from clipglot.core.errors import InputError
from clipglot.core.models.parts import linear, normalise_first, read_weights
from clipglot.core.models.plain import read_plain
from clipglot.core.pooling import POOLING_FLAGS
from clipglot.core.storage import read_json, write_json

_ACTIVATIONS = {kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.SiLU, nn.Sigmoid)}


def _settings(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def read_modules(name: str, folder: Path) -> TextEncoder:
    modules = [(m["type"].rsplit(".", 1)[-1], folder / m["path"]) for m in read_json(folder / "modules.json")]
    (first, path), *later = modules
    if first not in ("Transformer", "CLIPModel"):
        raise InputError(f"{name} starts with a {first} module. clipglot needs a transformer.")
    encoder = read_plain(name, path, projected=False)
    settings = _settings(path / "sentence_bert_config.json")
    encoder.max_length = settings.get("max_seq_length") or encoder.max_length
    if settings.get("do_lower_case"):
        normalise_first(encoder.tokenizer, normalizers.Lowercase())
    prompts = _settings(folder / "config_sentence_transformers.json")
    encoder.prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), "")
    for kind, path in later:
        config = _settings(path / "config.json")
        if kind == "Pooling" and (config.get("include_prompt", True) or not encoder.prompt):
            modes = config.get("pooling_mode") or [
                mode for mode, key in POOLING_FLAGS.items() if config.get(key)
            ]
            encoder.pooling = (modes,) if isinstance(modes, str) else tuple(modes)
            if not encoder.pooling or not set(encoder.pooling) <= POOLING_FLAGS.keys():
                raise InputError(f"{path} names no pooling mode that clipglot knows.")
        elif kind == "Dense" and not config.get("use_residual"):
            weights = read_weights(path)
            activation = _ACTIVATIONS[config.get("activation_function", "Tanh").rsplit(".", 1)[-1]]
            encoder.head.extend([linear(weights["linear.weight"], weights.get("linear.bias")), activation()])
        elif kind == "LayerNorm":
            norm, weights = nn.LayerNorm(config["dimension"]), read_weights(path)
            norm.load_state_dict({"weight": weights["norm.weight"], "bias": weights["norm.bias"]})
            encoder.head.append(norm)
        elif kind == "Normalize":
            encoder.head.append(Normalize())
        elif kind != "Dropout":
            raise InputError(f"{name} has a {kind} module of a form that clipglot cannot run.")
    return encoder


def write_modules(student: TextEncoder, folder: Path) -> None:
    """Write a transformer with one linear layer, in the layout that every sentence-transformers release reads."""
    projection = student.head[0]
    student.transformer.save_pretrained(folder)
    # A model's own tokenizer class rebuilds its normaliser on loading. The generic one keeps ours.
    markers = {"pad_token": student.tokenizer.convert_ids_to_tokens(0)} | student.tokenizer.special_tokens_map
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=student.tokenizer.backend_tokenizer,
        model_max_length=student.max_length,
        model_input_names=["input_ids", "attention_mask"],
        **markers,
    ).save_pretrained(folder)
    tokenizer_config = read_json(folder / "tokenizer_config.json")
    write_json(
        folder / "tokenizer_config.json", tokenizer_config | {"tokenizer_class": "PreTrainedTokenizerFast"}
    )
    write_json(
        folder / "sentence_bert_config.json", {"max_seq_length": student.max_length, "do_lower_case": False}
    )
    prompts = {"prompts": {"query": student.prompt}, "default_prompt_name": "query"} if student.prompt else {}
    write_json(folder / "config_sentence_transformers.json", {"similarity_fn_name": "cosine"} | prompts)
    flags = {key: mode in student.pooling for mode, key in POOLING_FLAGS.items()}
    width = student.transformer.config.hidden_size
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": width} | flags)
    dense = {"in_features": projection.in_features, "out_features": projection.out_features, "bias": True}
    write_json(
        folder / "2_Dense/config.json", dense | {"activation_function": "torch.nn.modules.linear.Identity"}
    )
    weights = {f"linear.{key}": value.cpu().contiguous() for key, value in projection.state_dict().items()}
    safetensors.torch.save_file(weights, folder / "2_Dense/model.safetensors")
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense", "Normalize": "3_Normalize"}
    modules = [
        {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for index, (kind, path) in enumerate(paths.items())
    ]
    write_json(folder / "modules.json", modules)
