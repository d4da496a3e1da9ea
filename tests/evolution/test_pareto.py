import numpy as np
import pytest

from expander.evolution.pareto import Twins, dominates, nondominated


@pytest.mark.parametrize("seed", range(8))
def test_twins_are_the_equal_rows(seed):
    rng = np.random.default_rng(seed)
    pool = rng.integers(3, size=(100, 3)) * rng.choice([-1.0, 1.0], size=(100, 3))  # has -0.0
    twins = Twins.of(pool)
    assert np.array_equal(twins.points[twins.point_of], pool)
    assert len(twins.points) == len(np.unique(pool + 0.0, axis=0))
    assert twins.earlier.tolist() == [(pool[:i] == pool[i]).all(axis=1).sum() for i in range(100)]


@pytest.mark.parametrize("seed", range(8))
def test_the_pareto_set_is_what_nothing_dominates(seed):
    pool = np.random.default_rng(seed).integers(5, size=(40, 2)).astype(float)
    assert nondominated(pool).tolist() == np.flatnonzero(~dominates(pool, pool).any(0)).tolist()
