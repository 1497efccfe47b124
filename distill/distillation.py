"""One distillation, from users' files to a trained student."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from accelerate.utils import gather_object

from clipglot.core.console import log
from clipglot.core.embedding_rows import rows_in_use
from clipglot.core.errors import InputError, some
from clipglot.core.gallery import Gallery, choose_teacher, open_gallery
from clipglot.core.hardware import release_memory
from clipglot.core.hub import lasting_name
from clipglot.core.hubness import make_bank
from clipglot.core.models.load import load_encoder
from clipglot.core.models.modules import write_modules
from clipglot.core.overlap import Seen
from clipglot.core.record import StudentRecord
from clipglot.core.run import Run
from clipglot.core.space import Space
from clipglot.core.training import Trainer
from clipglot.distill.contrastive import ContrastiveTask
from clipglot.distill.corpus import read_corpus
from clipglot.distill.lessons import Lessons
from clipglot.distill.options import DistillOptions
from clipglot.distill.shrink import cut_vocabulary, keep_layers
from clipglot.distill.start import start_student
from clipglot.distill.student import prepare_student
from clipglot.distill.targets import teacher_vectors
from clipglot.distill.task import DistillTask
from clipglot.distill.trust import SUSPECT, SUSPECTS_FILE, write_suspects
from clipglot.video.teacher import load_text_encoder

_EPOCHS, _MOST_EPOCHS = 3, 8  # with neither limit given, and within --minutes
_FIRST_STAGE = 0.85  # of the time, if there is a second


class Distillation:
    """Making one reads and checks every input, and writes nothing."""

    def __init__(self, options: DistillOptions, run: Run, test_gallery: Gallery | None = None) -> None:
        self.options, self.run = options, run
        self.corpus = read_corpus(options)
        self.gallery = open_gallery(options.train_gallery) if options.train_gallery else None
        self.corpus.require_anchors(places := self.corpus.places_in(self.gallery))
        if options.contrastive_epochs and (places < 0).all():
            raise InputError("--contrastive-epochs needs a --train-gallery that holds the captions' videos.")
        if not (teacher := choose_teacher(options.teacher, self.gallery, test_gallery)):
            raise InputError("--teacher is missing, and no gallery records one.")
        self.teacher = load_text_encoder(teacher, options.tokenizer, run.device)
        if self.gallery:
            self.gallery.require_teacher(self.teacher)
        self.student = load_encoder(options.student, options.student_tokenizer).to(run.device)
        videos = self.gallery and self.gallery.identity()
        models = {"teacher": self.teacher.identity, "student": self.student.identity}
        self.workspace = run.workspace(
            models | {"pairs": self.corpus.identity, "captions": None, "train_gallery": videos}
        )
        self.space, self.languages = Space.of(self.teacher), set(np.unique(self.corpus.languages).tolist())
        earlier = self.student.record
        self.earlier = earlier if earlier and earlier.space.is_same(self.space) else None
        # Languages that the student knows and the files lack. Nothing could rehearse them.
        self.absent = (
            sorted(set(self.earlier.facts["languages"]) - self.languages - {"en"}) if self.earlier else []
        )
        if self.absent and (options.layers or options.vocabulary):
            raise InputError(f"Shrinking would lose {some(self.absent)}. Give pairs for those languages too.")
        if options.layers:
            keep_layers(self.student, options.layers)
        prepare_student(self.student, options.frozen_layers, only_embeddings=bool(self.absent))
        if options.vocabulary:
            cut_vocabulary(self.student, self.corpus.texts, options.vocabulary)
            self.student.transformer.get_input_embeddings().requires_grad_(not options.frozen_layers)

    def train(self, seconds_needed_after: float = 0) -> None:
        """Train `student` in place, and give it its record."""
        options, run, student, corpus = self.options, self.run, self.student, self.corpus
        targets = teacher_vectors(self.teacher, corpus.english, run, self.workspace.scratch)
        del self.teacher  # its memory is better spent on training
        release_memory()
        lessons = Lessons(corpus, student.tokenize(corpus.texts), targets, self.gallery, options)
        del targets  # centring replaces them
        if not len(lessons.pairs):
            raise InputError("The teacher reached no pair within --minutes. Allow more time.")
        if self.absent and self.earlier:
            log.info(
                "To keep %s as they are, only tokens that are new to the student learn.",
                some(self.absent, 20),
            )
            centring, fixed = self.earlier.centring, self.earlier.tokens
            chosen = {name: self.earlier.facts["training"][name] for name in ("centring", "whitening")}
            lessons.centre(centring)
        else:
            (centring, chosen), fixed = start_student(student, lessons, options, run), None
        counts = {name: len(getattr(lessons, name)) for name in ("pairs", "captions", "validation")}
        log.info("%(pairs)d pairs and %(captions)d captions to learn, %(validation)d pairs held out.", counts)
        log.info("Centring %(centring)g, whitening %(whitening)g.", chosen)
        bank = make_bank(lessons.targets)
        with rows_in_use(student, lessons.tokens, fixed):
            training = (
                counts | chosen | {"precision": run.precision} | self._stages(lessons, seconds_needed_after)
            )
        self.doubts = np.max(gather_object([lessons.doubts]), axis=0)
        if options.down_weight:
            training["suspect_pairs"] = int((self.doubts > SUSPECT).sum())
            log.info(
                "%d pairs look badly translated. %s lists the worst.",
                training["suspect_pairs"],
                SUSPECTS_FILE,
            )
        earlier, seen = student.record, corpus.seen() | Seen.of(self.gallery.ids if self.gallery else (), ())
        known = (earlier.seen and seen | earlier.seen) if earlier else seen
        languages = sorted({*self.languages, *self.absent})
        facts = {"base_model": lasting_name(student.name), "languages": languages, "width": student.width}
        facts |= {"run": self.workspace.run, "training": training}
        tokens = np.unique(lessons.tokens.ids) if fixed is None else np.union1d(lessons.tokens.ids, fixed)
        student.record = StudentRecord(self.space, centring, bank, known, facts, tokens)
        student.name = str(run.out)
        del student.identity

    def _stages(self, lessons: Lessons, seconds_needed_after: float) -> dict[str, Any]:
        options, run, scratch = self.options, self.run, self.workspace.scratch
        epochs = (
            options.epochs if options.epochs is not None else _MOST_EPOCHS if options.minutes else _EPOCHS
        )
        left, share = (
            run.seconds_left(less=seconds_needed_after),
            _FIRST_STAGE if options.contrastive_epochs else 1,
        )
        trainer = Trainer(DistillTask(self.student, lessons, options, run.precision), run, scratch)
        position = trainer.fit(epochs, left and left * share)
        if not options.contrastive_epochs or position.diverged:
            return dataclasses.asdict(position)
        if run.is_main:
            trainer.checkpoint.save(position)  # a resumed run finds this stage done
        trainer = Trainer(
            ContrastiveTask(self.student, lessons, options, run.precision), run, scratch / "contrastive"
        )
        second = trainer.fit(options.contrastive_epochs, run.seconds_left(less=seconds_needed_after))
        return dataclasses.asdict(position) | {
            "contrastive": dataclasses.asdict(second),
            "diverged": second.diverged,
        }

    def save(self, folder: Path) -> None:
        assert self.student.record
        write_modules(self.student, folder)
        self.student.record.write(folder)
        if self.options.down_weight:
            write_suspects(self.corpus, self.doubts, folder)
