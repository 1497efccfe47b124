"""One entry of a lexicon."""

from collections.abc import Sequence
from dataclasses import dataclass, field

Neighbours = Sequence[str]  # characters before a form, and characters after it; none stands for any


@dataclass(frozen=True)
class Term:
    name: str
    forms: list[str]  # every spelling that a query may use, `name` first
    meanings: dict[str, str] = field(default_factory=dict)  # by language
    examples: list[str] = field(default_factory=list)
    videos: list[str] = field(default_factory=list)
    # What training made of that evidence. It is stored, so that an update keeps the term as it was.
    wording: str | None = None  # says the same in plain words; empty where only videos tell
    slot: str = ""  # a word of the corpus in whose place the term fits
    pull: list[float] | None = None  # added to the plain sentence's vector, towards the example videos
    ordinary: bool = False  # also an ordinary word of the corpus
    lookalikes: dict[str, list[Neighbours]] = field(default_factory=dict)  # where each form is not the term

    def agrees_with(self, other: "Term") -> bool:
        """Whether both give one meaning, by the most direct evidence that they share."""
        if languages := self.meanings.keys() & other.meanings.keys():
            return all(self.meanings[tag].casefold() == other.meanings[tag].casefold() for tag in languages)
        return (self.wording, self.pull) == (other.wording, other.pull)
