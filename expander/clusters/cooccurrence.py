"""Which words share records, on compiled kernels.

The matrix of words by words is never held. A kernel counts one word's row at a time, so memory is
linear in the collection, and time in the sum of the squares of the records' lengths.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.evolution.compiling import kernel

NOBODY = -1
"""Fills the row of a word that has too few neighbours."""

_LEAST_SHARED = 2  # any two words may meet once


class Lists(NamedTuple):
    """A sparse matrix for kernels: row ``i`` lies between ``starts[i]`` and ``starts[i + 1]``."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]
    weights: NDArray[np.float32]

    @classmethod
    def of(cls, matrix: csr_array) -> "Lists":
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float32),
        )


class _Tally(NamedTuple):
    """One word's row. ``met`` lists the places that are not zero, so clearing them is cheap."""

    met: NDArray[np.int32]
    shared: NDArray[np.int32]
    products: NDArray[np.float64]


class Cooccurrence:
    """Of the columns of a matrix of records by words."""

    def __init__(self, matrix: csr_array) -> None:
        self._words = Lists.of(matrix)
        self._records = Lists.of(matrix.T.tocsr())
        self._size = matrix.shape[1]

    def by_jaccard(self, count: int) -> NDArray[np.int32]:
        """Each word's ``count`` nearest neighbours by the Jaccard index, nearest first."""
        return self._nearest(count, by_jaccard=True)[0]

    def by_weight(self, count: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Each word's neighbours by the dot product of their columns, and those products.

        A word that shares no more records with it than chance can explain is no neighbour.
        """
        return self._nearest(count, by_jaccard=False)

    def affinities(self, groups: NDArray[np.int32]) -> NDArray[np.float32]:
        """For each row of words, a square matrix of how reliably each two of them go together.

        That is their Jaccard index, with one of the shared records put down to chance.
        """
        affinities = np.zeros((*groups.shape, groups.shape[1]), np.float32)
        places = np.argsort(groups, axis=None, kind="stable")
        starts = np.searchsorted(groups.ravel()[places], np.arange(self._size + 1))
        _fill_affinities(
            self._words, self._records, self._tally(), groups, places, starts, affinities
        )
        return affinities

    def _nearest(
        self, count: int, *, by_jaccard: bool
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        neighbours = np.full((self._size, count), NOBODY, np.int32)
        scores = np.zeros(neighbours.shape, np.float32)
        _fill_nearest(self._words, self._records, self._tally(), by_jaccard, neighbours, scores)
        return neighbours, scores

    def _tally(self) -> _Tally:
        size = self._size
        return _Tally(np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size))


@kernel()
def _fill_nearest(
    words: Lists,
    records: Lists,
    tally: _Tally,
    by_jaccard: bool,
    neighbours: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    total = len(words.starts) - 1
    for word in range(len(neighbours)):
        met = _count(word, words, records, tally)
        for other in met:
            shared = tally.shared[other]
            if other == word or shared < _LEAST_SHARED:
                continue
            first, second = _frequency(records, word), _frequency(records, other)
            jaccard = shared / (first + second - shared)
            score = np.float32(jaccard if by_jaccard else tally.products[other])
            if score > scores[word, -1] and (
                by_jaccard or _beyond_chance(shared, first, second, total)
            ):
                _insert(neighbours[word], scores[word], other, score)
        _clear(tally, met)


@kernel()
def _fill_affinities(
    words: Lists,
    records: Lists,
    tally: _Tally,
    groups: NDArray[np.int32],
    places: NDArray[np.intp],
    starts: NDArray[np.intp],
    affinities: NDArray[np.float32],
) -> None:
    """``places[starts[word]:starts[word + 1]]`` are the word's flat positions in ``groups``."""
    for word in range(len(starts) - 1):
        met = _count(word, words, records, tally)
        for place in places[starts[word] : starts[word + 1]]:
            group, slot = divmod(place, groups.shape[1])
            for other_slot, other in enumerate(groups[group]):
                if other != NOBODY and other != word and tally.shared[other]:
                    shared = tally.shared[other]
                    either = _frequency(records, word) + _frequency(records, other) - shared
                    affinities[group, slot, other_slot] = (shared - 1) / either
        _clear(tally, met)


@kernel()
def _count(word: int, words: Lists, records: Lists, tally: _Tally) -> NDArray[np.int32]:
    """Tally the words in this word's records, and return them."""
    met = 0
    for posting in range(records.starts[word], records.starts[word + 1]):
        record = records.items[posting]
        for entry in range(words.starts[record], words.starts[record + 1]):
            other = words.items[entry]
            if not tally.shared[other]:
                tally.met[met] = other
                met += 1
            tally.shared[other] += 1
            tally.products[other] += records.weights[posting] * words.weights[entry]
    return tally.met[:met]


@kernel()
def _clear(tally: _Tally, met: NDArray[np.int32]) -> None:
    for word in met:
        tally.shared[word] = 0
        tally.products[word] = 0


@kernel(inline="always")
def _frequency(records: Lists, word: int) -> int:
    return int(records.starts[word + 1] - records.starts[word])


@kernel()
def _beyond_chance(shared: int, first: int, second: int, total: int) -> bool:
    """Dunning's log-likelihood ratio, held to the Bayesian information criterion's ln(records)."""
    ratio = 2 * (
        _surprise(shared, first * second / total)
        + _surprise(first - shared, first * (total - second) / total)
        + _surprise(second - shared, second * (total - first) / total)
        + _surprise(total - first - second + shared, (total - first) * (total - second) / total)
    )
    return shared * total > first * second and ratio > math.log(total)


@kernel()
def _surprise(seen: int, expected: float) -> float:
    return seen * math.log(seen / expected) if seen else 0.0


@kernel()
def _insert(
    neighbours: NDArray[np.int32], scores: NDArray[np.float32], word: int, score: np.float32
) -> None:
    """Put a word into a list that is sorted by falling score. The last one drops out."""
    place = len(scores) - 1
    while place and scores[place - 1] < score:
        neighbours[place], scores[place] = neighbours[place - 1], scores[place - 1]
        place -= 1
    neighbours[place], scores[place] = word, score
