"""Requests that arrive together are answered together."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Any

_MOST_TEXTS = 64


class Batcher:
    """Nobody waits for a batch to fill: it is whatever queued up while the last one ran."""

    def __init__(self) -> None:
        self.waiting: dict[
            Hashable, tuple[Callable[[list[str]], Sequence[Any]], list[tuple[str, asyncio.Future]]]
        ] = {}
        self.worker: asyncio.Task | None = None

    async def run(
        self, key: Hashable, work: Callable[[list[str]], Sequence[Any]], texts: Sequence[str]
    ) -> list[Any]:
        """`work` gives one result for each text. Requests with equal keys must have the same `work`."""
        futures = [asyncio.get_running_loop().create_future() for _ in texts]
        self.waiting.setdefault(key, (work, []))[1].extend(zip(texts, futures, strict=True))
        if not self.worker or self.worker.done():
            self.worker = asyncio.create_task(self._drain())
        return await asyncio.gather(*futures)

    async def _drain(self) -> None:
        while self.waiting:
            work, queue = self.waiting.pop(key := next(iter(self.waiting)))
            if rest := queue[_MOST_TEXTS:]:
                self.waiting[key] = work, rest
            texts, futures = zip(*queue[:_MOST_TEXTS], strict=True)
            try:
                results = await asyncio.to_thread(work, list(texts))
            except Exception as error:
                for future in futures:
                    future.done() or future.set_exception(error)
            else:
                for future, result in zip(futures, results, strict=True):
                    future.done() or future.set_result(result)
