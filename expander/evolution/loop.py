"""The generational loop and the evolution strategy, which both run any ``Problem``.

Genomes are an array whose first axis is the individual; its type may be ``object``.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from expander.evolution.algorithms import RULES, Sizes
from expander.evolution.compiling import Floats
from expander.evolution.pareto import DistinctPoints, nondominated


class Problem(Protocol):
    def initial(self, size: int, rng: Generator) -> NDArray[Any]: ...

    def vary(self, parents: NDArray[Any], rng: Generator) -> NDArray[Any]:
        """As many children as parents. The parents come in random order and must not change."""

    def evaluate(self, genomes: NDArray[Any]) -> Floats:
        """A matrix of individuals by objectives, all finite and all to be maximised."""


class Front(NamedTuple):
    """The individuals that no other dominates, those with equal objectives included."""

    genomes: NDArray[Any]
    objectives: Floats


class Individual(NamedTuple):
    genome: Any
    fitness: float  # the sum of its objectives


def evolve(
    problem: Problem,
    algorithm: str,
    *,
    population: int,
    archive: int,
    evaluations: int,
    rng: Generator,
    weights: Sequence[float] | None = None,
    watch: Callable[[int, Floats], None] | None = None,
    distinct: bool = False,
) -> Front:
    """Evaluate exactly ``evaluations`` genomes, and return the Pareto set of the last elite.

    ``weights`` scale the objectives as selection sees them; they are meant for the sum of ``gp``.
    After each generation ``watch`` is told the evaluations spent and the elite's objectives.
    With ``distinct``, a copy of a point loses to every other point. Else a few good points soon
    fill the population with their copies, and nothing new is bred.
    """
    select, sizes = RULES[algorithm], Sizes(population, archive)
    genomes = problem.initial(min(population, evaluations), rng)
    objectives = problem.evaluate(genomes)
    spent = born = len(genomes)
    while True:
        pool = objectives if weights is None else objectives * np.array(weights)
        if distinct:
            pool = np.where(DistinctPoints.of(pool).earlier[:, None], pool.min(axis=0) - 1, pool)
        elite, parents = select(pool, born, sizes, rng)
        if watch:
            watch(spent, objectives[elite])
        if spent >= evaluations:
            best = elite[nondominated(objectives[elite])]
            return Front(genomes[best], objectives[best])
        children = problem.vary(genomes.take(parents[: evaluations - spent], axis=0), rng)
        born = len(children)
        spent += born
        # Children stand first and so win ties, which lets a population drift across a plateau.
        genomes = np.concatenate([children, genomes.take(elite, axis=0)])
        objectives = np.concatenate([problem.evaluate(children), objectives.take(elite, axis=0)])


def evolution_strategy(
    problem: Problem, *, mu: int, lambda_: int, plus: bool, rng: Generator
) -> Iterator[Individual]:
    """(mu + lambda) or (mu, lambda) on the sum of the objectives (Rechenberg 1973, Schwefel 1994).

    Yields the best individual so far: at the start, and after each generation, without end. A
    comma strategy needs at least ``mu`` children, and may since have lost that individual.
    """
    genomes = problem.initial(mu, rng)
    fitness = problem.evaluate(genomes).sum(axis=1)
    best = Individual(None, -np.inf)
    while True:
        fittest = np.argsort(-fitness, kind="stable")[:mu]
        parents, parent_fitness = genomes[fittest], fitness[fittest]
        if parent_fitness[0] >= best.fitness:
            best = Individual(parents[0], float(parent_fitness[0]))
        yield best
        genomes = problem.vary(parents[rng.integers(mu, size=lambda_)], rng)
        fitness = problem.evaluate(genomes).sum(axis=1)
        if plus:  # children come first here too
            genomes = np.concatenate([genomes, parents])
            fitness = np.concatenate([fitness, parent_fitness])
