"""NSGA-II (Deb, Pratap, Agrawal and Meyarivan, 2002).

Parents and children compete for the population's places, by front and then by crowding distance.
Of twins, the first gets the point's distance and the others none.
"""

import moocore
import numpy as np
from numpy.random import Generator

from expander.evolution.compiling import kernel
from expander.evolution.pareto import Twins
from expander.evolution.selection import Floats, Indices, Selection, Sizes, fittest, tournament


def select(pool: Floats, children: int, sizes: Sizes, rng: Generator) -> Selection:
    fitness = crowded_fitness(pool)
    elite = fittest(fitness, sizes.population)
    return Selection(elite, elite[tournament(fitness[elite], sizes.population, rng)])


def crowded_fitness(pool: Floats) -> Floats:
    """The crowded comparison as one number: the front, from 0, plus at most a half if crowded."""
    twins = Twins.of(pool)
    fronts = moocore.pareto_rank(-twins.points).astype(np.intp)
    room = crowding_distances(twins.points, fronts)[twins.point_of]
    fitness: Floats = fronts[twins.point_of] + 1 / (2 + np.where(twins.earlier, 0.0, room))
    return fitness


def crowding_distances(points: Floats, fronts: Indices) -> Floats:
    room = np.zeros(len(points))
    for values in np.ascontiguousarray(points.T):
        _add_gaps(room, values, np.argsort(values, kind="stable"), fronts)
    return room


@kernel()
def _add_gaps(room: Floats, values: Floats, ascending: Indices, fronts: Indices) -> None:
    """Add the gap between each point's neighbours on its front, over that front's extent."""
    below = np.full(len(values), -1, np.intp)
    above = np.full(len(values), -1, np.intp)
    lowest = np.full(len(values), -1, np.intp)
    highest = np.full(len(values), -1, np.intp)
    for point in ascending:
        front = fronts[point]
        if highest[front] < 0:
            lowest[front] = point
        else:
            below[point], above[highest[front]] = highest[front], point
        highest[front] = point
    for point in ascending:
        extent = values[highest[fronts[point]]] - values[lowest[fronts[point]]]
        if below[point] < 0 or above[point] < 0:
            room[point] = np.inf
        elif extent > 0:
            room[point] += (values[above[point]] - values[below[point]]) / extent
