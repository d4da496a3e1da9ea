"""A linear model of the examples, which tells the learner what a near miss is.

A query that finds only its examples may do so by accident. One that also finds the records that
most resemble them has caught the topic. The model is Rocchio's centroid, with each term weighted
further by the share of its records that are examples.
"""

import numpy as np
from numpy.typing import NDArray

from expander.boolean.terms import Terms
from expander.evolution.selection import Floats, Indices

_SMOOTHING = 0.1  # imagined further records of each term, for each example
_PRIOR_SLOPE = 1.0  # relevance is expected to fall as one over the rank
_PRIOR_STRENGTH = 0.3
_NEWTON_STEPS = 25


def resemblance(terms: Terms, examples: Indices) -> NDArray[np.float32]:
    """A score of zero or more for every record. An example is scored by the other examples."""
    theirs = terms.weights[examples]
    count, columns = len(examples), theirs.indices
    held, place = np.unique(columns, return_inverse=True)
    totals, support = np.bincount(place, theirs.data).astype(np.float64), np.bincount(place)

    model = np.zeros(len(terms.labels), dtype=np.float32)
    model[held] = _term_weights(terms, held, totals, support, count)
    scores: NDArray[np.float32] = terms.weights @ model
    if count > 1:
        rest = totals[place] - theirs.data
        theirs.data *= _term_weights(terms, columns, rest, support[place] - 1, count - 1)
        scores[examples] = theirs.sum(axis=1)
    return scores


def chance_of_relevance(ranks: Floats, is_example: Floats, records: Floats) -> Floats:
    """Platt's scaling: a logistic fit of being an example to the logarithm of the rank.

    Each entry stands for a group of ``records``. The chances add up to the number of examples.
    """
    closeness = np.average(np.log(ranks), weights=records) - np.log(ranks)
    design = np.column_stack([closeness, np.ones(len(ranks))])
    prior = np.array([_PRIOR_SLOPE, np.log(np.average(is_example, weights=records))])
    stiffness = np.diag([_PRIOR_STRENGTH, 1e-3])
    fit = prior.copy()
    for _ in range(_NEWTON_STEPS):
        chance: Floats = 1 / (1 + np.exp(-design @ fit))
        gradient = design.T @ (records * (is_example - chance)) - stiffness @ (fit - prior)
        curvature = (design.T * records * chance * (1 - chance)) @ design + stiffness
        step = np.linalg.solve(curvature, gradient)
        length = np.abs(step).max()
        if length < 0.01:
            break
        fit += step / max(1, length)  # a full step overshoots where the groups barely overlap
    return chance


def _term_weights(
    terms: Terms, columns: Indices, totals: Floats, support: Indices, examples: int
) -> Floats:
    excess = np.maximum(totals / examples - terms.mean_weights[columns], 0)
    share = support / (terms.frequencies[columns] + _SMOOTHING * examples)
    weights: Floats = excess * np.sqrt(share)
    return weights
