"""Which words of a query made a video match."""

import re

import numpy as np

from clipglot.adapters.adapted import AdaptedEncoder
from clipglot.adapters.matching import RUN_ON, SPACED, normal
from clipglot.core.query_encoder import QueryEncoder

_MOST_WORDS = 64


def word_effects(encoder: QueryEncoder, text: str, query: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The words, and (W, D) what each adds to the query's vector: that vector, less the one without the word.

    In scripts without spaces each character is a word. An adapter's term is always one.
    """
    terms = [a.matcher.regex.pattern for a in encoder.adapters] if isinstance(encoder, AdaptedEncoder) else []
    text = normal(text)
    words = list(re.finditer("|".join([*terms, RUN_ON.pattern, f"{SPACED.pattern}+"]), text, re.IGNORECASE))[
        :_MOST_WORDS
    ]
    return [word[0] for word in words], query - encoder.encode(
        [text[: w.start()] + text[w.end() :] for w in words]
    )
