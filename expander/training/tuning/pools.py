"""Estimates what a set of parameters does for each topic, without rewriting or searching.

A topic's pool is its few hundred best records, with the score that each possible addition gives
each of them. Most parameters only weigh those additions, so a ranking is one matrix product. The
parameters that choose the feedback records cannot be changed so: each choice has its own pools.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from expander.core.settings.rewrite import RewriteSettings
from expander.model.model import Model
from expander.model.parameters import Parameters
from expander.model.sparse import strongest
from expander.rewrite.expansion import WORD_ORDER, Expansion
from expander.rewrite.planning import Planner, trust_in
from expander.rewrite.proposals import Association, Neighbours
from expander.rewrite.reordering import leading_record
from expander.rewrite.searches import TextSearch, whole_record_query
from expander.rewrite.sources.clusters import cluster_weight, literal_words
from expander.rewrite.weighing import Weigher
from expander.rewrite.writing import Writer
from expander.training.tuning.simulation import Simulation
from expander.training.tuning.topics import Topic, average_precision

Floats = NDArray[np.float32]

MOST_FEEDBACK_WORDS, MOST_CLUSTER_WORDS = 60, 30
_WORDS = MOST_FEEDBACK_WORDS + MOST_CLUSTER_WORDS
_RECORDS, _RECORDS_BY_WORDS = 400, 300


class _Pool(NamedTuple):
    """Of one topic, or of many along a first axis. Short lists are filled up with zeros."""

    # By record:
    typed: Floats
    synonyms: Floats
    phrase: Floats
    nearness: Floats
    is_hit: Floats  # whatever the neighbours admit
    leads: Floats  # 1 for a record that stays first
    relevance: Floats
    word_scores: Floats  # by record and word
    # By word:
    feedback: Floats
    cluster: Floats
    worth: Floats
    ceiling: Floats
    # One number:
    relevant: Floats
    length: Floats  # from 0 for a keyword to 1 for a question
    feedback_total: Floats  # the weight that a share of 1 gives
    cluster_total: Floats
    neighbour_trust: Floats
    other_clauses: Floats


class Estimate(NamedTuple):
    """By topic."""

    average_precision: NDArray[np.float64]
    clauses: NDArray[np.float64]


@dataclass(frozen=True)
class Pools:
    base: Parameters
    _pools: _Pool

    @classmethod
    def of(
        cls,
        model: Model,
        settings: RewriteSettings,
        simulation: Simulation,
        topics: Iterable[Topic],
    ) -> "Pools":
        widest = msgspec.structs.replace(
            model.parameters, feedback_words=MOST_FEEDBACK_WORDS, cluster_words=MOST_CLUSTER_WORDS
        )
        builder = _PoolBuilder(replace(model, parameters=widest), settings, simulation)
        parts = zip(*map(builder.pool, topics), strict=True)
        return cls(model.parameters, _Pool(*map(np.stack, parts)))

    def estimate(self, wanted: Parameters) -> Estimate:
        pool = self._pools

        def blend(for_keywords: float, for_questions: float) -> Floats:
            return for_keywords + pool.length * (for_questions - for_keywords)

        feedback = blend(wanted.keyword_feedback, wanted.question_feedback) * pool.feedback_total
        weights = _shares(pool.feedback, wanted.feedback_words) * feedback[:, None]
        cluster = wanted.cluster_share * pool.cluster_total
        weights += _shares(pool.cluster, wanted.cluster_words) * cluster[:, None]
        weights *= weights * pool.worth >= wanted.least_word_share
        weights = np.minimum(weights, pool.ceiling)
        scores = pool.typed + (pool.word_scores @ weights[..., None])[..., 0]
        scores += pool.synonyms * (wanted.name_weight / self.base.name_weight)
        scores += pool.phrase * (wanted.phrase_weight / self.base.phrase_weight)
        near = blend(wanted.keyword_neighbours, wanted.question_neighbours) * pool.neighbour_trust
        scores += (near * scores.max(axis=1))[:, None] * pool.nearness

        order = np.argsort(-np.where(pool.leads, np.inf, scores), axis=1)
        scores, nearness, is_hit, relevance = (
            np.take_along_axis(each, order, axis=1)
            for each in (scores, pool.nearness, pool.is_hit, pool.relevance)
        )
        admitted = (nearness > 0) & (nearness >= wanted.admitted_nearness)
        admitted &= scores >= wanted.admitted_score * scores.max(axis=1, keepdims=True)
        admitted[:, wanted.admitted_ranks :] = False
        return Estimate(
            average_precision(relevance, pool.relevant, admitted | (is_hit > 0)),
            (weights > 0).sum(axis=1) + pool.other_clauses.astype(np.float64),
        )


def _shares(weights: Floats, count: int) -> Floats:
    """Each row's strongest, scaled to add up to 1."""
    least = np.sort(weights, axis=1)[:, -count, None] if count else np.inf
    kept = np.where(weights >= least, weights, np.float32(0))
    shares: Floats = kept / np.maximum(kept.sum(axis=1, keepdims=True), np.float32(1e-9))
    return shares


