"""What every algorithm is: a rule that says who is kept and who breeds.

Objectives are a matrix of individuals by objectives. All are maximised, and all must be finite.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Sizes(NamedTuple):
    population: int
    archive: int


class Selection(NamedTuple):
    """Positions in the pool: the elite joins the next pool, the parents breed the rest of it."""

    elite: Indices
    parents: Indices


class Rule(Protocol):
    def __call__(self, pool: Floats, children: int, sizes: Sizes, rng: Generator, /) -> Selection:
        """Select from a pool that holds this many children, followed by the last elite."""


def tournament(fitness: Floats, count: int, rng: Generator) -> Indices:
    """Winners of binary tournaments with replacement. The lower fitness wins."""
    first, second = rng.integers(len(fitness), size=(2, count))
    winners: Indices = np.where(fitness[first] <= fitness[second], first, second)
    return winners


def fittest(fitness: Floats, count: int) -> Indices:
    """The positions of the lowest values, in order of position; of equals, the first ones."""
    if count >= len(fitness):
        return np.arange(len(fitness))
    cutoff = np.sort(fitness)[count - 1]  # among so many ties, quicker than np.partition
    chosen = fitness < cutoff
    chosen[np.flatnonzero(fitness == cutoff)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
