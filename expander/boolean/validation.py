"""How well the queries of a front will do on records that they were not learned from.

The whole learner is run again on each fold: resemblance, shortlist and evolution see no held-out
label. A fold has a front of its own, so a query is credited with what the folds' queries of the
same breadth found among their held-out records.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from expander.boolean.fitting import Search, fit
from expander.boolean.sample import Task
from expander.boolean.terms import Terms
from expander.evolution.selection import Floats

_FOLDS = 5
_REPEATS = 2
_Z_95 = 1.96


class Estimate(NamedTuple):
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def wilson(cls, share: float, trials: int) -> "Estimate":
        pull = _Z_95**2 / trials
        centre = (share + pull / 2) / (1 + pull)
        margin = (pull * (share * (1 - share) + pull / 4)) ** 0.5 / (1 + pull)
        return cls(
            share, max(0.0, min(share, centre - margin)), min(1.0, max(share, centre + margin))
        )


def cross_validate(
    terms: Terms, task: Task, shares: Floats, search: Search, rng: Generator
) -> Floats:
    """Examples found and hits, each record being held out once, for each share of the records."""
    counts = np.zeros((len(shares), 2))
    for _ in range(_REPEATS):
        for training, held_out in folds(task, min(_FOLDS, len(task.examples)), rng):
            if front := fit(terms, training, search, rng):
                found, hits = front.found_and_hits(held_out).T
                counts[:, 0] += _at(shares, front.shares, found)
                counts[:, 1] += _at(shares, front.shares, hits)
    return counts / _REPEATS


def folds(task: Task, count: int, rng: Generator) -> Iterator[tuple[Task, Task]]:
    """Training and held-out rows. Examples are dealt out evenly, and so are the others."""
    dealt = [rng.permutation(len(rows)) % count for rows in task]
    for fold in range(count):
        yield (
            Task(*(rows[hands != fold] for rows, hands in zip(task, dealt, strict=True))),
            Task(*(rows[hands == fold] for rows, hands in zip(task, dealt, strict=True))),
        )


def _at(shares: Floats, known_shares: Floats, values: Floats) -> Floats:
    """Read a fold's curve, which starts at the origin and stays level past its broadest query."""
    return np.asarray(np.interp(shares, np.append(0, known_shares), np.append(0, values)))
