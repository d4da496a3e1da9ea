"""Dominance, and the twins that make it cheap.

Precision and recall take few values, so most of a population are twins: individuals with equal
objectives. The algorithms do their costly work once for each distinct point.
"""

from typing import NamedTuple

import moocore
import numpy as np
from numpy.typing import NDArray

from expander.evolution.compiling import kernel
from expander.evolution.selection import Floats, Indices, fittest

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash


class Twins(NamedTuple):
    """A pool as its distinct ``points``, in order of first appearance, and their ``counts``.

    Individual ``i`` stands on ``points[point_of[i]]``, as do ``earlier[i]`` individuals before it.
    """

    points: Floats
    counts: Indices
    point_of: Indices
    earlier: Indices

    @classmethod
    def of(cls, pool: Floats) -> "Twins":
        # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bits.
        point_of, earlier = _group_rows(np.add(pool, 0.0, order="C").view(np.uint64))
        return cls(pool.compress(earlier == 0, axis=0), np.bincount(point_of), point_of, earlier)

    def thinned(self, size: int) -> Indices:
        """At most ``size`` individuals, shared as evenly as can be among the points."""
        return fittest(self.earlier.astype(np.float64), size)


def dominates(these: Floats, those: Floats) -> NDArray[np.bool_]:
    """Whether each of these (rows) is nowhere worse and somewhere better than each of those."""
    no_worse = np.ones((len(these), len(those)), dtype=np.bool_)
    better = ~no_worse
    for ours, theirs in zip(these.T, those.T, strict=True):
        no_worse &= ours[:, None] >= theirs
        better |= ours[:, None] > theirs
    return no_worse & better


def nondominated(pool: Floats) -> Indices:
    """The positions of the Pareto set, twins included."""
    return np.flatnonzero(moocore.is_nondominated(pool, maximise=True, keep_weakly=True))


def distances(these: Floats, those: Floats) -> Floats:
    squares = np.zeros((len(these), len(those)))
    for ours, theirs in zip(these.T, those.T, strict=True):
        squares += np.square(ours[:, None] - theirs)
    return np.sqrt(squares)


@kernel()
def _group_rows(rows: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    """Number the distinct rows, through a hash table: several times as fast as sorting them."""
    point_of = np.zeros(len(rows), np.intp)
    earlier = np.zeros(len(rows), np.intp)
    mask = 2 ** int(np.log2(4 * len(rows) + 1)) - 1
    latest = np.full(mask + 1, -1, np.intp)  # the last row seen of the point in each slot
    points = 0
    for row in range(len(rows)):
        slot = _hash(rows, row) & mask
        while latest[slot] >= 0 and not _equal(rows, row, latest[slot]):
            slot = (slot + 1) & mask
        if latest[slot] < 0:
            point_of[row] = points
            points += 1
        else:
            point_of[row] = point_of[latest[slot]]
            earlier[row] = earlier[latest[slot]] + 1
        latest[slot] = row
    return point_of, earlier


@kernel()
def _hash(rows: NDArray[np.uint64], row: int) -> np.intp:
    mixed = np.uint64(0)
    for column in range(rows.shape[1]):
        mixed = (mixed ^ rows[row, column]) * _GOLDEN_RATIO
        mixed ^= mixed >> np.uint64(32)
    return np.intp(mixed >> np.uint64(1))


@kernel()
def _equal(rows: NDArray[np.uint64], row: int, other: int) -> bool:
    equal = True
    for column in range(rows.shape[1]):
        equal &= rows[row, column] == rows[other, column]
    return equal
