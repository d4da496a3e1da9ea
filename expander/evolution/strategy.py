"""The (mu + lambda) and (mu, lambda) evolution strategies (Rechenberg 1973, Schwefel 1994).

They take the same problems as the multi-objective loop, and maximise the sum of the objectives.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from expander.evolution.loop import Problem


class Champion(NamedTuple):
    genome: Any
    fitness: float


def champions(
    problem: Problem, *, mu: int, lambda_: int, plus: bool, rng: Generator
) -> Iterator[Champion]:
    """Yield the best individual so far: at the start, and after each generation, without end.

    A comma strategy needs at least ``mu`` children, and may since have lost its champion.
    """
    genomes = problem.initial(mu, rng)
    fitness = problem.evaluate(genomes).sum(axis=1)
    champion = Champion(None, -np.inf)
    while True:
        fittest = np.argsort(-fitness, kind="stable")[:mu]
        parents, parent_fitness = genomes[fittest], fitness[fittest]
        if parent_fitness[0] >= champion.fitness:
            champion = Champion(parents[0], float(parent_fitness[0]))
        yield champion
        genomes = problem.vary(parents[rng.integers(mu, size=lambda_)], rng)
        fitness = problem.evaluate(genomes).sum(axis=1)
        if plus:
            # Children stand first and so win ties, which lets a population drift across a plateau.
            genomes = np.concatenate([genomes, parents])
            fitness = np.concatenate([fitness, parent_fitness])
