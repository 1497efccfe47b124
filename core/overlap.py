"""What a model was trained on, kept as hashes, so that a report can tell zero-shot from seen."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xxhash

_NOT_WORDS = re.compile(r"[\W_]+")


def _hashes(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxhash.xxh3_64_intdigest(text.encode()) for text in texts), np.uint64)


def _wording(text: str) -> str:
    """Letter case, spacing and punctuation do not make a sentence new."""
    return _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold()) or text


@dataclass(frozen=True)
class Seen:
    items: np.ndarray
    sentences: np.ndarray

    @classmethod
    def of(cls, ids: Iterable[str], texts: Iterable[str]) -> "Seen":
        return cls(np.unique(_hashes(ids)), np.unique(_hashes(map(_wording, texts))))

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(np.union1d(self.items, other.items), np.union1d(self.sentences, other.sentences))

    def has_items(self, ids: Iterable[str]) -> np.ndarray:
        return np.isin(_hashes(ids), self.items)

    def has_sentences(self, texts: Iterable[str]) -> np.ndarray:
        return np.isin(_hashes(map(_wording, texts)), self.sentences)
