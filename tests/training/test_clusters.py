from collections import Counter
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from scipy import sparse

from expander.training.clusters import measure_clusters


def test_the_measures_are_those_of_plain_sets_across_batches():
    rng = np.random.default_rng(0)
    matrix = rng.random((150, 40)) < 0.2
    held = [set(np.flatnonzero(column)) for column in matrix.T]
    clusters = [tuple(rng.permutation(40)[: rng.integers(2, 7)].tolist()) for _ in range(1100)]

    measured, _ = measure_clusters(clusters, sparse.csr_array(matrix))

    for words, cluster in zip(clusters, measured, strict=True):
        pairs = combinations([held[word] for word in words], 2)
        cohesion = fmean(len(one & other) / len(one | other) for one, other in pairs)
        times = Counter(record for word in words for record in held[word])
        assert cluster.words == tuple(sorted(words, key=lambda word: -len(held[word])))
        assert cluster.cohesion == pytest.approx(cohesion, abs=1e-4)
        assert cluster.records == sum(count >= 2 for count in times.values())


def test_members_have_the_learned_weights_or_else_their_jaccard_index():
    by_record = sparse.csr_array([[1, 1, 0], [1, 1, 1], [1, 0, 1], [1, 0, 0]])
    learned = sparse.csr_array([[0, 0.1, 0.7], [0, 0, 0], [0, 0, 0]])

    def of_first_word(weights):
        rows = measure_clusters([(0, 1, 2)], by_record, weights)[1]
        return [each.tolist() for each in rows.entries(np.array([0]))[1:]]

    assert of_first_word(None) == [[1, 2], [0.5, 0.5]]
    assert of_first_word(learned) == [[2, 1], pytest.approx([0.7, 0.1])]
