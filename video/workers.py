"""One job for each clip, on as many threads as there are cores. PyAV and torch both let go of the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from clipglot.core.console import log, progress_bar
from clipglot.video.sources import Source
from clipglot.video.timeline import VideoError

T = TypeVar("T")


def for_each_clip(
    job: Callable[[Source], T], sources: Sequence[Source], label: str, stopping: threading.Event | None = None
) -> Iterator[tuple[Source, T | None]]:
    """Results in order. A clip that cannot be used is named in the log, and gives None.

    `stopping` is set when long jobs should give up.
    """
    cores = torch.get_num_threads()
    workers = max(1, min(cores, len(sources)))
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(cores // workers,))
    running: deque[Future[T]] = deque()
    try:
        with progress_bar(label, len(sources), unit=" clips") as bar:
            for number, source in enumerate(sources):
                running.extend(
                    pool.submit(job, ahead) for ahead in sources[number + len(running) : number + 8 * workers]
                )
                try:
                    result = running.popleft().result()
                except VideoError as error:
                    log.error("Skipped %s", error)
                    result = None
                bar.update()
                yield source, result
    finally:
        if stopping:
            stopping.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
