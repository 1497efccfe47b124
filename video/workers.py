"""One job for each clip, on as many threads as there are cores. PyAV and torch both let go of the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch
from more_itertools import spy

from clipglot.core.console import log, progress_bar
from clipglot.video.sources import Source
from clipglot.video.timeline import VideoError

S = TypeVar("S")
T = TypeVar("T")


def side_by_side(
    job: Callable[[S], T], clips: Iterable[S], stopping: threading.Event | None = None
) -> Iterator[T]:
    """Results in order. `stopping` is set when long jobs should give up."""
    cores = torch.get_num_threads()
    first, clips = spy(clips, cores)
    workers = max(1, len(first))
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(cores // workers,))
    running: deque[Future[T]] = deque()
    try:
        for clip in clips:
            running.append(pool.submit(job, clip))
            if len(running) >= 8 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        if stopping:
            stopping.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def for_each_clip(
    job: Callable[[Source], T], sources: Sequence[Source], label: str, stopping: threading.Event | None = None
) -> Iterator[tuple[Source, T | None]]:
    """With a progress bar. A clip that cannot be used is named in the log, and gives None."""

    def attempt(source: Source) -> tuple[Source, T | None]:
        try:
            return source, job(source)
        except VideoError as error:
            log.error("Skipped %s", error)
            return source, None

    with progress_bar(label, len(sources), unit=" clips") as bar:
        for outcome in side_by_side(attempt, sources, stopping):
            bar.update()
            yield outcome