class _PoolBuilder:
    def __init__(self, model: Model, settings: RewriteSettings, simulation: Simulation) -> None:
        self._model, self._reach, self._simulation = model, settings.reach, simulation
        self._planner = Planner(model, settings)

    def pool(self, topic: Topic) -> _Pool:
        model, simulation, lexicon = self._model, self._simulation, self._model.lexicon
        original = whole_record_query(lexicon.fields, topic.text)
        clause = TextSearch.of_whole_record(lexicon.fields, topic.text)
        search, proposals = self._planner.propose(clause)
        expansion = self._planner.settle(clause, search, proposals)
        writer = Writer(lexicon, clause, self._reach)
        by_words = writer.write(original, replace(expansion, id_boosts=(), admitted=()))[0]
        hits, scores = simulation.matches(by_words)

        nearness, near_rows, neighbour_trust = np.zeros(len(simulation)), hits[:0], 0.0
        for each in proposals:
            if isinstance(each, Neighbours):
                ids = [id.decode() for id in model.records.ids[each.rows].tolist()]
                near_rows, is_held = simulation.rows_of(ids)
                nearness[near_rows], neighbour_trust = each.nearness[is_held], trust_in(proposals)
        best = hits[strongest(scores, _RECORDS_BY_WORDS)]
        rest = np.setdiff1d(near_rows if self._reach == "related" else best, best)
        rows = np.append(best, rest[strongest(nearness[rest], _RECORDS - len(best))])

        associations = [each for each in proposals if isinstance(each, Association)]
        words = [*dict.fromkeys(each.word for each in associations)]
        weights = {source: dict.fromkeys(words, 0.0) for source in ("feedback", "clusters")}
        for each in associations:
            weights[each.source][each.word] = each.weight
        by_word = [*([*each.values()] for each in weights.values()), [*map(search.worth, words)]]
        weigher = Weigher(search, whole_text=bool(lexicon.fields.text)) if words else None
        ceilings = [
            weigher.ceiling(word) if weigher and word not in search.word_weights else np.inf
            for word in words
        ]
        synonyms, phrase = self._other_scores(writer, expansion, rows)
        trust, relevance = trust_in(proposals), simulation.relevance(topic.relevant)
        typed, leads = simulation.scores(original, rows), np.zeros(len(rows))
        leads[leading_record(search, typed.astype(np.float64))] = neighbour_trust > 0
        is_hit = np.isin(rows, hits)
        by_record = (typed, synonyms, phrase, nearness[rows], is_hit, leads, relevance[rows])
        word_scores = simulation.word_scores(rows, [lexicon.terms[word] for word in words])
        numbers = (
            *(relevance.sum(), search.blend(0, 1), trust * len(search.terms)),
            *(trust * cluster_weight(search, literal_words(search)), neighbour_trust),
            1 + len(expansion.id_boosts) + sum(t.source not in weights for t in expansion.terms),
        )
        parts = [
            *(_filled(each, _RECORDS) for each in by_record),
            _filled(word_scores, _RECORDS, _WORDS),
            *(_filled(each, _WORDS) for each in (*by_word, ceilings)),
            *np.array(numbers, np.float32),
        ]
        return _Pool(*parts)

    def _other_scores(
        self, writer: Writer, expansion: Expansion, rows: NDArray[np.integer]
    ) -> tuple[Floats, Floats]:
        """From the synonyms, and from the typed words as a phrase."""
        synonyms, phrase = np.zeros((2, len(rows)), np.float32)
        for term in expansion.terms:
            if term.source not in ("feedback", "clusters", "neighbours"):
                scores = phrase if term.source == WORD_ORDER else synonyms
                scores += self._simulation.scores(writer.scoring(term, expansion), rows)
        return synonyms, phrase


def _filled(values: NDArray[np.generic] | Sequence[float], *shape: int) -> Floats:
    given, filled = np.asarray(values), np.zeros(shape, np.float32)
    filled[tuple(map(slice, given.shape))] = given
    return filled
