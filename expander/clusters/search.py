"""One run of any algorithm on either preset's problem.

A problem's objectives add up to its fitness. The evolution strategy maximises that sum, and a MOEA
keeps the objectives apart, to end with the member of its front whose sum is highest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from numpy.random import Generator

from expander.evolution.loop import Problem, evolve
from expander.evolution.strategy import champions
from expander.settings.clusters import Algorithm, Selection

Watch = Callable[[int, float], None]
"""Told a generation and the best fitness at its end."""

_HISTORY_POINTS = 100


@dataclass(frozen=True)
class Search:
    algorithm: Algorithm
    mu: int
    lambda_: int
    selection: Selection
    generations: int


class Run(NamedTuple):
    best: Any  # a genome of the problem
    history: list[tuple[int, float]]


def run_search(problem: Problem, search: Search, rng: Generator, watch: Watch | None = None) -> Run:
    history: list[tuple[int, float]] = []
    stride = max(1, search.generations // _HISTORY_POINTS)

    def note(generation: int, fitness: float) -> None:
        if generation % stride == 0 or generation == search.generations:
            history.append((generation, fitness))
            if watch:
                watch(generation, fitness)

    run = _run_strategy if search.algorithm == "es" else _run_moea
    return Run(run(problem, search, rng, note), history)


def _run_strategy(problem: Problem, search: Search, rng: Generator, watch: Watch) -> Any:
    plus = search.selection == "plus"
    endless = champions(problem, mu=search.mu, lambda_=search.lambda_, plus=plus, rng=rng)
    for generation, champion in enumerate(islice(endless, search.generations + 1)):
        watch(generation, champion.fitness)
    return champion.genome


def _run_moea(problem: Problem, search: Search, rng: Generator, watch: Watch) -> Any:
    front = evolve(
        problem,
        search.algorithm,
        population=search.mu,
        archive=search.mu,
        evaluations=search.mu * (search.generations + 1),
        rng=rng,
        watch=lambda spent, elite: watch(spent // search.mu - 1, float(elite.sum(axis=1).max())),
    )
    return front.genomes[front.objectives.sum(axis=1).argmax()]
