"""The kernels against dense NumPy."""

from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from expander.clusters import cooccurrence
from expander.clusters.cooccurrence import NO_WORD, Cooccurrence
from tests.support.clusters import random_matrix

seeds = st.integers(0, 10_000)


def shared_and_either(matrix):
    held = matrix.toarray() > 0
    shared = held.T.astype(int) @ held
    return shared, shared.diagonal() + shared.diagonal()[:, None] - shared


def assert_are_the_best(neighbours, scores):
    """``scores`` is 0 where a word may not be a neighbour. Equals may come in any order."""
    np.fill_diagonal(scores, 0)
    found = np.where(neighbours == NO_WORD, 0, np.take_along_axis(scores, neighbours, axis=1))
    best = -np.sort(-scores)[:, : neighbours.shape[1]]
    np.testing.assert_allclose(found, best, rtol=1e-5)
    np.testing.assert_array_equal(neighbours == NO_WORD, best == 0)
    return best


@given(seeds)
def test_neighbours_by_jaccard(seed):
    matrix = random_matrix(seed)
    shared, either = shared_and_either(matrix)
    assert_are_the_best(Cooccurrence(matrix).by_jaccard(4), (shared > 1) * shared / either)


@given(seeds)
def test_neighbours_through_related_records(seed):
    rng = np.random.default_rng(seed)
    matrix = csr_array(random_matrix(seed) * rng.random((70, 20)))
    related = csr_array(rng.random((70, 70)) * (rng.random((70, 70)) < 0.02))
    met = ((matrix.T @ related).toarray() > 0).astype(int) @ (matrix.toarray() > 0)
    with patch.object(cooccurrence, "_BATCH", 7):
        neighbours, scores = Cooccurrence(matrix).through(related, 4)
    best = assert_are_the_best(neighbours, (matrix.T @ related @ matrix).toarray() * (met > 1))
    np.testing.assert_allclose(scores, best, rtol=1e-5)
