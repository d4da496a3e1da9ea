"""Unit vectors of one byte a dimension in an HNSW graph (Faiss), memory-mapped once stored."""

import importlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from expander.core.arrays import load_array, save_array
from expander.semantic.encoder import Vector, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Rows = NDArray[np.int64]
Quantized = NDArray[np.int8]

_FILE = "vectors.faiss"
_STEPS = 127
_LINKS = 16
_BATCH = 10_000  # vectors that are unpacked at a time


def _faiss() -> Any:
    """Imported late, as it is slow to load. Its type stubs lack much of what is used here."""
    return importlib.import_module("faiss")


def quantize(vector: Vector) -> Quantized:
    return np.asarray(np.round(vector * _STEPS), np.int8)


@dataclass(frozen=True)
class VectorIndex:
    """The vectors of the records in ``rows``, which are sorted."""

    rows: Rows
    _graph: Any

    @classmethod
    def build(cls, rows: Rows, dimensions: int, batches: Iterable[Quantized]) -> "VectorIndex":
        faiss = _faiss()
        as_given = faiss.ScalarQuantizer.QT_8bit_direct_signed
        graph = faiss.IndexHNSWSQ(dimensions, as_given, _LINKS, faiss.METRIC_INNER_PRODUCT)
        graph.hnsw.efConstruction = 64
        faiss.omp_set_num_threads(1)  # with more, each build gives another graph
        for vectors in batches:
            graph.add(vectors.astype(np.float32))
        return cls(rows, graph)

    def __len__(self) -> int:
        return len(self.rows)

    def nearest(self, vector: Vector, count: int) -> tuple[Rows, NDArray[np.float64]]:
        """The rows of the nearest records and their cosines, nearest first."""
        effort = _faiss().SearchParametersHNSW(efSearch=count)
        [products], [found] = self._graph.search(quantize(vector)[None], count, params=effort)
        return self.rows[found[found >= 0]], products[found >= 0].astype(np.float64) / _STEPS**2

    def centre(self, rows: Rows, weights: NDArray[np.float64]) -> Vector | None:
        """The weighted mean direction of those of the records that have a vector."""
        positions = np.minimum(self.rows.searchsorted(rows), len(self) - 1)
        held = self.rows[positions] == rows
        if not held.any():
            return None
        return unit(weights[held] @ self._graph.reconstruct_batch(positions[held]))

    def neighbours(self, count: int) -> "csr_array":
        """Vectors by vectors, with a one for each of the nearest others that is at all alike."""
        from scipy.sparse import csr_array  # serving needs no SciPy

        effort = _faiss().SearchParametersHNSW(efSearch=3 * count)
        searches = (
            self._graph.search(each, count + 1, params=effort) for _, each in self._batches()
        )
        products, found = map(np.concatenate, zip(*searches, strict=True))
        is_other = (found >= 0) & (products > 0) & (found != np.arange(len(self))[:, None])
        ones = np.ones(is_other.sum(), np.float32)
        return csr_array((ones, (np.nonzero(is_other)[0], found[is_other])), (len(self),) * 2)

    def centred_sums(self, weights: "csr_array") -> Vector:
        """For each column of weights, a sum of the directions from the mean vector to each one."""
        mean = sum(vectors.sum(axis=0) for _, vectors in self._batches()) / len(self)
        sums = np.zeros((weights.shape[1], self._graph.d), np.float32)
        for positions, vectors in self._batches():
            sums += weights[positions].T @ unit(vectors - mean)
        return sums

    def _batches(self) -> Iterator[tuple[slice, Vector]]:
        for first in range(0, len(self), _BATCH):
            count = min(_BATCH, len(self) - first)
            yield slice(first, first + count), self._graph.reconstruct_n(first, count)

    def save(self, folder: Path) -> None:
        faiss = _faiss()
        save_array(folder, "encoded_rows", self.rows)
        with (folder / _FILE).open("wb") as file:  # through Python, a full disk is an OSError
            faiss.write_index(self._graph, faiss.PyCallbackIOWriter(file.write))

    @classmethod
    def load(cls, folder: Path) -> "VectorIndex":
        faiss = _faiss()
        graph = faiss.read_index(str(folder / _FILE), faiss.IO_FLAG_MMAP_IFC)
        return cls(load_array(folder, "encoded_rows"), graph)
