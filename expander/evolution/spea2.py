"""SPEA2 (Zitzler, Laumanns and Thiele, 2002).

An archive of fixed size is the only breeder. It is filled up with the best dominated individuals,
or truncated where it is densest. Distances are in the objectives' own units, as in SPEA.
"""

import math

import numpy as np
from numpy.random import Generator

from expander.evolution.pareto import Twins, distances, dominates
from expander.evolution.selection import Floats, Indices, Selection, Sizes, fittest, tournament


def select(pool: Floats, children: int, sizes: Sizes, rng: Generator) -> Selection:
    twins = Twins.of(pool)
    fitness = raw_fitness(twins)
    # Density is below one and only breaks ties, so those who cannot get in need none.
    cutoff = fitness[twins.point_of][fittest(fitness[twins.point_of], sizes.archive)].max()
    contenders = np.flatnonzero(fitness <= cutoff)
    fitness[contenders] += density(twins, contenders)
    fitness = fitness[twins.point_of]

    front = np.flatnonzero(fitness < 1)
    if len(front) > sizes.archive:
        elite = front[truncate(pool[front], sizes.archive)]
    else:
        elite = fittest(fitness, sizes.archive)
    return Selection(elite, elite[tournament(fitness[elite], sizes.population, rng)])


def raw_fitness(twins: Twins) -> Floats:
    """For each point, the sum over its dominators of how many individuals those dominate."""
    dominance = dominates(twins.points, twins.points).astype(np.float64)
    strength = dominance @ twins.counts
    return (strength * twins.counts) @ dominance


def density(twins: Twins, points: Indices) -> Floats:
    """One over two plus the distance to the k-th neighbour, k being the root of the pool's size."""
    pool_size = len(twins.point_of)
    k = min(math.isqrt(pool_size), pool_size - 1)
    to_everyone = distances(twins.points[points], twins.points)[:, twins.point_of]
    return 1 / (2 + np.partition(to_everyone, k, axis=1)[:, k])  # place 0 is the point itself


def truncate(front: Floats, size: int) -> Indices:
    """Drop whoever is nearest to another, ties going to the next nearest, until few are left."""
    twins = Twins.of(front)
    if len(twins.points) <= size:
        return twins.thinned(size)  # at a distance of zero, twins always go first

    apart = distances(twins.points, twins.points)
    np.fill_diagonal(apart, np.inf)
    nearest = apart.min(axis=1)
    kept = np.ones(len(apart), dtype=np.bool_)
    for _ in range(len(apart) - size):
        closest = np.flatnonzero(nearest == nearest.min())
        neighbours = np.sort(apart[closest], axis=1).tolist()
        dropped = closest[neighbours.index(min(neighbours))]
        bereft = kept & (apart[:, dropped] == nearest)
        kept[dropped] = False
        apart[dropped] = apart[:, dropped] = nearest[dropped] = np.inf
        nearest[bereft] = apart[bereft].min(axis=1)
    return np.flatnonzero(twins.earlier == 0)[kept]
