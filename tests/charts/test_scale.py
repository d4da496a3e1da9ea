from hypothesis import given
from hypothesis import strategies as st

from expander.charts.scale import Scale, round_limits


def test_ticks_are_round():
    labels = [label for _, label in Scale(0, 70_000, 0, 1).ticks()]
    assert labels == ["0", "20,000", "40,000", "60,000"]


@given(st.lists(st.floats(-1e12, 1e12), max_size=4))
def test_fitted_limits_hold_every_value_and_get_a_few_distinct_labels(values):
    scale = Scale(*round_limits(values), 0, 100)
    assert all(-0.01 <= scale.place(value) <= 100.01 for value in values)
    labels = [label for _, label in scale.ticks()]
    assert 2 <= len(set(labels)) == len(labels) <= 7
