"""One training of an adapter, from an editor's lexicon to its weights."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch

from clipglot.adapters.lexicon import MEANING, read_lexicon, updated
from clipglot.adapters.lookalikes import with_lookalikes
from clipglot.adapters.options import AdapterOptions
from clipglot.adapters.senses import require_videos, with_sense
from clipglot.adapters.sentences import Sentence, SentenceMaker
from clipglot.adapters.spelling import unknown_characters
from clipglot.adapters.start import detectors
from clipglot.adapters.stored import Adapter, read_adapter
from clipglot.adapters.task import AdapterTask
from clipglot.adapters.term import Term
from clipglot.adapters.usage import MOST_SENTENCES, Usage
from clipglot.core.caption_files import stream_captions
from clipglot.core.captions import CaptionFile
from clipglot.core.columns import language_tags
from clipglot.core.console import log
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery, open_gallery
from clipglot.core.hardware import suit_attention
from clipglot.core.hub import lasting_name
from clipglot.core.models.load import load_encoder
from clipglot.core.run import Run
from clipglot.core.training import Trainer
from clipglot.core.vectors import unit

_EPOCHS, _RANK = 1, 96
_FEWEST_HELD_OUT = 4
_DETECTED_ON, _DETECTED_ON_A_TERM = 600, 12
_SECONDS_AFTER = 8


class AdapterTraining:
    """Making one reads and checks every input, and writes nothing."""

    def __init__(self, options: AdapterOptions, run: Run, test_gallery: Gallery | None = None) -> None:
        self.options, self.run = options, run
        earlier = read_adapter(options.update) if options.update else None
        if not (model := options.model or (earlier and earlier.base_model)):
            raise InputError("--model is missing. Name the student.")
        if not (options.lexicon or earlier):
            raise InputError("--lexicon is missing. Give a table with the columns term and zh, or en.")
        if not options.pairs:
            raise InputError("--pairs is missing. Training sentences are made from its captions.")
        changes = read_lexicon(options.lexicon, options.encoding) if options.lexicon else []
        self.terms = updated(earlier.terms if earlier else [], changes, options.remove)
        files = [stream.sample(MOST_SENTENCES) for stream in stream_captions(options.pairs, options.encoding)]
        named = options.language or (earlier.facts["language"] if earlier else None)
        self.usage = Usage(files, _language(named, self.terms, files))
        self.gallery = open_gallery(options.train_gallery) if options.train_gallery else test_gallery
        self.student = load_encoder(model).to(run.device)
        self.identity = self.student.weights_hash
        for gallery in filter(None, (self.gallery, test_gallery)):
            gallery.require_member(self.student)
        if earlier and earlier.facts["student"] != self.identity:  # the new student may be in another space
            self.terms = [
                dataclasses.replace(t, wording=None, pull=None) if t.videos else t for t in self.terms
            ]
        require_videos(self.terms, self.gallery)
        self.terms = [
            with_sense(term, self.usage, self.student, self.gallery)
            for term in with_lookalikes(self.terms, self.usage.language)
        ]
        inputs = {"model": self.identity, "lexicon": self.terms, "pairs": self.usage.sentences}
        self.workspace = run.workspace(inputs | {"update": None, "remove": None, "train_gallery": None})

    def train(self) -> None:
        options, run, student, terms = self.options, self.run, self.student, self.terms
        if ordinary := [term.name for term in terms if term.ordinary]:
            log.warning(
                "Also ordinary words in --pairs, whose literal uses are kept: %s.", some(ordinary, 20)
            )
        spellings = unknown_characters((form for term in terms for form in term.forms), student.tokenizer)
        sentences, held_out = self._sentences(spellings)
        log.info("%d terms, in %d sentences.", len(terms), len(sentences))
        targets, wanted = self._targets(sentences), self._targets(held_out)
        before = self._closeness(held_out, wanted)
        count = max(_DETECTED_ON, _DETECTED_ON_A_TERM * len(terms))
        sample = [sentences[row] for row in np.random.default_rng(0).permutation(len(sentences))[:count]]
        starts = detectors(student, sample, options.rank or _RANK, run.precision)
        rank = len(next(iter(starts.values())))
        config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=list(starts))
        wrapped = peft.get_peft_model(student.transformer, config)
        layers = {name: student.transformer.get_submodule(name) for name in starts}
        for name, start in starts.items():
            layers[name].lora_A["default"].weight.data.copy_(start)
        student.head.requires_grad_(False)
        suit_attention(student.eval().transformer, student.device)
        tokens = student.tokenize([sentence.text for sentence in sentences])
        task = AdapterTask(student, tokens, targets, options.batch_size, options.learning_rate)
        position = Trainer(task, run, self.workspace.scratch).fit(
            _EPOCHS if options.epochs is None else options.epochs, run.seconds_left(less=_SECONDS_AFTER)
        )
        facts = {
            "base_model": lasting_name(student.name),
            "student": self.identity,
            "teacher": student.record.space.teacher if student.record else None,
            "language": self.usage.language,
            "width": student.width,
            "spellings": spellings,
            "held_out": _by_term(terms, held_out, before, self._closeness(held_out, wanted)),
            "run": self.workspace.run,
            "training": dataclasses.asdict(position),
        }
        matrices = {name: (_array(layer.lora_A), _array(layer.lora_B)) for name, layer in layers.items()}
        settings = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": list(starts)}
        self.adapter = Adapter(str(run.out), terms, matrices, settings | {"inference_mode": True}, facts)
        wrapped.unload()

    def save(self, folder: Path) -> None:
        self.adapter.write(folder)

    def _sentences(self, spellings: dict[str, str]) -> tuple[list[Sentence], list[Sentence]]:
        """Those to train on, and those to report on."""
        options = self.options
        maker = SentenceMaker(self.usage, self.student, spellings, options.seed)
        count = options.sentences or int(np.clip(400 / len(self.terms) ** 0.4, 56, 300))
        held = max(_FEWEST_HELD_OUT, int(options.validation * count))
        training, held_out = [], []
        for number, term in enumerate(self.terms):
            slang = maker.slang(number, term, count + held)
            cut = max(len(slang) - held, (len(slang) + 1) // 2)
            repeats = int(np.clip(count // (2 * cut), 1, 8))  # of a term that has few sentences
            training += slang[:cut] * repeats + maker.unchanged(term, count)
            held_out += slang[cut:]
        return training, held_out

    def _targets(self, sentences: Sequence[Sentence]) -> np.ndarray:
        vectors = self.student.encode([sentence.plain for sentence in sentences], self.run.precision)
        for vector, sentence in zip(vectors, sentences, strict=True):
            if sentence.term >= 0 and (pull := self.terms[sentence.term].pull):
                vector[:] = unit(vector * bool(sentence.plain.strip()) + pull)
        return vectors

    def _closeness(self, sentences: Sequence[Sentence], targets: np.ndarray) -> np.ndarray:
        return (self.student.encode([s.text for s in sentences], self.run.precision) * targets).sum(1)


def _array(side: torch.nn.ModuleDict) -> np.ndarray:
    return side["default"].get_parameter("weight").detach().float().cpu().numpy()


def _by_term(
    terms: Sequence[Term], sentences: Sequence[Sentence], before: np.ndarray, after: np.ndarray
) -> dict[str, Any]:
    owners = np.array([sentence.term for sentence in sentences])
    return {
        term.name: {
            "sentences": int(own.sum()),
            "before": float(before[own].mean()),
            "after": float(after[own].mean()),
        }
        for number, term in enumerate(terms)
        if (own := owners == number).any()
    }


def _language(named: str | None, terms: Sequence[Term], files: Sequence[CaptionFile]) -> str:
    """The one that the meanings are in; else the one that English captions are paired with."""
    present = list(dict.fromkeys(tag for file in files for tag in file.languages))
    if named:
        if (tag := language_tags([named])[0]) not in present:
            raise InputError(f"--pairs has no {named!r} column: it has {some(present)}.")
        return tag
    others = [tag for tag in present if tag != "en"]
    meant = {tag for term in terms for tag in term.meanings} - {"en", MEANING}
    if len(candidates := [tag for tag in others if tag in meant] or others or present) > 1:
        raise InputError(f"The queries could be in {some(candidates)}. Choose a --language.")
    return candidates[0]
