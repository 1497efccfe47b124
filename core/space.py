"""Telling whether two models share a vector space. Equal width proves nothing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from clipglot.core.errors import InputError
from clipglot.core.vectors import unit

if TYPE_CHECKING:
    from clipglot.core.query_encoder import QueryEncoder

# Stored galleries and students hold vectors of exactly these sentences. Changing one changes the format.
PROBES = (
    "a brown dog chases a ball across a lawn",
    "a woman slices onions in a kitchen",
    "two men are playing chess in a park",
    "a red car speeds along a mountain road",
    "a child blows out the candles on a cake",
    "a band performs on a stage at night",
    "waves break against a rocky shore",
    "a skier jumps off a snowy ramp",
    "a news presenter talks to the camera",
    "a cat sleeps on a window sill",
    "an aeroplane takes off from a runway",
    "a crowd cheers at a football match",
    "someone types on a laptop in an office",
    "a cartoon rabbit dances in a forest",
    "an old man rides a bicycle through a market",
    "a blue circle moves to the left",
)
_SAME = 0.999  # least cosine between two runs of one teacher
_RELATED = 0.25  # least mean cosine, after centring, of an encoder in the space; unrelated ones give about 0


@dataclass(frozen=True)
class Space:
    """A teacher's name, and its unit vectors for `PROBES`."""

    teacher: str
    probes: np.ndarray

    @classmethod
    def of(cls, teacher: "QueryEncoder") -> "Space":
        from clipglot.core.hub import lasting_name

        return (
            teacher.record.space
            if teacher.record
            else cls(lasting_name(teacher.name), teacher.encode(PROBES))
        )

    def is_same(self, other: "Space") -> bool:
        return self.probes.shape == other.probes.shape and (self.probes * other.probes).sum(1).min() >= _SAME

    def require_same(self, other: "Space", own_name: str, other_name: str) -> None:
        if not self.is_same(other):
            raise InputError(
                f"{own_name} is in the space of {self.teacher}, but {other_name} is in that of another teacher, "
                f"{other.teacher}. Scores between them would be meaningless: use one teacher for both."
            )

    def require_member(self, encoder: "QueryEncoder", own_name: str) -> None:
        """A student is known by its record. Any other encoder is tried on the probes."""
        require_width(encoder, self.probes.shape[1], own_name)
        if encoder.record:
            return self.require_same(encoder.record.space, own_name, encoder.name)
        ours, theirs = (unit(vectors - vectors.mean(0)) for vectors in (self.probes, encoder.encode(PROBES)))
        if (agreement := (ours * theirs).sum(1).mean()) < _RELATED:
            raise InputError(
                f"{encoder.name} is not in the space of {self.teacher}, which {own_name} uses: their vectors for "
                f"the same English sentences have cosine {agreement:.2f}. Distill it from that teacher first."
            )


def require_width(encoder: "QueryEncoder", width: int, owner: str) -> None:
    if encoder.width != width:
        raise InputError(
            f"{encoder.name} gives vectors of width {encoder.width}, but {owner} has width {width}. "
            "They come from different teachers."
        )
