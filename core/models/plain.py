"""transformers folders: CLIP's text tower, and any other text encoder."""

from pathlib import Path
from typing import Any

import transformers

from clipglot.core.encoder import END_MARKER, TextEncoder
from clipglot.core.errors import InputError
from clipglot.core.models.parts import load_tokenizer, load_transformer, longest_input


def clip_text_encoder(name: str, tokenizer: Any, clip: Any) -> TextEncoder:
    """The text side of `clip`, sharing its weights."""
    tokenizer.backend_tokenizer.encode_special_tokens = True  # a typed end marker must not end the query
    limit = longest_input(tokenizer, clip.text_model.config)
    return TextEncoder(
        name, tokenizer, clip.text_model, [END_MARKER], [clip.text_projection], max_length=limit
    )


def read_plain(name: str, folder: Path, projected: bool = True) -> TextEncoder:
    """A CLIP text tower that has become a student is not `projected`: its projection is stored apart."""
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    tokenizer = load_tokenizer(folder)
    if config.model_type == "clip" or (projected and config.model_type == "clip_text_model"):
        text = config.get_text_config()
        text.projection_dim = config.projection_dim
        tower = load_transformer(transformers.CLIPTextModelWithProjection, name, folder, config=text)
        return clip_text_encoder(name, tokenizer, tower)
    if hasattr(config, "vision_config"):
        raise InputError(
            f"{name} is a {config.model_type} model. Of two-tower models, CLIP and Chinese-CLIP load."
        )
    has_own_class = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    architecture = transformers.AutoModelForTextEncoding if has_own_class else transformers.AutoModel
    transformer = load_transformer(architecture, name, folder, config=config)
    return TextEncoder(name, tokenizer, transformer, ["mean"], max_length=longest_input(tokenizer, config))
