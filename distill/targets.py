"""The teacher's vectors for a corpus, within the time that a run can spare."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clipglot.core.cache import CHUNK, VectorCache
from clipglot.core.console import log, progress_bar
from clipglot.core.disk import Vectors
from clipglot.core.encoder import TextEncoder
from clipglot.core.run import Run
from clipglot.core.storage import read_json, write_json

_SHARE_OF_TIME = 0.35
_FIRST_CHUNK = 256


def teacher_vectors(teacher: TextEncoder, english: Sequence[str], run: Run, scratch: Path) -> Vectors:
    """Vectors for as many of the first sentences as time allows. A resumed run gets the same number."""
    cache, plan = VectorCache.of(teacher, run.precision), scratch / "targets.json"
    resuming = (scratch / "checkpoint.safetensors").exists()
    resumed = run.agreed(read_json(plan, f"delete {scratch} to start again") if resuming else None)
    left = None if resumed else run.seconds_left()
    deadline = time.time() + _SHARE_OF_TIME * left if left is not None else np.inf
    wanted, done = resumed or len(english), 0
    with progress_bar("Teacher", wanted, unit=" sentences") as bar:
        while done < wanted and run.agreed(not done or time.time() < deadline):
            stop = min(wanted, done + run.processes * min(CHUNK, max(_FIRST_CHUNK, done)))
            cache.encode(english[done + run.rank : stop : run.processes])
            bar.update(stop - done)
            done = stop
    if done < len(english):
        log.warning(
            "--minutes left time for the teacher to encode %d of %d English captions. "
            "They are cached, so the next run gets further.",
            done,
            len(english),
        )
    if run.is_main:
        write_json(plan, done)
    run.accelerator.wait_for_everyone()
    blocks = (cache.encode(english[at : min(done, at + CHUNK)]) for at in range(0, done, CHUNK))
    return Vectors.spilled(blocks, done, teacher.width)
