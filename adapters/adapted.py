"""A student with adapters, each of which acts only on the queries that hold one of its terms."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from clipglot.adapters.matching import normal
from clipglot.adapters.stored import Adapter, Matrices, require_agreement, require_fit, shared_terms
from clipglot.core.query_encoder import QueryEncoder, text_list


class Runner(Protocol):
    batches: bool  # whether texts run together, so that the last bits of a vector depend on the other texts

    @property
    def identity(self) -> str: ...

    def encode_with(self, texts: Sequence[str], loras: Sequence[Matrices]) -> np.ndarray: ...


class AdaptedEncoder:
    def __init__(self, student: QueryEncoder, runner: Runner, adapters: Sequence[Adapter]) -> None:
        for adapter in adapters:
            require_fit(adapter, student.name, runner.identity)
        require_agreement(adapters)
        self.student, self.runner, self.adapters = student, runner, tuple(adapters)
        self.name = " + ".join([student.name, *(adapter.name for adapter in adapters)])
        self.width, self.record = student.width, student.record
        # A term that two adapters agree on belongs to the first. Both at once would overshoot.
        self._ceded = [
            {term.name for other in adapters[:number] for term, _ in shared_terms(adapter, other)}
            for number, adapter in enumerate(adapters)
        ]

    def acting_on(self, text: str) -> tuple[Adapter, ...]:
        acting: list[Adapter] = []
        for adapter, ceded in zip(self.adapters, self._ceded, strict=True):
            if (found := adapter.matcher.find(text)) and not (acting and ceded.issuperset(found)):
                acting.append(adapter)
        return tuple(acting)

    def encode(self, texts: str | Sequence[str]) -> np.ndarray:
        """Unit-length float32 vectors, (N, D). A text with no term gets the very bits that the student gives."""
        texts = text_list(texts)
        groups: dict[tuple[Adapter, ...], list[int]] = {}
        for row, text in enumerate(texts):
            groups.setdefault(self.acting_on(text), []).append(row)
        vectors = np.empty((len(texts), self.width), np.float32)
        if plain := groups.pop((), None):
            rows = list(range(len(texts))) if self.runner.batches else plain
            vectors[rows] = self.student.encode([texts[row] for row in rows])
        for acting, rows in groups.items():
            spellings = str.maketrans(
                {old: new for adapter in acting for old, new in adapter.spellings.items()}
            )
            spelled = [normal(texts[row]).translate(spellings) for row in rows]
            vectors[rows] = self.runner.encode_with(spelled, [adapter.matrices for adapter in acting])
        return vectors
