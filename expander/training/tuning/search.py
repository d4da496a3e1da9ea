"""The parameters as a genome, and the search for those with most gain, least harm and least cost.

A gene runs from -1 to 1, and is 0 at the default. So multiplying a genome by less than 1 shrinks
its parameters toward the defaults.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator
from numpy.typing import NDArray

from expander.evolution.compiling import Floats, Indices
from expander.evolution.loop import Front, evolve
from expander.evolution.pareto import nondominated
from expander.model.parameters import Parameters
from expander.training.tuning.pools import MOST_CLUSTER_WORDS, MOST_FEEDBACK_WORDS, Estimate

EVALUATIONS, _POPULATION = 360, 24
_DEFAULTS = Parameters()
_WORST_SHARE = 0.1
_HALF_TRUST_AT_TOPICS = 30
_MOST_BESIDE_DEFAULTS = 1.5  # times their harm, and their clauses

# Each parameter's value at the genes -1 and 1.
_RANGES = {
    "name_weight": (0.1, 0.9),
    "cluster_share": (0.0, 0.8),
    "cluster_words": (0, MOST_CLUSTER_WORDS),
    "keyword_feedback": (0.2, 5.0),
    "question_feedback": (0.2, 5.0),
    "feedback_words": (4, MOST_FEEDBACK_WORDS),
    "least_word_share": (0.0, 0.08),
    "phrase_weight": (0.1, 3.0),
    "keyword_neighbours": (0.0, 2.0),
    "question_neighbours": (0.0, 3.0),
    "admitted_ranks": (0, 300),
    "admitted_score": (0.0, 0.7),
}
_FOLLOWING_NAMES = ("heading_weight", "narrower_weight", "abbreviation_weight", "query_weight")
_MEANING_FACTORS = (0.5, 1.0, 1.5)
_FEW_FEEDBACK_RECORDS = 8
_GENES = len(_RANGES) + 2  # the last two choose the feedback records


def feedback_choice(genome: Floats) -> Parameters:
    """The defaults, but for the parameters that need pools of their own."""
    factor = _MEANING_FACTORS[int(np.digitize(genome[-2], (-1 / 4, 1 / 4)))]
    few = genome[-1] < -1 / 4
    return replace(
        _DEFAULTS,
        keyword_meaning=round(factor * _DEFAULTS.keyword_meaning, 3),
        question_meaning=round(factor * _DEFAULTS.question_meaning, 3),
        feedback_records=_FEW_FEEDBACK_RECORDS if few else _DEFAULTS.feedback_records,
    )


def parameters_of(genome: Floats) -> Parameters:
    values = {}
    for gene, (name, (low, high)) in zip(genome.tolist(), _RANGES.items(), strict=False):
        value = float(np.interp(gene, (-1, 0, 1), (low, getattr(_DEFAULTS, name), high)))
        values[name] = round(value) if isinstance(low, int) else round(value, 3)
    factor = values["name_weight"] / _DEFAULTS.name_weight
    values |= {name: round(factor * getattr(_DEFAULTS, name), 3) for name in _FOLLOWING_NAMES}
    return replace(feedback_choice(genome), **values)


class Choice(NamedTuple):
    """Genomes from the fewest clauses to the most gain, and the one to use."""

    genomes: Floats
    objectives: Floats
    best: int


@dataclass(frozen=True)
class ParameterProblem:
    """Its objectives are the gain on the defaults, and the negatives of harm and of clauses."""

    estimate: Callable[[Floats], Estimate]  # of a genome, for all topics
    plain: NDArray[np.float64]  # each topic's average precision without expansion
    topical: Indices  # the topics to learn from
    known_items: Indices

    def initial(self, size: int, rng: Generator) -> Floats:
        genomes = np.clip(rng.normal(0, 0.45, (size, _GENES)), -1, 1)
        genomes[0] = 0
        return genomes

    def vary(self, parents: Floats, rng: Generator) -> Floats:
        """Blend crossover (Eshelman and Schaffer, 1993), and a Gaussian step in a few genes."""
        blend = rng.uniform(-0.3, 1.3, parents.shape)
        children = parents + blend * (np.roll(parents, 1, axis=0) - parents)
        children += rng.normal(0, 0.3, parents.shape) * (rng.random(parents.shape) < 0.2)
        return np.clip(children, -1, 1)

    def evaluate(self, genomes: Floats) -> Floats:
        usual = self.estimate(np.zeros(_GENES)).average_precision[self.topical].mean()
        objectives = []
        for precision, clauses in map(self.estimate, genomes):
            losses = np.maximum(self.plain - precision, 0)
            worst = np.sort(losses[self.topical])[-1 - int(_WORST_SHARE * len(self.topical)) :]
            harm = worst.mean() + losses[self.known_items].sum() / max(1, len(self.known_items))
            gain = precision[self.topical].mean() / max(usual, 1e-9) - 1
            objectives.append((gain, -harm, -clauses[self.topical].mean()))
        return np.array(objectives)

    def sure_gain(self, genome: Floats) -> float:
        """The mean gain less its standard error, which a lucky topic or two cannot win."""
        new, usual = (self.estimate(each).average_precision for each in (genome, 0 * genome))
        gains = (new - usual)[self.topical]
        return float(gains.mean() - gains.std() / np.sqrt(len(gains)))


Searcher = Callable[[ParameterProblem, Generator], Front]


def nsga2(problem: ParameterProblem, rng: Generator) -> Front:
    size = _POPULATION
    return evolve(problem, "nsga2", population=size, archive=size, evaluations=EVALUATIONS, rng=rng)


def choose(problem: ParameterProblem, front: Front) -> Choice:
    """The surest gain that does little more harm than the defaults, and costs little more."""
    count = len(problem.topical)
    shrunken = front.genomes * count / (count + _HALF_TRUST_AT_TOPICS)
    genomes = np.vstack([np.zeros(_GENES), shrunken, front.genomes])
    objectives = problem.evaluate(genomes)
    gain, clauses = [*map(problem.sure_gain, genomes)], -objectives[:, 2]
    limits = _MOST_BESIDE_DEFAULTS * objectives[0, 1:]
    allowed = np.asarray((objectives[:, 1:] >= limits).all(axis=1))
    allowed[-len(front.genomes) :] = False  # as evolved, they are for an admin who wants speed
    best = int(np.argmax(np.where(allowed, gain, -np.inf)))
    kept = np.union1d(nondominated(objectives[:, ::2]), [best])
    kept = kept[np.argsort(clauses[kept], kind="stable")]
    return Choice(genomes[kept], objectives[kept], kept.tolist().index(best))
