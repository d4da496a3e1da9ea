"""The single-objective baseline (Smith and Smith, 1997): the objectives' weighted sum.

Only the best individual is kept, so a run ends with one answer and not with a front.
"""

from numpy.random import Generator

from expander.evolution.selection import Floats, Selection, Sizes, fittest, tournament


def select(pool: Floats, children: int, sizes: Sizes, rng: Generator) -> Selection:
    fitness = -pool.sum(axis=1)
    return Selection(fittest(fitness, 1), tournament(fitness, sizes.population, rng))
