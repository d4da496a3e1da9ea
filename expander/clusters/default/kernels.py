"""Measures and mutates the cluster around each seed word.

A cluster is a bit mask over its seed's candidates. Bit 0 is the seed, and is always set.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expander.evolution.compiling import kernel

CANDIDATES = 16
LARGEST_CLUSTER = 8
_LEAST_COHESION = 1e-4  # keeps the logarithm finite


class Neighbourhoods(NamedTuple):
    """For each seed word, all that the measures of its cluster depend on."""

    words: NDArray[np.int32]  # (seeds, CANDIDATES): the seed, then its neighbours, nearest first
    sizes: NDArray[np.intp]  # (seeds,): the places of each row that are filled
    shares: NDArray[np.float32]  # like words: each one's part of the neighbours' tf-idf weight
    affinities: NDArray[np.float32]  # (seeds, CANDIDATES, CANDIDATES)


@kernel()
def measure_all(around: Neighbourhoods, masks: NDArray[np.int64]) -> NDArray[np.float64]:
    """The logarithms of each cluster's cohesion and coverage."""
    measures = np.empty((len(masks), 2))
    for seed, mask in enumerate(masks):
        measures[seed, 0], measures[seed, 1] = _measure(
            around.shares[seed], around.affinities[seed], mask
        )
    return measures


@kernel()
def mutate_all(
    around: Neighbourhoods,
    masks: NDArray[np.int64],
    measures: NDArray[np.float64],
    leaning: float,
    draws: NDArray[np.float32],
) -> None:
    """Try mutations on each cluster in place, and keep those that are no worse.

    ``leaning`` is the weight of cohesion, from 0 to 1. ``draws`` is uniform: (seeds, tries, 2).
    """
    for seed in range(len(masks)):
        shares, affinities = around.shares[seed], around.affinities[seed]
        for attempt in range(draws.shape[1]):
            mutant = _mutant(
                masks[seed], around.sizes[seed], draws[seed, attempt, 0], draws[seed, attempt, 1]
            )
            if not 2 <= _members(mutant) <= LARGEST_CLUSTER:
                continue
            cohesion, coverage = _measure(shares, affinities, mutant)
            cohesion_gain = cohesion - measures[seed, 0]
            coverage_gain = coverage - measures[seed, 1]
            if leaning * cohesion_gain + (1 - leaning) * coverage_gain >= 0:
                masks[seed], measures[seed, 0], measures[seed, 1] = mutant, cohesion, coverage


@kernel()
def _mutant(mask: int, size: int, first_draw: float, second_draw: float) -> int:
    """Flip one bit or two: that adds, removes or exchanges words, but never the seed."""
    first = 1 + int(first_draw * (size - 1))
    second = int(second_draw * 1.5 * size)
    return mask ^ (1 << first) ^ ((1 << second) if 0 < second < size else 0)


@kernel()
def _measure(
    shares: NDArray[np.float32], affinities: NDArray[np.float32], mask: int
) -> tuple[float, float]:
    coverage = affinity = 0.0
    rest = mask
    while rest:
        member = _lowest(rest)
        rest &= rest - 1
        coverage += shares[member]
        others = rest
        while others:
            affinity += affinities[member, _lowest(others)]
            others &= others - 1
    members = _members(mask)
    cohesion = affinity / (members * (members - 1) / 2)
    return math.log(max(cohesion, _LEAST_COHESION)), math.log(coverage)


@kernel()
def _lowest(mask: int) -> int:
    return _members((mask & -mask) - 1)


@kernel()
def _members(mask: int) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count
