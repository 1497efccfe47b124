"""One distillation, from users' files to a trained student."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from clipglot.core.captions import read_captions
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
from clipglot.distill.corpus import build_corpus
from clipglot.distill.lessons import Lessons
from clipglot.distill.options import DistillOptions
from clipglot.distill.start import start_student
from clipglot.distill.student import prepare_student
from clipglot.distill.targets import teacher_vectors
from clipglot.distill.task import DistillTask
from clipglot.video.teacher import load_text_encoder

_EPOCHS, _MOST_EPOCHS = 3, 8  # with neither limit given, and within --minutes


class Distillation:
    """Making one reads and checks every input, and writes nothing."""

    def __init__(
        self,
        options: DistillOptions,
        run: Run,
        wanted: Callable[[str], bool],
        kind: str,
        test_gallery: Gallery | None = None,
    ) -> None:
        self.options, self.run = options, run
        if not options.pairs:
            raise InputError("--pairs is missing. Give a table of English captions and their translations.")
        pairs, captions = (
            [read_captions(name, options.encoding) for name in names]
            for names in (options.pairs, options.captions)
        )
        self.corpus = build_corpus(pairs, captions, wanted, kind)
        self.gallery = open_gallery(options.train_gallery) if options.train_gallery else None
        anchors = {self.corpus.ids[item] for item in self.corpus.described[:, 0]}.union(
            self.gallery.ids if self.gallery else ()
        )
        for file in captions:
            if not any(item in anchors for row in file.rows for item in row.ids):
                raise InputError(
                    f"No id of {file.source}, such as {some(file.rows[0].ids)}, is in --pairs or --train-gallery. "
                    "A caption is learnt from its item's English captions or video."
                )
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
        prepare_student(self.student, options.frozen_layers)

    def train(self, seconds_needed_after: float = 0) -> None:
        """Train `student` in place, and give it its record."""
        options, run, student, corpus = self.options, self.run, self.student, self.corpus
        targets = teacher_vectors(self.teacher, corpus.english, run, self.workspace.scratch)
        space = Space.of(self.teacher)
        del self.teacher  # its memory is better spent on training
        release_memory()
        lessons = Lessons(corpus, student.tokenize(corpus.texts), targets, self.gallery, options)
        if not len(lessons.pairs):
            raise InputError("The teacher reached no pair within --minutes. Allow more time.")
        centring, chosen = start_student(student, lessons, options, run)
        counts = {name: len(getattr(lessons, name)) for name in ("pairs", "captions", "validation")}
        log.info("%(pairs)d pairs and %(captions)d captions to learn, %(validation)d pairs held out.", counts)
        log.info("Centring %(centring)g, whitening %(whitening)g.", chosen)
        earlier, seen = student.record, corpus.seen() | Seen.of(self.gallery.ids if self.gallery else (), ())
        known = (earlier.seen and seen | earlier.seen) if earlier else seen
        record = StudentRecord(space, centring, make_bank(targets), known, {})
        epochs = (
            options.epochs if options.epochs is not None else _MOST_EPOCHS if options.minutes else _EPOCHS
        )
        with rows_in_use(student, lessons.tokens):
            trainer = Trainer(
                DistillTask(student, lessons, options, run.precision), run, self.workspace.scratch
            )
            position = trainer.fit(epochs, run.seconds_left(less=seconds_needed_after))
        languages = sorted({*corpus.languages.tolist(), *(earlier.facts["languages"] if earlier else ())})
        training = counts | chosen | {"precision": run.precision} | dataclasses.asdict(position)
        facts = {"base_model": lasting_name(student.name), "languages": languages, "width": student.width}
        student.record = dataclasses.replace(
            record, facts=facts | {"run": self.workspace.run, "training": training}
        )
        student.name = str(run.out)
        del student.identity

    def save(self, folder: Path) -> None:
        assert self.student.record
        write_modules(self.student, folder)
        self.student.record.write(folder)
