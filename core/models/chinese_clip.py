"""Chinese-CLIP's text tower, which is a BERT: from transformers folders and from cn_clip's `.pt` files."""

from pathlib import Path
from typing import Any

import transformers
from tokenizers import Regex, normalizers
from torch import Tensor

from clipglot.core.encoder import TextEncoder
from clipglot.core.models.parts import (
    Weights,
    count_blocks,
    linear,
    load_tokenizer,
    load_transformer,
    normalise_first,
    read_weights,
    under,
)

_TOKENIZER = "OFA-Sys/chinese-clip-vit-base-patch16"
_MAX_LENGTH = 52
_HEAD_WIDTH = 64


def _encoder(name: str, tokenizer: Any, config: Any, bert: Weights, projection: Tensor) -> TextEncoder:
    normalise_first(
        tokenizer, normalizers.Replace(Regex("[“”]"), '"')
    )  # as in its training; they have no token
    transformer = load_transformer(transformers.BertModel, name, None, config=config, state_dict=bert)
    return TextEncoder(name, tokenizer, transformer, ["cls"], [linear(projection)], max_length=_MAX_LENGTH)


def read_chinese_clip(name: str, folder: Path) -> TextEncoder:
    text = transformers.ChineseCLIPConfig.from_pretrained(folder).text_config.to_dict()
    known = transformers.BertConfig().to_dict().keys() - {"model_type", "architectures"}
    config = transformers.BertConfig(**{key: value for key, value in text.items() if key in known})
    weights = read_weights(folder)
    tower = under("text_model.", weights)
    return _encoder(name, load_tokenizer(folder), config, tower, weights["text_projection.weight"])


def read_cn_clip(path: Path, weights: Weights, tokenizer_name: str | None = None) -> TextEncoder:
    """The file holds no config or vocabulary. Sizes come from shapes, and tokens from `vocab.txt` if it is near."""
    bert = under("bert.", weights)
    for key in [key for key in bert if ".self.Wqkv." in key]:  # as saved when trained with flash attention
        for part, tensor in zip(("query", "key", "value"), bert.pop(key).chunk(3), strict=True):
            bert[key.replace("Wqkv", part)] = tensor
    bert = {key.replace("self.out_proj", "output.dense"): tensor for key, tensor in bert.items()}
    tokens, width = bert["embeddings.word_embeddings.weight"].shape
    config = transformers.BertConfig(
        vocab_size=tokens,
        hidden_size=width,
        num_hidden_layers=count_blocks("encoder.layer.", bert),
        num_attention_heads=width // _HEAD_WIDTH,
        intermediate_size=len(bert["encoder.layer.0.intermediate.dense.weight"]),
        max_position_embeddings=len(bert["embeddings.position_embeddings.weight"]),
        type_vocab_size=len(bert["embeddings.token_type_embeddings.weight"]),
    )
    vocabulary = Path(tokenizer_name) if tokenizer_name else path.with_name("vocab.txt")
    if vocabulary.is_file():
        tokenizer = transformers.BertTokenizer(vocab=str(vocabulary), do_lower_case=True)
    else:
        tokenizer = load_tokenizer(tokenizer_name or _TOKENIZER)
    return _encoder(str(path), tokenizer, config, bert, weights["text_projection"].T)
