"""The comparison with which a recipe ends, if it was given a test gallery and queries."""

import time
from collections.abc import Sequence
from pathlib import Path

from clipglot.core.encoder import TextEncoder
from clipglot.core.errors import InputError
from clipglot.core.gallery import open_gallery
from clipglot.core.run import Run
from clipglot.eval.comparison import Comparison
from clipglot.eval.queries import read_queries
from clipglot.eval.report import print_report, write_report
from clipglot.video.teacher import load_text_encoder

_SAVING_SECONDS = 12
_TIMED_QUERIES = 128


class FinalReport:
    def __init__(self, gallery: Path | None, queries: Sequence[str], encoding: str | None) -> None:
        if bool(gallery) != bool(queries):
            raise InputError("--gallery and --queries go together: the report scores one against the other.")
        self.gallery = open_gallery(gallery) if gallery else None
        self.files = read_queries(queries, self.gallery, encoding) if self.gallery else []
        self.comparison: Comparison | None = None

    def compare_with(self, teacher: TextEncoder) -> None:
        self.comparison = Comparison(self.gallery, self.files, teacher) if self.gallery else None

    def prepare(self, student: TextEncoder, run: Run) -> float:
        """Estimate the seconds that saving and the student's part will take."""
        if not (self.comparison and run.is_main and run.options.minutes):
            return _SAVING_SECONDS
        texts = [text for queries in self.files for text in queries.file.texts()]
        sample, began = texts[:: 1 + len(texts) // _TIMED_QUERIES], time.time()
        student.encode(sample)
        return _SAVING_SECONDS + 1.2 * (time.time() - began) * len(texts) / len(sample)

    def finish(self, student: TextEncoder, run: Run) -> None:
        """A run that found its result already there has trained nothing, so it loads the saved student."""
        if self.comparison and run.is_main:
            saved = student if student.name == str(run.out) else load_text_encoder(run.out, device=run.device)
            report = self.comparison.report([saved])
            write_report(report, run.out, self.comparison.gallery)
            print_report(report)
