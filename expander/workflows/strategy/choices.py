"""Picks three strategies from a front, by what they are expected to do on unseen records."""

from collections.abc import Sequence

from expander.workflows.strategy.results import Choices, Strategy

_SENSITIVE_RECALL = 0.95  # what systematic reviews usually ask of a search


def choose(front: Sequence[Strategy]) -> Choices:
    """Balanced has the best F1. Precise has the best precision at half of balanced's recall or
    more. Sensitive has the fewest hits at 95% recall or, failing that, the best recall.
    """
    positions = range(len(front))
    recalls = [_recall(strategy) for strategy in front]
    balanced = max(positions, key=lambda position: _f1(front[position]))
    narrower = [
        each for each in positions[: balanced + 1] if recalls[each] >= recalls[balanced] / 2
    ]
    return Choices(
        precise=max(narrower, key=lambda each: (front[each].precision, recalls[each])),
        balanced=balanced,
        sensitive=max(positions[balanced:], key=lambda each: min(recalls[each], _SENSITIVE_RECALL)),
    )


def _recall(strategy: Strategy) -> float:
    return strategy.expected_recall.value if strategy.expected_recall else strategy.recall


def _f1(strategy: Strategy) -> float:
    if strategy.expected_f1 is not None:
        return strategy.expected_f1
    return 2 * strategy.precision * strategy.recall / (strategy.precision + strategy.recall or 1)
