"""The incremental measures against a full count in dense NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from expander.clusters.associations import Associations
from expander.clusters.cooccurrence import SparseLists
from expander.clusters.default import PRICE, DefaultClusterProblem
from expander.clusters.learning import run_once
from expander.clusters.partitions import LARGEST_CLUSTER, best_parts, improved
from expander.clusters.presets import ClusterParameters


def random_associations(rng, words, density):
    shares = rng.random((words, words)) ** 3 * (rng.random((words, words)) < density)
    shares[np.arange(words), np.arange(words) - 1] += 0.01
    np.fill_diagonal(shares, 0)
    shares /= shares.sum(axis=1, keepdims=True)
    return Associations(csr_array(shares), *rng.uniform(0.2, 1.8, (2, words)))


def together(labels):
    """Words by words, and by layers if the labels have them."""
    same = labels[:, None] == labels[None]
    same[np.diag_indices(len(labels))] = False
    return same


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from(["random", "statistical"]))
def test_variation_keeps_the_measures_equal_to_a_full_count(seed, start):
    rng = np.random.default_rng(seed)
    found = random_associations(rng, 60, 0.2)
    weighted = found.shares.toarray() * found.certainty[:, None]
    problem = DefaultClusterProblem(found, start, crossover=0.5)
    first = problem.initial(3, rng)
    children = problem.vary(problem.vary(first, rng), rng)
    for genome in [first[0], *children, problem.merged(children)]:
        same = together(genome.labels)
        assert genome.covered == pytest.approx(weighted[same.any(axis=2)].sum(), abs=1e-4)
        assert genome.pairs == same.sum() / 2
        expected = found.shares.toarray() * found.focus[:, None] * same.any(axis=2)
        np.testing.assert_allclose(problem.weights(genome).toarray(), expected)


@given(st.integers(0, 10_000))
def test_local_search_and_crossover_never_lose(seed):
    rng = np.random.default_rng(seed)
    shares = random_associations(rng, 40, 0.1).shares
    graph = SparseLists.of(csr_array(shares + shares.T))

    def worth(labels):
        return (shares.toarray() - 0.05 / 2)[together(labels)].sum()

    ours, theirs = rng.integers(40, size=(2, 40), dtype=np.int32)
    assert worth(improved(graph, ours, 0.05, rng.permutation(40))) > worth(ours)
    assert worth(best_parts(graph, ours, theirs, 0.05)) >= max(worth(ours), worth(theirs)) - 1e-6


def test_crossover_takes_the_better_half_of_each_parent():
    graph = SparseLists.of(csr_array(np.kron(np.eye(2), 1 - np.eye(2))))
    ours, theirs = np.array([[0, 0, 1, 2], [0, 1, 2, 2]], np.int32)
    child = best_parts(graph, ours, theirs, PRICE)
    assert child[0] == child[1] != child[2] == child[3]


def test_no_cluster_outgrows_the_limit():
    graph = SparseLists.of(csr_array(1 - np.eye(100)))
    labels = improved(graph, np.arange(100), PRICE, np.arange(100))
    assert np.bincount(labels).max() == LARGEST_CLUSTER


def test_evolution_beats_local_search_that_has_stopped_gaining():
    rng = np.random.default_rng(0)
    problem = DefaultClusterProblem(random_associations(rng, 150, 0.1), "statistical", 0.9)
    climbed = problem.greedy
    for _ in range(10):
        climbed = problem.climbed(climbed)
    best, _ = run_once(problem, ClusterParameters(generations=150), rng)
    assert best.fitness > problem.evaluate([climbed]).sum()
