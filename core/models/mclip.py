"""M-CLIP text encoders, whose config transformers cannot read."""

from pathlib import Path
from typing import Any

import transformers

from clipglot.core.encoder import TextEncoder
from clipglot.core.hub import model_folder
from clipglot.core.models.parts import (
    linear,
    load_tokenizer,
    load_transformer,
    longest_input,
    read_weights,
    under,
)


def read_mclip(name: str, folder: Path, settings: dict[str, Any]) -> TextEncoder:
    base = model_folder(settings["modelBase"], weights=False)
    config = transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)
    weights = read_weights(folder)
    architecture = transformers.MODEL_MAPPING[type(config)]
    transformer = load_transformer(
        architecture, name, None, config=config, state_dict=under("transformer.", weights)
    )
    projection = linear(weights["LinearTransformation.weight"], weights["LinearTransformation.bias"])
    # AutoTokenizer would stop at this folder's config too; the tokens are the base model's.
    tokenizer = load_tokenizer(base)
    return TextEncoder(
        name, tokenizer, transformer, ["mean"], [projection], max_length=longest_input(tokenizer, config)
    )
