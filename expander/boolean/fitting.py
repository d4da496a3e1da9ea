"""One run of preset ``default``: from examples to a front of queries made of blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from expander.boolean import blocks
from expander.boolean.blocks import UNUSED, Genomes
from expander.boolean.sample import Sample, Task, census, draw_sample
from expander.boolean.terms import Terms
from expander.evolution.loop import evolve
from expander.evolution.selection import Floats, Indices
from expander.query.tree import Query, all_of, any_of

_POPULATION = 64
_ARCHIVE = 32
_TERM_COST = 0.1
_HIGHEST_PRICE = 0.8


class Search(NamedTuple):
    algorithm: str
    evaluations: int
    weights: Sequence[float] | None = None


class BlockProblem(NamedTuple):
    """Precision and recall on a sample, both lowered for every term, so that each must pay."""

    sample: Sample
    examples: int
    base_rate: float
    costs: Floats

    def initial(self, size: int, rng: Generator) -> Genomes:
        prices = _HIGHEST_PRICE * self.base_rate ** rng.random(size)
        return blocks.seed(prices, self.sample, self.costs, rng)

    def vary(self, parents: Genomes, rng: Generator) -> Genomes:
        return blocks.breed(parents, self.sample, self.costs, rng)

    def evaluate(self, genomes: Genomes) -> Floats:
        found, hits = blocks.found_and_hits(genomes, self.sample).T
        earned = found - (genomes != UNUSED) @ self.costs
        return np.column_stack([earned / (hits + 1), earned / self.examples])


class Fit(NamedTuple):
    """A front over the shortlist ``columns``, narrowest first.

    ``shares`` is the part of the training records that each query finds. ``earned`` is the relevant
    records that it finds, less the cost of its terms.
    """

    terms: Terms
    columns: Indices
    genomes: Genomes
    shares: Floats
    earned: Floats

    def query(self, place: int) -> Query:
        """Blocks, and the terms within one, stand in the order of the shortlist."""
        members: dict[int, list[Query]] = {}
        for column, block in zip(self.columns.tolist(), self.genomes[place].tolist(), strict=True):
            if block != UNUSED:
                members.setdefault(block, []).append(self.terms.leaf(column))
        return all_of(map(any_of, members.values()))

    def found_and_hits(self, task: Task) -> Floats:
        return blocks.found_and_hits(self.genomes, census(self.terms, task, self.columns))


def fit(terms: Terms, task: Task, search: Search, rng: Generator) -> Fit | None:
    """None if the examples hold no term."""
    columns, sample = draw_sample(terms, task)
    if not len(columns):
        return None
    examples, records = len(task.examples), sum(map(len, task))
    front = evolve(
        BlockProblem(sample, examples, examples / records, _costs(len(columns), examples)),
        search.algorithm,
        population=_POPULATION,
        archive=_ARCHIVE,
        evaluations=search.evaluations,
        rng=rng,
        weights=search.weights,
    )
    hits, distinct = np.unique(
        blocks.found_and_hits(front.genomes, sample)[:, 1], return_index=True
    )
    earned = front.objectives[distinct, 1] * examples
    return Fit(terms, columns, front.genomes[distinct], hits / records, earned)


def _costs(terms: int, examples: int) -> Floats:
    """What each term of the shortlist is charged, in relevant records.

    The further down the list, the likelier it is that a term fits by accident; and the more
    examples there are, the more of them an accident can catch.
    """
    costs: Floats = _TERM_COST * np.sqrt(np.arange(1, terms + 1)) * examples**0.25
    return costs
