import numpy as np
import pytest
from scipy.stats import binomtest

from expander.boolean.sample import Task
from expander.boolean.validation import Estimate, folds


@pytest.mark.parametrize(("found", "examples"), [(0, 5), (19, 20), (30, 30), (140, 300)])
def test_the_interval_is_wilsons(found, examples):
    _, low, high = Estimate.wilson(found / examples, examples)
    theirs = binomtest(found, examples).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(tuple(theirs), abs=1e-4)


def test_each_record_is_held_out_once_and_examples_are_dealt_evenly():
    task = Task(np.arange(12), np.arange(12, 100))
    pairs = list(folds(task, 5, np.random.default_rng(0)))
    assert sorted(row for _, held in pairs for rows in held for row in rows) == [*range(100)]
    assert {len(held.examples) for _, held in pairs} == {2, 3}
    for training, held in pairs:
        assert sorted(np.concatenate([*training, *held])) == [*range(100)]
