"""MOGA (Fonseca and Fleming, 1993), as López-Herrera, Herrera-Viedma and Herrera (2009) state it.

An individual breeds in proportion to one over its rank, which is one more than the number that
dominate it. There is no elitism: what a generation loses stays lost.
"""

import numpy as np
from numpy.random import Generator

from expander.evolution.pareto import Twins, dominates
from expander.evolution.selection import Floats, Indices, Selection, Sizes


def select(pool: Floats, children: int, sizes: Sizes, rng: Generator) -> Selection:
    rank = ranks(pool[:children])
    parents = universal_sample(1 / rank, sizes.population, rng)
    return Selection(elite=np.flatnonzero(rank == 1), parents=parents)


def ranks(population: Floats) -> Floats:
    twins = Twins.of(population)
    dominators = twins.counts.astype(np.float64) @ dominates(twins.points, twins.points)
    return 1 + dominators[twins.point_of]


def universal_sample(shares: Floats, count: int, rng: Generator) -> Indices:
    """Baker's sampling: everyone is drawn as often as is their share, rounded up or down."""
    wheel = np.cumsum(shares)
    pointers = (rng.random() + np.arange(count)) / count * wheel[-1]
    return rng.permutation(np.searchsorted(wheel, pointers))
