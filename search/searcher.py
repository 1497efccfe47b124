"""Sentences or videos in, clips out."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from clipglot.core.errors import InputError
from clipglot.core.query_encoder import QueryEncoder, text_list
from clipglot.deploy.loading import with_adapters
from clipglot.search.filters import Where
from clipglot.search.models import choose_bank, load_query_encoder, video_vector
from clipglot.search.moments import Moment, find_moment
from clipglot.search.view import View, version_of
from clipglot.search.words import word_effects


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    path: str | None = None
    start: float | None = None  # seconds into the file, for a shot or a manifest's range
    end: float | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    moment: Moment | None = None  # where the gallery has frame vectors
    words: list[tuple[str, float]] | None = None  # with `explain`: the cosine that each word adds


class Searcher:
    """Follows its gallery as clips are added and removed. Several threads may search at once."""

    def __init__(
        self,
        gallery: str | Path,
        model: str | Path,
        adapters: Sequence[str | Path] = (),
        *,
        blocked: Collection[str] = (),
        hubness: bool = True,
        bank: str | None = None,
        serving: bool = False,
    ) -> None:
        """`serving` tunes an export for many queries at once, and not for the quickest single one."""
        self.source, self.student = Path(gallery).absolute(), load_query_encoder(model, serving=serving)
        self.use_adapters(adapters)
        blocked = [blocked] if isinstance(blocked, str) else list(blocked)
        self._settings = (self.student, choose_bank(bank, [self.student])(self.student), hubness, blocked)
        self._view, self._lock = View(self.source, *self._settings), threading.Lock()

    def use_adapters(self, adapters: Sequence[str | Path]) -> None:
        """Searches under way finish with the old ones. If a new one is refused, nothing changes."""
        self.encoder: QueryEncoder = with_adapters(self.student, adapters) if adapters else self.student

    @property
    def view(self) -> View:
        with self._lock:
            if version_of(self.source) != self._view.version:
                self._view = View(self.source, *self._settings)
            return self._view

    def search(
        self,
        texts: str | Sequence[str],
        k: int = 10,
        *,
        where: Where | None = None,
        explain: bool = False,
        adapters: bool = True,
    ) -> list[list[Hit]]:
        """For each text, its k best clips among those whose metadata has the values of `where`."""
        encoder, texts = self.encoder if adapters else self.student, text_list(texts)
        if not all(text.strip() for text in texts):
            raise InputError("A query is empty.")
        queries = encoder.encode(texts)
        effects = (
            [word_effects(encoder, *pair) for pair in zip(texts, queries, strict=True)] if explain else None
        )
        return self.search_vectors(queries, k, where=where, effects=effects)

    def search_vectors(
        self,
        queries: np.ndarray,
        k: int = 10,
        *,
        where: Where | None = None,
        effects: Sequence[tuple[list[str], np.ndarray]] | None = None,
    ) -> list[list[Hit]]:
        view = self.view
        return _hits(
            view, queries, *view.index.search(queries, _checked(k), view.filter.mask(where)), effects
        )

    def search_video(self, video: str | Path, k: int = 10, *, where: Where | None = None) -> list[Hit]:
        """The clips most like a clip of the gallery, or a video file. Hubness is about text, and plays no part."""
        view = self.view
        query, allowed = self.video_vector(video)[None], view.filter.mask(where)
        if not (k := min(_checked(k), len(view.index.items) if allowed is None else int(allowed.sum()))):
            return []
        return _hits(view, query, *view.index.items.exact(query, k, allowed, plain=True))[0]

    def video_vector(self, video: str | Path) -> np.ndarray:
        view = self.view
        row = view.row_of(str(video))
        return video_vector(view.gallery, Path(video)) if row is None else np.array(view.gallery.vectors[row])


def _checked(k: int) -> int:
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    return k


def _hits(
    view: View,
    queries: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    effects: Sequence[tuple[list[str], np.ndarray]] | None = None,
) -> list[list[Hit]]:
    gallery, hits = view.gallery, list[list[Hit]]()
    items = iter(gallery.items.take(rows.ravel()).to_pylist())
    for number, query in enumerate(queries):
        hits.append([])
        for score, row, item in zip(scores[number].tolist(), rows[number].tolist(), items, strict=False):
            words = None
            if effects:
                words = list(
                    zip(effects[number][0], (effects[number][1] @ gallery.vectors[row]).tolist(), strict=True)
                )
            path, start, end = map(item.get, ("path", "start", "end"))
            moment = find_moment(gallery, row, item, query)
            hits[-1].append(
                Hit(item["id"], score, path, start, end, dict(item.get("metadata") or ()), moment, words)
            )
    return hits
