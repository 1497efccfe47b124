"""The best items for query vectors: exactly in a small gallery, and through a measured first pass in a large one."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import xxhash

from clipglot.core import disk
from clipglot.core.console import log
from clipglot.core.errors import InputError, reading, writing
from clipglot.core.gallery import Gallery
from clipglot.core.hubness import WEIGHT, hubness
from clipglot.core.storage import FORMAT_VERSION, cache_folder, digest, read_manifest, write_manifest
from clipglot.core.vectors import unit
from clipglot.search.compressed import Compressed
from clipglot.search.items import Items

_RECALL = 0.95  # at 10, on the bank's queries; real ones are easier
_MEASURED_ON, _DEPTH, _SPARE = 500, 10, 6  # queries; candidates for each hit; extra ones ranked exactly
_RETRAINED_AT = 2  # times larger or smaller than when the codes were trained


def _drop_orphans(cache: Path) -> None:
    """The indexes of galleries that have been moved or deleted."""
    for folder in cache.glob("*/"):
        with suppress(InputError):
            if not Path(read_manifest(folder, "index").get("source", cache)).exists():
                shutil.rmtree(folder, ignore_errors=True)


class Index:
    """Scores are cosines, less each item's hubness if `correct`. `bank` holds typical queries."""

    def __init__(self, gallery: Gallery, bank: np.ndarray | None, correct: bool = True) -> None:
        self.items, self.bank = Items(gallery.vectors), bank if bank is not None and len(bank) else None
        self.correct = correct and self.bank is not None
        self.compressed: Compressed | None = None
        self.facts: dict[str, Any] = {"recall": 1.0}
        if len(self.items) <= disk.RESIDENT:
            self._correct(np.ones(len(self.items), bool))
            return
        bank_hash = None if self.bank is None else xxhash.xxh3_128_hexdigest(self.bank.tobytes())
        self.source = str(Path(gallery.name).resolve())
        name = digest([self.source, bank_hash, self.correct * WEIGHT])
        folder = cache_folder() / "indexes" / f"{name}-v{FORMAT_VERSION}"
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with filelock.FileLock(f"{folder}.lock"):
            self._open(folder, gallery.facts.get("data") or xxhash.xxh3_128_hexdigest(self._keys().data))

    def _keys(self) -> np.ndarray:
        hashes = (xxhash.xxh3_64_intdigest(row) for part in self.items.blocks() for row in self.items[part])
        return np.fromiter(hashes, np.uint64)

    def _correct(self, unknown: np.ndarray) -> None:
        if self.correct and self.bank is not None:
            for part in self.items.blocks():
                self.items.hubness[part][unknown[part]] = hubness(self.items[part][unknown[part]], self.bank)

    def _open(self, folder: Path, version: str) -> None:
        """After a change to the gallery, the trained codes and the hubness of its old items are used again."""
        keys, known = np.zeros(1, np.uint64), np.zeros(1, np.float32)
        try:
            if facts := read_manifest(folder, "index"):
                with reading(folder), np.load(folder / "items.npz") as arrays:
                    keys, known, self.compressed = arrays["keys"], arrays["hubness"], Compressed.read(folder)
        except InputError:
            facts = {}  # it is only a cache
        if facts.get("gallery") == version:
            self.items.hubness, self.facts = known, facts
            return
        log.info("Indexing %d items.", len(self.items))
        order, now = np.argsort(keys), self._keys()
        places = order[np.minimum(np.searchsorted(keys, now, sorter=order), len(keys) - 1)]
        self.items.hubness = known[places]
        self._correct(keys[places] != now)
        typical = self._typical_queries()
        width_fits = self.compressed and len(self.compressed.mean) == typical.shape[1] + 1
        if not (
            self.compressed
            and width_fits
            and 1 / _RETRAINED_AT < len(now) / facts["trained_on"] < _RETRAINED_AT
        ):
            self.compressed, facts = Compressed.train(self.items, typical), {"trained_on": len(now)}
        self.compressed.fill(self.items)
        self.facts = facts | {"gallery": version, "source": self.source} | self._tuned(typical)
        log.info("The index finds %.3f of the exact top ten.", self.facts["recall"])
        shutil.rmtree(folder, ignore_errors=True)
        _drop_orphans(folder.parent)
        try:
            with writing(folder):
                folder.mkdir()
                self.compressed.write(folder)
                np.savez(folder / "items.npz", keys=now, hubness=self.items.hubness)
                write_manifest(folder, "index", self.facts)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            log.warning("The index is not cached. %s", error)

    def _typical_queries(self) -> np.ndarray:
        if self.bank is not None:
            return self.bank
        rows = np.random.default_rng(0).integers(len(self.items), size=2048)
        return unit(self.items[rows] - self.items[rows].mean(0))

    def _tuned(self, typical: np.ndarray) -> dict[str, Any]:
        """The least effort that reaches `_RECALL`. If none does, the search is exact."""
        assert self.compressed
        queries = np.random.default_rng(0).permutation(typical)[:_MEASURED_ON]
        _, exact = self.items.exact(queries, 10)
        probes = max(8, self.compressed.coarse.nlist // 20)
        while probes <= self.compressed.coarse.nlist:
            self.facts = {"probes": probes}
            found = self.search(queries, 10)[1]
            if (recall := float((found[:, :, None] == exact[:, None]).any(1).mean())) >= _RECALL:
                return self.facts | {"recall": recall}
            probes = int(probes * 1.1) + 1
        return {"probes": None, "recall": 1.0}

    def search(
        self, queries: np.ndarray, k: int, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and rows, best first, of k items or of all that the mask allows."""
        count = len(self.items) if allowed is None else int(np.count_nonzero(allowed))
        if not (k := min(k, count)) or not len(queries):
            return np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), np.int64)
        if not (self.compressed and self.facts["probes"]) or count <= disk.RESIDENT // 10:
            return self.items.exact(queries, k, allowed)
        # A filter thins every list, and a larger k reaches further down them.
        probes = int(self.facts["probes"] * len(self.items) / count * max(1, k / 10) ** 0.5)
        depth = _DEPTH * max(10, k)
        parts = np.array_split(queries, 1 + len(queries) * k // 4096)
        found = [
            self.items.reranked(part, self.compressed.candidates(part, k + _SPARE, probes, depth, allowed), k)
            for part in parts
            if len(part)
        ]
        scores, rows = (np.concatenate(side) for side in zip(*found, strict=True))
        if (short := (rows < 0).any(1)).any():
            scores[short], rows[short] = self.items.exact(queries[short], k, allowed)
        return scores, rows
