"""What evaluation and search need of an encoder, whether it is a student, has adapters, or is an export."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from clipglot.core.errors import InputError

if TYPE_CHECKING:
    from clipglot.core.record import StudentRecord


class QueryEncoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    @property
    def record(self) -> "StudentRecord | None": ...

    def encode(self, texts: str | Sequence[str]) -> np.ndarray:
        """Unit-length float32 vectors, (N, D)."""


def text_list(texts: str | Sequence[str]) -> list[str]:
    """One string counts as a list of one."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is {text!r}, not a string.")
    return texts
