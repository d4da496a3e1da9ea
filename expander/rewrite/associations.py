"""Words that go with the typed ones: their cluster mates, and feedback from the training records.

Both work on weights by word number, in which a typed word counts 1. Feedback reads a bounded
number of postings, so its cost does not grow with the collection.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expander.model.model import Model
from expander.model.sparse import strongest

CLUSTER_WORDS = 15
CLUSTER_SHARE = 0.25  # of the typed words' weight
MATES_READ = 32  # for each typed word

FEEDBACK_WORDS = 40
FEEDBACK_SHARE = 2.0
FEEDBACK_RECORDS = 25
POSTINGS_READ = 12_000  # in all
RANK_POWER = 4  # how much more the best matches count than the good ones
# The share of the query's weight that the best match must earn for feedback to be trusted in full.
FULL_COVERAGE = 0.5
DOUBT_POWER = 2


class Weighted(NamedTuple):
    words: NDArray[np.int32]
    weights: NDArray[np.float64]

    def only(self, kept: NDArray[np.bool_] | NDArray[np.intp]) -> "Weighted":
        return Weighted(self.words[kept], self.weights[kept])

    def best(self, count: int, total: float) -> "Weighted":
        """The strongest words, with weights that add up to ``total``."""
        words, weights = self.only(strongest(self.weights, count))
        return Weighted(words, weights * (total / weights.sum()) if len(words) else weights)


NOTHING = Weighted(np.empty(0, np.int32), np.empty(0))


def by_topicality(model: Model, typed: Weighted) -> Weighted:
    """Shift weight to the words that records are about, which are the words that they repeat.

    In "articles on hashing", both words may be rare, but only "hashing" comes in bursts.
    """
    weights = typed.weights * model.lexicon.burstiness_array[typed.words]
    return Weighted(typed.words, weights * (typed.weights.sum() / weights.sum()))


def cluster_mates(model: Model, typed: Weighted) -> Weighted:
    """The mates of a rare word count for more, and so does a mate of several typed words."""
    factors = typed.weights * model.lexicon.idfs[typed.words]
    mates = Weighted(*model.mates.weighted_sum(typed.words, factors, MATES_READ))
    is_new = (mates.words[:, None] != typed.words).all(axis=1)
    return mates.only(is_new).best(CLUSTER_WORDS, CLUSTER_SHARE * typed.weights.sum())


def feedback(
    model: Model, typed: Weighted, mates: Weighted, unknown: int
) -> tuple[Weighted, float]:
    """The words that the best training records share, and how far to trust them, from 0 to 1.

    When even the best record answers only a small part of the query, the best records are about
    something else, and their words would lead away. ``unknown`` typed words count as unanswered.
    """
    lexicon = model.lexicon
    words = np.concatenate([typed.words, mates.words])
    factors = np.concatenate([typed.weights, mates.weights]) * lexicon.idfs[words]
    limits = np.ceil(POSTINGS_READ * factors / factors.sum()).astype(np.int64)
    records, scores = model.postings.weighted_sum(words, factors, limits)
    best = strongest(scores, FEEDBACK_RECORDS)
    top_score = scores[best[0]]

    votes = (scores[best] / top_score) ** RANK_POWER
    shared = Weighted(*model.vectors.weighted_sum(records[best], votes, len(lexicon.terms)))
    asked = factors[: len(typed.words)].sum() + unknown * lexicon.highest_idf
    trust = min(1.0, top_score / asked / FULL_COVERAGE) ** DOUBT_POWER
    return shared.best(FEEDBACK_WORDS, FEEDBACK_SHARE * typed.weights.sum()), float(trust)
