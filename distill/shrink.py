"""A smaller student: fewer blocks, and a vocabulary cut to the languages that it will read."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers
from torch import nn

from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError
from clipglot.distill.student import blocks_of

_RARE_SCRIPT = 0.01  # share of the corpus's letters


def keep_layers(student: TextEncoder, count: int) -> None:
    """The lowest blocks stay: they hold what words mean, and each still gets the input that it knows."""
    blocks = blocks_of(student)
    if count > len(blocks):
        raise InputError(f"--layers {count} is more than the {len(blocks)} blocks of {student.name}.")
    del blocks[count:]
    student.transformer.config.num_hidden_layers = count


def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0]


def _chosen_pieces(pieces: list[str], needed: set[int], texts: Sequence[str], size: int) -> list[int]:
    """Those of the corpus, every single character of its scripts, then the commonest other pieces of them.

    With every character there, a word that the corpus lacked is spelled out, and not lost.
    """
    letters = (letter for text in texts[:: 1 + len(texts) // 20_000] for letter in text if letter.isalpha())
    counts = Counter(map(_script, letters))
    scripts = {script for script, count in counts.items() if count >= _RARE_SCRIPT * counts.total()}
    ours, others = set(needed), []
    for number, piece in enumerate(pieces):  # vocabularies list their commonest pieces first
        word = piece.removeprefix("##").removeprefix("▁")
        if len(word) <= 1 and word.isascii():
            ours.add(number)
        elif all(letter.isalpha() and _script(letter) in scripts for letter in word):
            ours.add(number) if len(word) == 1 else others.append(number)
        elif len(word) == 1 and unicodedata.category(word).startswith("P"):
            ours.add(number)
    spare = [number for number in others if number not in ours][: max(0, size - len(ours))]
    return sorted({*ours, *spare})


def _renumber(part: Any, new: dict[int, int]) -> None:
    """The markers' ids in a post-processor, whichever kind it is."""
    for marker in part.get("special_tokens", {}).values():
        marker["ids"] = [new[number] for number in marker["ids"]]
    for name in {"sep", "cls"} & part.keys():
        part[name][1] = new[part[name][1]]
    for inner in part.get("processors", ()):
        _renumber(inner, new)


def cut_vocabulary(student: TextEncoder, texts: Sequence[str], size: int) -> None:
    old, stored = student.tokenizer, json.loads(student.tokenizer.backend_tokenizer.to_str())
    model, ids = stored["model"], student.tokenizer.backend_tokenizer.get_vocab(with_added_tokens=False)
    if model["type"] not in ("Unigram", "WordPiece"):
        raise InputError(f"--vocabulary cannot cut the {model['type']} tokenizer of {student.name}.")
    pieces = sorted(ids, key=ids.__getitem__)
    added = [token["id"] for token in stored["added_tokens"]]
    needed = {
        *np.unique(student.tokenize(texts).ids).tolist(),
        *added,
        *range(4),
    }  # RoBERTa counts from its pad id
    kept = _chosen_pieces(pieces, needed, texts, size)
    new = {number: place for place, number in enumerate(kept)}
    if model["type"] == "Unigram":
        model |= {
            "vocab": [model["vocab"][n] for n in kept if n < len(pieces)],
            "unk_id": new[model["unk_id"]],
        }
    else:
        model["vocab"] = {pieces[number]: new[number] for number in kept if number < len(pieces)}
    for token in stored["added_tokens"]:
        token["id"] = new[token["id"]]
    _renumber(stored["post_processor"] or {}, new)
    student.tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(json.dumps(stored | {"padding": None})),
        **old.special_tokens_map,
    )
    table, config = student.transformer.get_input_embeddings(), student.transformer.config
    rows = table.weight.detach()[torch.tensor(kept)]
    student.transformer.set_input_embeddings(
        nn.Embedding.from_pretrained(rows, False, new.get(table.padding_idx))
    )
    config.vocab_size = len(kept)
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        setattr(config, name, new.get(getattr(config, name, -1)))
