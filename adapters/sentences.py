"""An adapter's training sentences, made from users' captions."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clipglot.adapters.matching import SPACED, joined, normal, pattern
from clipglot.adapters.spelling import typed_forms
from clipglot.adapters.term import Term
from clipglot.adapters.usage import Usage
from clipglot.core.encoder import TextEncoder

Context = tuple[str, str]  # what stands before and after a gap
_IN_ITS_PLACE = 0.7  # of a term's sentences, where its meaning is in the corpus
_WHOLE, _REACH = 0.3, 6  # the share of whole sentences; others keep up to so many tokens on each side
_AS_NAMED = 0.6  # the share in the term's first spelling
_LOOKALIKES, _UNCHANGED, _LITERAL = 0.1, 0.1, 2.0  # for each sentence of a term


@dataclass(frozen=True)
class Sentence:
    text: str
    plain: str  # whose vector it should get
    term: int = -1  # which term it uses as slang, if any
    span: tuple[int, int] = (0, 0)  # where


class SentenceMaker:
    def __init__(self, usage: Usage, student: TextEncoder, spellings: dict[str, str], seed: int) -> None:
        self.usage, self.student, self.random = usage, student, random.Random(seed)
        self.spellings = str.maketrans(spellings)

    def slang(self, number: int, term: Term, count: int) -> list[Sentence]:
        """Distinct sentences with the term. The last ones are drawn like test queries, and can be held out.

        An ordinary word is slang only in its examples, and where its meaning would stand.
        """
        examples = [context for example in term.examples for context in _gaps(normal(example), term.forms)]
        natural = self._around(term.slot, count if term.ordinary else int(_IN_ITS_PLACE * count))
        contexts = [*natural, *examples * min(8, count // (1 + len(examples)))]
        contexts += [] if term.ordinary and contexts else self._anywhere(count - len(contexts))
        self.random.shuffle(contexts)
        forms = [typed for form in term.forms for typed in typed_forms(form, self.student.tokenizer)]
        chosen = [(form, ("", "")) for form in forms if not term.ordinary] + [
            (term.name, c) for c in examples
        ]
        for context in contexts:
            form = term.name if self.random.random() < _AS_NAMED else self.random.choice(forms)
            chosen.append((form, self._shortened(context)))
        sentences = {}
        for form, (before, after) in chosen:
            spelled = form.translate(self.spellings)
            end = len(joined(before, spelled))
            text, plain = joined(before, spelled, after), joined(before, term.wording or "", after)
            sentences[text] = Sentence(text, plain, number, (end - len(spelled), end))
        return list(sentences.values())

    def unchanged(self, term: Term, count: int) -> list[Sentence]:
        """Sentences whose vectors must stay: look-alikes, literal uses, parts of the term, and any others."""
        contexts = [(term.name, c) for c in self._around(term.name, int(_LITERAL * count))]
        if term.ordinary:
            contexts += [(term.name, c) for c in [("", ""), *self._anywhere(count // 4)]]
        if found := term.lookalikes.get(term.name):
            for context in self._anywhere(int(_LOOKALIKES * count)):
                before, after = (self.random.choice(letters or [""]) for letters in self.random.choice(found))
                contexts.append((before + term.name + after, context))
        parts = [term.name[start:end].strip() for start, end in self.student.token_spans(term.name)]
        for part in self.random.choices(parts or [""], k=int(_UNCHANGED * count)):
            contexts += [(part, c) for c in self._around(part, 1)] if part != term.name else []
        texts = (
            joined(before, word, after) for word, c in contexts for before, after in [self._shortened(c)]
        )
        return [Sentence(text.translate(self.spellings), text) for text in texts]

    def _around(self, word: str, count: int) -> list[Context]:
        rows = self.usage.holding(word).tolist() if word else []
        sentences = (self.usage.sentences[row] for row in self.random.sample(rows, min(count, len(rows))))
        return [context for sentence in sentences for context in list(_gaps(sentence, [word]))[:1]]

    def _anywhere(self, count: int) -> list[Context]:
        """Gaps of up to one word, at random."""
        contexts = []
        for sentence in self.random.choices(self.usage.sentences, k=max(0, count)):
            edges = self._edges(sentence)
            first = self.random.randrange(len(edges))
            last = min(first + self.random.randrange(2), len(edges) - 1)
            contexts.append((sentence[: edges[first]], sentence[edges[last] :]))
        return contexts

    def _edges(self, text: str) -> list[int]:
        """Where it may be cut: between tokens, and not inside a spaced word."""
        edges = {0, len(text), *(end for _, end in self.student.token_spans(text))}
        return sorted(
            at for at in edges if not (at and SPACED.match(text[at - 1]) and SPACED.match(text[at:]))
        )

    def _shortened(self, context: Context) -> Context:
        """A few words around the gap teach nearly as much as a sentence, and cost less."""
        if self.random.random() < _WHOLE:
            return context
        before, after = context
        start = self.random.choice(self._edges(before)[-_REACH:])
        return before[start:].lstrip(), after[: self.random.choice(self._edges(after)[:_REACH])]


def _gaps(sentence: str, forms: Sequence[str]) -> Iterator[Context]:
    for match in re.finditer("|".join(map(pattern, forms)), sentence, re.IGNORECASE):
        yield sentence[: match.start()], sentence[match.end() :]
