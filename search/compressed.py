"""The first pass over a large gallery: FAISS on a projection that suits the queries."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from clipglot.core.hubness import with_one
from clipglot.search.items import Items

_WIDTH = 192
_SPREAD = 0.25  # real queries vary more than a bank's centres do
_POINTS_A_LIST = 40


@dataclass
class Compressed:
    """Text lies far from video, so the directions in which videos vary most are not those that queries ask about.

    With M the queries' second moment, items x become y = P' M^(1/2) (x - mean), where P holds the leading
    components of M^(1/2) x, and queries become P' M^(-1/2) q. A squared error in y is then the expected squared
    error of a score, which is what k-means and product quantisation minimise.
    """

    mean: np.ndarray
    for_items: np.ndarray
    for_queries: np.ndarray
    coarse: Any  # lists of 4-bit codes of y
    fine: Any  # one byte for each dimension of x

    @classmethod
    def train(cls, items: Items, typical: np.ndarray) -> "Compressed":
        lists = int(2 * np.sqrt(len(items)))
        rows = np.sort(np.random.default_rng(0).permutation(len(items))[: _POINTS_A_LIST * lists])
        sample, queries = items.corrected(rows), with_one(typical).astype(float)
        moment = queries.T @ queries / len(queries)
        moment[:-1, :-1] += _SPREAD * np.eye(typical.shape[1]) / typical.shape[1]
        values, axes = np.linalg.eigh(moment)
        root, mean = (axes * np.sqrt(values)) @ axes.T, sample.mean(0)
        sample -= mean
        width = min(_WIDTH, typical.shape[1] // 2 * 2)
        leading = np.linalg.eigh(root @ (sample.T @ sample) @ root)[1][:, -width:]
        leading = (
            leading @ np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
        )  # evens the variance
        for_items, for_queries = (root @ leading).astype("f"), np.linalg.solve(root, leading).astype("f")
        centres = faiss.Kmeans(width, lists, niter=8, seed=0, min_points_per_centroid=1)
        centres.train(sample @ for_items)
        coarse: Any = faiss.index_factory(width, f"IVF{lists},PQ{width}x4fsr", faiss.METRIC_INNER_PRODUCT)
        coarse.quantizer.add(centres.centroids)
        coarse.train(sample @ for_items)
        fine = faiss.IndexScalarQuantizer(
            len(mean), faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
        )
        fine.train(sample)
        return cls(mean, for_items, for_queries, coarse, fine)

    def fill(self, items: Items) -> None:
        """An item goes in the list of its nearest centre, while a query opens those that score highest."""
        self.coarse.reset()
        self.fine.reset()
        self.fine.codes.resize(len(items) * self.fine.code_size)  # or it would double as it grows
        self.fine.codes.resize(0)
        scoring, self.coarse.quantizer.metric_type = self.coarse.quantizer.metric_type, faiss.METRIC_L2
        for part in items.blocks():
            block = items.corrected(part) - self.mean
            self.coarse.add(block @ self.for_items)
            self.fine.add(block)
        self.coarse.quantizer.metric_type = scoring

    def candidates(
        self, queries: np.ndarray, k: int, probes: int, depth: int, allowed: np.ndarray | None
    ) -> np.ndarray:
        """Rows (Q, k), the best by `fine` of `depth` from `coarse`. -1 fills a row that found too few."""
        first: Any = faiss.SearchParametersIVF()
        both: Any = faiss.IndexRefineSearchParameters()
        first.nprobe, both.k_factor, both.base_index_params = probes, max(1, depth / k), first
        if allowed is not None:
            bits = np.packbits(allowed, bitorder="little")
            first.sel = selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))  # noqa: F841 - must outlive the search
        return self._joined.search(with_one(queries), k, params=both)[1]

    @cached_property
    def _joined(self) -> Any:
        projection = faiss.LinearTransform(*self.for_queries.shape)
        faiss.copy_array_to_vector(self.for_queries.T.ravel(), projection.A)
        projection.is_trained = True
        return faiss.IndexRefine(faiss.IndexPreTransform(projection, self.coarse), self.fine)

    def write(self, folder: Path) -> None:
        np.savez(folder / "projection.npz", self.mean, self.for_items, self.for_queries)
        for name in ("coarse", "fine"):
            faiss.write_index(getattr(self, name), str(folder / f"{name}.faiss"))

    @classmethod
    def read(cls, folder: Path) -> "Compressed":
        with np.load(folder / "projection.npz") as arrays:
            mean, for_items, for_queries = arrays.values()
        coarse, fine = (faiss.read_index(str(folder / f"{name}.faiss")) for name in ("coarse", "fine"))
        return cls(mean, for_items, for_queries, coarse, fine)
