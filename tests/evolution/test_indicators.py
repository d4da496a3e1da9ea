import numpy as np
import pytest

from expander.evolution.indicators import coverage, hypervolume


def test_hypervolume_is_the_area_under_the_steps():
    front = np.array([[1, 0.2], [0.5, 0.6], [0.1, 1], [0.4, 0.4]])
    assert hypervolume(front) == pytest.approx(0.2 + 0.5 * 0.4 + 0.1 * 0.4)


def test_coverage_is_the_share_of_the_first_that_the_second_dominates():
    weak = np.array([[1, 1], [0, 5], [3, 3], [2, 0]], dtype=float)
    strong = np.array([[3, 3]], dtype=float)
    assert (coverage(weak, strong), coverage(strong, weak)) == (0.5, 0)
