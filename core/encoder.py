"""A text encoder: tokenizer, transformer, pooling and projection. Teachers and students are both one."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import xxhash
from torch import Tensor, nn

from clipglot.core.errors import InputError
from clipglot.core.hardware import autocast
from clipglot.core.pooling import pool
from clipglot.core.query_encoder import text_list
from clipglot.core.tokens import Tokens

if TYPE_CHECKING:
    from clipglot.core.record import StudentRecord

END_MARKER = "end_marker"  # CLIP's pooling, which its text model does itself
_TOKENS_A_BATCH = {"cpu": 1024}
_TOKENS_A_GPU_BATCH = 16384


class Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=-1)


def weights_identity(model: nn.Module, *settings: object) -> str:
    """A hash that changes with any weight or setting, and not with the model's name or place."""
    state = xxhash.xxh3_128(json.dumps(settings).encode())
    for name, weight in sorted(model.state_dict().items()):
        if "pooler." in name:  # never used, and random where a checkpoint lacks it
            continue
        state.update(weight.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return state.hexdigest()


class TextEncoder(nn.Module):
    def __init__(
        self,
        name: str,
        tokenizer: Any,
        transformer: Any,
        pooling: Sequence[str],
        head: Sequence[nn.Module] = (),
        *,
        max_length: int,
        prompt: str = "",
    ) -> None:
        super().__init__()
        self.name, self.tokenizer, self.transformer = name, tokenizer, transformer
        self.pooling, self.head = tuple(pooling), nn.Sequential(*head)
        self.max_length, self.prompt = max_length, prompt
        self.record: StudentRecord | None = None
        rows = transformer.get_input_embeddings().num_embeddings
        if len(tokenizer) > rows:
            raise InputError(f"{name} knows {rows} tokens, but its tokenizer has {len(tokenizer)}.")
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.transformer.device

    @property
    def width(self) -> int:
        layers = [layer for layer in self.head if isinstance(layer, nn.Linear)]
        return layers[-1].out_features if layers else self.transformer.config.hidden_size * len(self.pooling)

    @cached_property
    def identity(self) -> str:
        """Names the function from text to vectors, as it was when first asked."""
        config = self.transformer.config.to_dict()
        for incidental in ("_name_or_path", "transformers_version", "architectures", "dtype"):
            config.pop(incidental, None)
        shape = (self.pooling, repr(self.head), self.prompt, self.splitter().to_str())
        return weights_identity(self, json.dumps(config, sort_keys=True, default=str), *shape)

    @cached_property
    def weights_hash(self) -> str:
        """What an adapter knows its student by."""
        return weights_identity(self)

    def splitter(self) -> Any:
        splitter = self.tokenizer.backend_tokenizer
        splitter.no_padding()
        splitter.enable_truncation(self.max_length)  # cuts the text and keeps the markers
        return splitter

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        prompted = (self.prompt + text for text in texts)
        return Tokens.of(prompted, self.splitter(), self.tokenizer.pad_token_id or 0)

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        """Where each token is in `text`. Markers and the prompt's tokens have empty spans."""
        spans, skip = self.splitter().encode(self.prompt + text).offsets, len(self.prompt)
        return [(max(0, start - skip), max(0, end - skip)) for start, end in spans]

    def features(self, tokens: Tokens) -> Tensor:
        return self.pooled(*tokens.padded(self.device))

    def pooled(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Pooled transformer states, (N, H)."""
        output = self.transformer(input_ids=ids, attention_mask=mask)
        if self.pooling == (END_MARKER,):
            return output.pooler_output
        return torch.cat([pool(output.last_hidden_state, mask, mode) for mode in self.pooling], dim=-1)

    def forward(self, tokens: Tokens) -> Tensor:
        """Projected vectors, (N, D), in fp32 and not yet of unit length."""
        features = self.features(tokens)
        with autocast(self.device, "fp32"):
            return self.head(features.float())

    def training_vectors(self, tokens: Tokens) -> Tensor:
        """Unit vectors with gradients. One long sentence does not make the whole batch as long."""
        parts = tokens.even_parts()
        vectors = torch.cat([self(tokens[rows]) for rows in parts])
        return nn.functional.normalize(vectors[np.argsort(np.concatenate(parts))])

    @torch.no_grad()
    def infer(
        self, tokens: Tokens, precision: str = "fp32", stage: Callable[..., Tensor] | None = None
    ) -> Tensor:
        """Run `stage`, by default the whole encoder, over any number of sentences. The result is on the CPU."""
        budget = _TOKENS_A_BATCH.get(self.device.type, _TOKENS_A_GPU_BATCH)
        result = torch.empty(0, self.width)
        with autocast(self.device, precision):
            for rows in tokens.groups(budget):
                vectors = (stage or self)(tokens[rows]).float().cpu()
                if not len(result):
                    result = torch.empty(len(tokens), vectors.shape[1])
                result[rows] = vectors
        return result

    def encode(self, texts: str | Sequence[str], precision: str = "fp32") -> np.ndarray:
        """Unit-length float32 vectors, (N, D). One string counts as a list of one."""
        texts = text_list(texts)
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self.infer(self.tokenize(list(distinct)), precision)
        nn.functional.normalize(vectors, out=vectors)
        if not (finite := vectors.isfinite().all(1)).all():
            text = list(distinct)[int(finite.int().argmin())]
            raise InputError(f"{self.name} gives a NaN vector for {text[:60]!r}. Its weights are damaged.")
        return (
            vectors.numpy() if len(distinct) == len(texts) else vectors.numpy()[[distinct[t] for t in texts]]
        )
