from hypothesis import given
from hypothesis import strategies as st

from expander.boolean.candidates import Candidate, offered, recommend
from expander.boolean.validation import Estimate
from expander.query.tree import Word


def candidate(found, hits, expected_recall=None, expected_f1=None):
    estimate = expected_recall and Estimate.wilson(expected_recall, 10)
    return Candidate(Word("gout"), found / hits, found / 10, hits, estimate, expected_f1)


OVERFITTED = candidate(9, 9, 0.4, 0.4)
BALANCED = candidate(8, 12, 0.7, 0.6)
BROAD = candidate(10, 40, 0.9, 0.3)
BROADEST = candidate(10, 90, 0.94, 0.2)
ALL = [OVERFITTED, BALANCED, BROAD, BROADEST]


def test_the_recommendation_goes_by_what_is_expected():
    assert recommend(ALL, None) == BALANCED
    assert recommend(ALL, 0.85) == BROAD
    assert recommend(ALL, 0.99) == BROADEST


def test_without_validation_it_goes_by_the_examples():
    assert recommend([candidate(8, 12), candidate(9, 9)], None).hits == 9


@given(st.lists(st.tuples(st.integers(1, 10), st.integers(10, 30)), min_size=1), st.randoms())
def test_what_is_offered_is_a_pareto_set_that_holds_the_recommended(counts, random):
    candidates = [candidate(*each) for each in counts]
    recommended = random.choice(candidates)
    front = offered(candidates, recommended)
    assert recommended in front
    assert [each.hits for each in front] == sorted(each.hits for each in front)
    assert all(sum(other.covers(each) for other in front) == 1 for each in front)
