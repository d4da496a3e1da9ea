"""Partitions of a symmetric graph of words, which earn the edges inside their clusters.

A partition gives each word the label of its cluster, a number below that of the words. Its worth is
the weight of those edges, less a price for each pair of words in a cluster.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from expander.clusters.cooccurrence import SparseLists
from expander.evolution.compiling import Floats, Indices, kernel

Labels = NDArray[np.int32]

LARGEST_CLUSTER = 32
_SWEEPS = 3


def uncovered(graph: SparseLists, layers: Labels, layer: int) -> SparseLists:
    """The edges whose two words share a cluster in no other column of ``layers``."""
    rest = SparseLists(*map(np.zeros_like, graph))
    _copy_uncovered(graph, layers, layer, rest)
    return rest


def held_weight(graph: SparseLists, labels: Labels) -> Floats:
    """For each word, half the weight of its edges inside its cluster."""
    held = np.zeros(len(labels))
    _add_held(graph, labels, held)
    return held


def pairs(labels: Labels) -> Floats:
    """For each word, half the number of others in its cluster."""
    return np.asarray((np.bincount(labels)[labels] - 1) / 2)


def improved(
    graph: SparseLists, labels: NDArray[np.integer], price: float, order: Indices
) -> Labels:
    """After local search. The given labels may be any numbers."""
    moved = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    sizes, pulls = np.bincount(moved, minlength=len(moved)), np.zeros(len(moved))
    for _ in range(_SWEEPS):
        _move_words(graph, moved, sizes, price, order, pulls)
    return moved


def best_parts(graph: SparseLists, ours: Labels, theirs: Labels, price: float) -> Labels:
    """A partition that is worth no less than either.

    The words fall into parts that no cluster of either partition crosses. The worth of one part
    does not depend on the others, so each is taken from the partition where it is worth more.
    """
    size = len(ours)
    overlaps = coo_array((np.ones(size), (ours, size + theirs)), (2 * size, 2 * size))
    parts = connected_components(overlaps, directed=False)[1][ours]
    gains = held_weight(graph, theirs) - held_weight(graph, ours)
    gains -= price * (pairs(theirs) - pairs(ours))
    labels = np.where(np.bincount(parts, gains)[parts] > 0, size + theirs, ours)
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


@kernel()
def _copy_uncovered(graph: SparseLists, layers: Labels, layer: int, rest: SparseLists) -> None:
    kept = 0
    for word in range(len(layers)):
        for edge in range(graph.starts[word], graph.starts[word + 1]):
            other = graph.items[edge]
            shared = -int(layers[word, layer] == layers[other, layer])
            for each in range(layers.shape[1]):
                shared += layers[word, each] == layers[other, each]
            rest.items[kept], rest.weights[kept] = other, graph.weights[edge]
            kept += shared == 0
        rest.starts[word + 1] = kept


@kernel()
def _add_held(graph: SparseLists, labels: Labels, held: Floats) -> None:
    for word in range(len(labels)):
        total = 0.0
        for edge in range(graph.starts[word], graph.starts[word + 1]):
            total += graph.weights[edge] * (labels[graph.items[edge]] == labels[word])
        held[word] = total / 2


@kernel()
def _move_words(
    graph: SparseLists, labels: Labels, sizes: Indices, price: float, order: Indices, pulls: Floats
) -> None:
    """Move each word to the cluster where it earns most, or to one of its own.

    ``pulls`` is zero before and after. In between it holds one word's edges to each cluster.
    """
    empty = 0
    for word in order:
        own, edges = labels[word], range(graph.starts[word], graph.starts[word + 1])
        sizes[own] -= 1
        for edge in edges:
            pulls[labels[graph.items[edge]]] += graph.weights[edge]
        best, most = own, pulls[own] - price * sizes[own]
        for edge in edges:
            label = labels[graph.items[edge]]
            gain = pulls[label] - price * sizes[label]
            if gain > most and sizes[label] < LARGEST_CLUSTER:
                best, most = label, gain
            pulls[label] = 0
        if most < 0:
            while sizes[empty]:
                empty = (empty + 1) % len(sizes)
            best = empty
        labels[word] = best
        sizes[best] += 1
