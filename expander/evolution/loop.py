"""The one generational loop. A problem brings the genomes, an algorithm the selection rule.

Genomes are an array whose first axis is the individual; its type may be ``object``.
"""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from expander.evolution import moga, nsga2, spea, spea2, weighted
from expander.evolution.pareto import nondominated
from expander.evolution.selection import Floats, Rule, Sizes

RULES: Mapping[str, Rule] = MappingProxyType(
    {
        "nsga2": nsga2.select,
        "spea2": spea2.select,
        "spea": spea.select,
        "moga": moga.select,
        "gp": weighted.select,
    }
)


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
) -> Front:
    """Evaluate exactly ``evaluations`` genomes, and return the Pareto set of the last elite.

    ``weights`` scale the objectives as selection sees them; they are meant for the sum of ``gp``.
    After each generation ``watch`` is told the evaluations spent and the elite's objectives.
    """
    select, sizes = RULES[algorithm], Sizes(population, archive)
    genomes = problem.initial(min(population, evaluations), rng)
    objectives = problem.evaluate(genomes)
    spent = born = len(genomes)
    while True:
        pool = objectives if weights is None else objectives * np.array(weights)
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
