import numpy as np
import pytest

from expander.evolution.algorithms import RULES
from expander.evolution.loop import evolve
from expander.evolution.pareto import dominates, hypervolume

BITS = 12


class LeadingOnesTrailingZeros:
    """The front is known: every string of ones followed by zeros."""

    def __init__(self):
        self.evaluated = 0

    def initial(self, size, rng):
        return rng.random((size, BITS)) < 0.5

    def vary(self, parents, rng):
        return parents ^ (rng.random(parents.shape) < 0.5 / BITS)

    def evaluate(self, genomes):
        self.evaluated += len(genomes)
        ones = np.cumprod(genomes, axis=1).sum(axis=1)
        zeros = np.cumprod(~genomes[:, ::-1], axis=1).sum(axis=1)
        return np.column_stack([ones, zeros]).astype(float)


def run(algorithm, evaluations=8000, seed=0, problem=None, watch=None):
    return evolve(
        problem or LeadingOnesTrailingZeros(),
        algorithm,
        population=40,
        archive=20,
        evaluations=evaluations,
        rng=np.random.default_rng(seed),
        watch=watch,
    )


@pytest.mark.parametrize("algorithm", ["nsga2", "spea2", "spea"])
def test_elitist_algorithms_find_the_whole_front(algorithm):
    found = set(map(tuple, run(algorithm).objectives))
    assert found == {(ones, BITS - ones) for ones in range(BITS + 1)}


def test_moga_improves_on_its_start():
    assert hypervolume(run("moga").objectives) > 2 * hypervolume(run("moga", 40).objectives)


def test_the_baseline_ends_with_one_best_sum():
    assert run("gp").objectives.sum(axis=1).tolist() == [BITS]


@pytest.mark.parametrize("algorithm", RULES)
@pytest.mark.parametrize("evaluations", [1, 39, 41, 500])
def test_the_budget_is_spent_exactly_on_a_true_front(algorithm, evaluations):
    problem, spent = LeadingOnesTrailingZeros(), []
    front = run(algorithm, evaluations, problem=problem, watch=lambda done, _: spent.append(done))
    assert problem.evaluated == spent[-1] == evaluations
    assert np.array_equal(problem.evaluate(front.genomes), front.objectives)
    assert not dominates(front.objectives, front.objectives).any()


@pytest.mark.parametrize("algorithm", RULES)
def test_the_seed_decides_the_result(algorithm):
    first, again, other = (run(algorithm, 200, seed).genomes for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("distinct", [False, True])
def test_copies_crowd_out_other_points_unless_they_must_be_distinct(distinct):
    elites = []
    evolve(
        LeadingOnesTrailingZeros(),
        "nsga2",
        population=16,
        archive=16,
        evaluations=2000,
        rng=np.random.default_rng(0),
        watch=lambda _, elite: elites.append(len(np.unique(elite, axis=0))),
        distinct=distinct,
    )
    assert (elites[-1] == 16) == distinct
