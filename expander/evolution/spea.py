"""SPEA (Zitzler and Thiele, 1999).

An archive keeps the Pareto set, cut down by average-linkage clustering. Archive and children breed
together. Distances are in the objectives' own units, so these should have like ranges.
"""

import numpy as np
from numpy.random import Generator

from expander.evolution.pareto import Twins, distances, dominates, nondominated
from expander.evolution.selection import Floats, Indices, Selection, Sizes, tournament


def select(pool: Floats, children: int, sizes: Sizes, rng: Generator) -> Selection:
    front = nondominated(pool)
    elite = front[reduce_by_clustering(pool[front], sizes.archive)]
    breeders = np.concatenate([elite, np.arange(children)])
    fitness = strength_fitness(pool[elite], pool[:children])
    return Selection(elite, breeders[tournament(fitness, sizes.population, rng)])


def strength_fitness(archive: Floats, population: Floats) -> Floats:
    """The archive's strengths, then one plus the strengths of each individual's dominators."""
    members, individuals = Twins.of(archive), Twins.of(population)
    dominance = dominates(members.points, individuals.points)
    strength = dominance @ individuals.counts / (len(population) + 1)
    burden = (dominance * (strength * members.counts)[:, None]).sum(axis=0)
    return np.concatenate([strength[members.point_of], 1 + burden[individuals.point_of]])


def reduce_by_clustering(front: Floats, size: int) -> Indices:
    """Merge the closest clusters until ``size`` are left, and keep each one's central member."""
    twins = Twins.of(front)
    if len(twins.points) <= size:
        return twins.thinned(size)  # only twins get merged, and they have no centre

    from scipy.cluster.hierarchy import linkage  # slow to import, and seldom needed

    clusters = {member: [member] for member in range(len(front))}
    merges = linkage(front, method="average")[: len(front) - size, :2].astype(np.intp)
    for merged, (left, right) in enumerate(merges, start=len(front)):
        clusters[merged] = clusters.pop(left) + clusters.pop(right)
    return np.sort([_central(front, sorted(members)) for members in clusters.values()])


def _central(front: Floats, members: list[int]) -> int:
    return members[int(distances(front[members], front[members]).sum(axis=1).argmin())]
