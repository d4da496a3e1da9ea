"""The preset ``default``: few clusters that hold as many of the words' associations as they can.

A clustering is ``LAYERS`` partitions of the words, so a word is in that many clusters at most.
Its *coverage* is the weight of the associations between words that share a cluster. Each is counted
once, so a second cluster much like the first earns nothing. Against that stands a price for every
pair of words in every cluster, as in the constant Potts model (Traag and others, 2011).

A genome is a whole clustering, in which thousands of blind changes at once would cancel out. So a
child keeps only those changes that pay, part by part, and each individual has its own price:
genetic local search (Ishibuchi and Murata, 1998) with partition crossover (Whitley and others,
2009).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.clusters.associations import Associations
from expander.clusters.cooccurrence import SparseLists
from expander.clusters.partitions import (
    Labels,
    best_parts,
    held_weight,
    improved,
    pairs,
    uncovered,
)
from expander.core.settings.clusters import Start
from expander.evolution.compiling import Floats

LAYERS = 8
PRICE = 0.006  # of a pair of words; all the associations of an average word weigh 1
_PRICE_STEP = 0.1
_DISSOLVED = 0.08  # the share of a layer's clusters that a mutation breaks up


@dataclass(frozen=True, eq=False)
class Grouping:
    labels: Labels  # words by layers
    covered: float
    pairs: int
    price: float


class DefaultClusterProblem:
    def __init__(self, found: Associations, start: Start, crossover: float) -> None:
        self._found, self._start, self._crossover = found, start, crossover
        # The accidents of a rare word should not buy it a place in a cluster.
        weighted = csr_array(found.shares * found.certainty[:, None])
        graph = csr_array(weighted + weighted.T)
        self._columns = np.flatnonzero(np.diff(graph.indptr))
        self._graph = SparseLists.of(graph[self._columns][:, self._columns])
        self._words, self._total = len(self._columns), float(weighted.sum(dtype=np.float64))

    def initial(self, size: int, rng: Generator) -> NDArray[np.object_]:
        first = self.greedy if self._start == "statistical" else self._random_pairs(rng)
        prices = PRICE * np.exp(rng.normal(0, _PRICE_STEP, size))
        return np.array([Grouping(first.labels, first.covered, first.pairs, p) for p in prices])

    def vary(self, parents: NDArray[np.object_], rng: Generator) -> NDArray[np.object_]:
        partners = np.roll(parents, 1)
        return np.array([self._child(*pair, rng) for pair in zip(parents, partners, strict=True)])

    def evaluate(self, genomes: NDArray[np.object_]) -> Floats:
        total = self._total
        return np.array([(each.covered / total, -PRICE * each.pairs / total) for each in genomes])

    def merged(self, groupings: Sequence[Grouping]) -> Grouping:
        """The first, with every part of the others that improves it."""
        best = groupings[0]
        for layer in range(LAYERS if len(groupings) > 1 else 0):
            graph, labels = uncovered(self._graph, best.labels, layer), best.labels[:, layer].copy()
            for other in groupings[1:]:
                labels = best_parts(graph, labels, other.labels[:, layer].copy(), PRICE)
            best = _with_layer(best, layer, labels, graph, PRICE)
        return best

    def clusters(self, grouping: Grouping) -> list[tuple[int, ...]]:
        found = set()
        for labels in grouping.labels.T:
            members = self._columns[np.argsort(labels, kind="stable")]
            sizes = np.bincount(labels)
            found |= {tuple(each.tolist()) for each in np.split(members, sizes[sizes > 0].cumsum())}
        return sorted(each for each in found if len(each) > 1)

    def weights(self, grouping: Grouping) -> csr_array:
        """The associations inside the clusters. Those of a word with no focus count for little."""
        shares, columns = self._found.shares, self._columns
        labels = -1 - _apart(shares.shape[0]).labels
        labels[columns] = grouping.labels
        entries = shares.tocoo()
        is_inside = (labels[entries.row] == labels[entries.col]).any(axis=1)
        entries.data = entries.data * self._found.focus[entries.row] * is_inside
        entries.eliminate_zeros()
        return entries.tocsr()

    def measures(self, grouping: Grouping) -> dict[str, float]:
        memberships = sum(np.sum(np.bincount(each)[each] > 1) for each in grouping.labels.T)
        return {
            "cohesion": grouping.covered / max(grouping.pairs, 1),
            "coverage": grouping.covered / self._total,
            "overlap": int(memberships) / self._words,
        }

    @cached_property
    def greedy(self) -> Grouping:
        """Layer after layer, each word joins the cluster where it gains most."""
        return self.climbed(_apart(self._words))

    def climbed(self, grouping: Grouping) -> Grouping:
        """After one round of local search in every layer."""
        for layer in range(LAYERS):
            graph = uncovered(self._graph, grouping.labels, layer)
            labels = improved(graph, grouping.labels[:, layer], PRICE, np.arange(self._words))
            grouping = _with_layer(grouping, layer, labels, graph, PRICE)
        return grouping

    def _random_pairs(self, rng: Generator) -> Grouping:
        grouping = _apart(self._words)
        for layer in range(LAYERS):
            labels = (rng.permutation(self._words) // 2).astype(np.int32)
            graph = uncovered(self._graph, grouping.labels, layer)
            grouping = _with_layer(grouping, layer, labels, graph, PRICE)
        return grouping

    def _child(self, parent: Grouping, partner: Grouping, rng: Generator) -> Grouping:
        price = float(np.sqrt(PRICE * parent.price) * np.exp(rng.normal(0, _PRICE_STEP)))
        layer = int(rng.integers(LAYERS))
        graph, labels = uncovered(self._graph, parent.labels, layer), parent.labels[:, layer].copy()
        if rng.random() < self._crossover:
            labels = best_parts(graph, labels, partner.labels[:, layer].copy(), price)
        is_dissolved = (rng.random(self._words) < _DISSOLVED)[labels]
        apart = np.where(is_dissolved, self._words + np.arange(self._words), labels)
        mutant = improved(graph, apart, price, rng.permutation(self._words))
        return _with_layer(parent, layer, best_parts(graph, labels, mutant, price), graph, price)


def _apart(words: int) -> Grouping:
    return Grouping(np.arange(words, dtype=np.int32)[:, None].repeat(LAYERS, axis=1), 0.0, 0, PRICE)


def _with_layer(
    grouping: Grouping, layer: int, new: Labels, graph: SparseLists, price: float
) -> Grouping:
    """``graph`` has the associations that no other layer covers."""
    labels, old = grouping.labels.copy(), grouping.labels[:, layer].copy()
    labels[:, layer] = new
    covered = grouping.covered + float((held_weight(graph, new) - held_weight(graph, old)).sum())
    return Grouping(
        labels, covered, grouping.pairs + int(pairs(new).sum() - pairs(old).sum()), price
    )
