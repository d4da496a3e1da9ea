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
_TERM_COST = 0.5  # a term is charged as if this many relevant records had been missed
_CE = 0.0
_BETA = 1.0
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
    cost: float

    def initial(self, size: int, rng: Generator) -> Genomes:
        prices = _HIGHEST_PRICE * self.base_rate ** rng.random(size)
        return blocks.seed(prices, self.sample, self.cost, rng)

    def vary(self, parents: Genomes, rng: Generator) -> Genomes:
        return blocks.breed(parents, self.sample, self.cost, rng)

    def evaluate(self, genomes: Genomes) -> Floats:
        found, hits = blocks.found_and_hits(genomes, self.sample).T
        earned = found - self.cost * (genomes != UNUSED).sum(axis=1)
        return np.column_stack([earned / (hits + 1), earned / self.examples])


class Fit(NamedTuple):
    """A front over the shortlist ``columns``, narrowest first.

    ``shares`` is the part of the training records that each query finds, ``f1`` its F1 as evolved.
    """

    terms: Terms
    columns: Indices
    genomes: Genomes
    shares: Floats
    f1: Floats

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
    cost = _TERM_COST * (examples / 20) ** _CE
    front = evolve(
        BlockProblem(sample, examples, examples / records, cost),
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
    f1 = 2 * front.objectives[distinct, 1] * examples / (hits + _BETA * examples)
    return Fit(terms, columns, front.genomes[distinct], hits / records, f1)
