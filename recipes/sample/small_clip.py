"""An untrained CLIP, small enough to learn the sample in a minute."""

from collections.abc import Iterable
from pathlib import Path

import tokenizers
import torch
import transformers


def write_small_clip(folder: Path, texts: Iterable[str], seed: int = 0) -> None:
    """Its vocabulary is the words of `texts`."""
    words = [
        "<pad>",
        "<start>",
        "<unknown>",
        *sorted({word for text in texts for word in text.lower().split()}),
        "<end>",
    ]
    splitter = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: n for n, word in enumerate(words)}, "<unknown>")
    )
    splitter.normalizer, splitter.pre_tokenizer = (
        tokenizers.normalizers.Lowercase(),
        tokenizers.pre_tokenizers.Whitespace(),
    )
    end = len(words) - 1
    splitter.post_processor = tokenizers.processors.TemplateProcessing(
        "<start> $A <end>", None, [("<start>", 1), ("<end>", end)]
    )
    markers = {"pad_token": "<pad>", "bos_token": "<start>", "unk_token": "<unknown>", "eos_token": "<end>"}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, model_max_length=24, **markers
    ).save_pretrained(folder)
    tower = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2, "num_hidden_layers": 2}
    text = {
        "vocab_size": len(words),
        "max_position_embeddings": 24,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": end,
    }
    vision = {"image_size": 32, "patch_size": 8}
    torch.manual_seed(seed)
    config = transformers.CLIPConfig(
        text_config=tower | text, vision_config=tower | vision, projection_dim=64
    )
    transformers.logging.disable_progress_bar()
    transformers.CLIPModel(config).save_pretrained(folder)
