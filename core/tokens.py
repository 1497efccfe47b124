"""Tokenized sentences, and batches of them with little padding."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from more_itertools import chunked
from tokenizers import Tokenizer

_CHUNK = 8192
_WORTH_A_PASS = 256  # padding tokens


@dataclass(frozen=True)
class Tokens:
    """Sentence `i` is `ids[starts[i] : starts[i] + lengths[i]]`."""

    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    pad_id: int

    @classmethod
    def of(cls, texts: Iterable[str], tokenizer: Tokenizer, pad_id: int) -> "Tokens":
        ids, counts = [np.zeros(0, np.int32)], list[int]()
        for part in chunked(texts, _CHUNK):
            sentences = [one.ids for one in tokenizer.encode_batch_fast(part)]
            ids.append(np.fromiter(chain.from_iterable(sentences), np.int32))
            counts += map(len, sentences)
        lengths = np.array(counts, np.int64)
        return cls(np.concatenate(ids), np.cumsum(lengths) - lengths, lengths, pad_id)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: np.ndarray) -> "Tokens":
        return Tokens(self.ids, self.starts[rows], self.lengths[rows], self.pad_id)

    def padded(self, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """Token ids and attention mask, both (N, longest)."""
        positions = np.arange(max(1, self.lengths.max()))
        mask = positions < self.lengths[:, None]
        ids = np.full(mask.shape, self.pad_id, np.int64)
        ids[mask] = self.ids[(self.starts[:, None] + positions)[mask]]
        return torch.from_numpy(ids).to(device), torch.from_numpy(mask).long().to(device)

    def groups(self, budget: int) -> Iterator[np.ndarray]:
        """Row numbers, longest sentences first, in groups of about `budget` tokens."""
        order, start = np.argsort(-self.lengths, kind="stable"), 0
        while start < len(order):
            longest = max(1, self.lengths[order[start]])
            rows = order[start : start + max(1, budget // longest)]
            rows = rows[: max(8, np.count_nonzero(self.lengths[rows] >= 0.9 * longest))]
            yield rows
            start += len(rows)

    def even_parts(self) -> list[np.ndarray]:
        """Row numbers, cut by length wherever a pass of their own costs less than the padding would."""
        order, parts = np.argsort(self.lengths, kind="stable"), []
        while len(order):
            lengths = self.lengths[order]
            saved = np.arange(1, len(order) + 1) * (lengths[-1] - lengths)
            cut = saved.argmax() + 1 if saved.max() > _WORTH_A_PASS else len(order)
            parts.append(order[:cut])
            order = order[cut:]
        return parts
