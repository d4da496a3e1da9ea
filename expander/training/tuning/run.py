"""Tunes the serving model, and promotes the result only if it gains on topics that it never saw.

The whole search is repeated for each fold. What it chooses is then scored on the topics that were
left out, with real rewrites and no estimates.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from expander.backends.searcher import open_searcher
from expander.core.home import Home
from expander.core.progress import Progress, counted, silent
from expander.core.settings import Settings
from expander.core.settings.rewrite import RewriteSettings
from expander.evaluation import systems
from expander.evaluation.judged import JudgedFiles
from expander.evolution.compiling import Floats
from expander.model.model import Model
from expander.model.parameters import Parameters
from expander.model.store import ModelStore
from expander.training.building import without_subjects
from expander.training.tuning import search
from expander.training.tuning.pools import Estimate, Pools
from expander.training.tuning.results import TUNING, Point, Tuning, serve_parameters, tuning_file
from expander.training.tuning.simulation import Simulation
from expander.training.tuning.topics import Topic, Topics, average_precision, choose_topics
from indexer.mirror.reading import Mirror

_FOLDS = 4
_SIGNIFICANCE = 0.1  # one-sided
_KNOWN_ITEM_LOSS = 0.01
_CHECKED_TOPICS, _CHECKED_RANKS, _LEAST_AGREEMENT = 20, 10, 0.7


class Tuner:
    def __init__(
        self, model: Model, settings: RewriteSettings, mirror: Mirror, topics: Topics
    ) -> None:
        self._model, self._settings = model, settings
        self._simulation = Simulation(mirror, model.records.score_scale)
        self._topics, self._count = [*topics.topical, *topics.known_items], len(topics.topical)
        self._plain = self._measure(systems.bm25(model.lexicon.fields), self._topics)
        self._pools = cache(self._make_pools)
        self._estimate = cache(lambda choice, wanted: self._pools(choice).estimate(wanted))

    def search(
        self, topical: NDArray[np.intp], method: search.Searcher, rng: np.random.Generator
    ) -> search.Choice:
        def estimate(genome: Floats) -> Estimate:
            return self._estimate(search.feedback_choice(genome), search.parameters_of(genome))

        known_items = np.arange(self._count, len(self._topics))
        problem = search.ParameterProblem(estimate, self._plain, topical, known_items)
        return search.choose(problem, method(problem, rng))

    def measure(self, parameters: Parameters, topics: Sequence[Topic]) -> NDArray[np.float64]:
        """Each topic's average precision."""
        model = replace(self._model, parameters=parameters)
        return self._measure(systems.expanded(model, self._settings), topics)

    def _measure(self, query_of: systems.Query, topics: Sequence[Topic]) -> NDArray[np.float64]:
        scores = []
        for text, relevant in topics:
            relevance = self._simulation.relevance(relevant)
            ranked = relevance[self._simulation.ranking(query_of(text), systems.DEPTH)]
            scores.append(average_precision(ranked, relevance.sum(), np.ones(len(ranked), bool)))
        return np.array(scores)

    def _make_pools(self, parameters: Parameters) -> Pools:
        model = replace(self._model, parameters=parameters)
        return Pools.of(model, self._settings, self._simulation, self._topics)


def tune(
    home: Home,
    settings: Settings,
    files: JudgedFiles | None = None,
    *,
    promote: bool = True,
    progress: Progress = silent,
) -> Tuning:
    store, rng = ModelStore(home), np.random.default_rng(settings.train.seed)
    base = store.serving_version()
    serving, mirror = store.in_service(base), Mirror.open(home).sample(settings.train.max_records)
    progress("Choosing the topics", 0, None)
    topics = choose_topics(home, mirror, files, rng)
    agreement = _agreement(home, serving, settings.rewrite, mirror, topics.topical)
    model = serving
    if topics.origin == "headings":  # or a search for a heading would find it in the records
        model, mirror = without_subjects(home, serving, mirror)
    tuner, everything = Tuner(model, settings.rewrite, mirror, topics), len(topics.topical)

    held_out = np.zeros(everything)
    for fold in counted(range(_FOLDS), "Cross-validating", _FOLDS, progress):
        is_held_out = np.arange(everything) % _FOLDS == fold
        genomes, _, best = tuner.search(np.flatnonzero(~is_held_out), search.nsga2, rng)
        parameters = search.parameters_of(genomes[best])
        held_out[is_held_out] = tuner.measure(parameters, topics.topical[fold::_FOLDS])
    progress("Tuning on all topics", 0, None)
    genomes, objectives, best = tuner.search(np.arange(everything), search.nsga2, rng)
    front = [
        Point(search.parameters_of(genome), gain, -harm, -clauses)
        for genome, (gain, harm, clauses) in zip(genomes, objectives.tolist(), strict=True)
    ]
    before = tuner.measure(serving.parameters, topics.topical)
    known_before, known_after = (
        tuner.measure(each, topics.known_items)
        for each in (serving.parameters, front[best].parameters)
    )
    gain, p_value = _ratio(held_out.sum(), before.sum()) - 1, _p_value(held_out - before)
    known_items = _ratio(known_after.sum(), known_before.sum()) - 1
    known_items_p = _p_value(known_before - known_after)

    objection = _objection(gain, p_value, known_items, known_items_p, agreement)
    promoted = promote and not objection
    tuning = Tuning(
        version=serve_parameters(home, front[best].parameters, base) if promoted else base,
        base=base,
        promoted=promoted,
        front=front,
        chosen=best,
        origin=topics.origin,
        topics=everything,
        held_out_gain=gain,
        p_value=p_value,
        known_item_gain=known_items,
        agreement=agreement,
        objection=objection,
        warnings=topics.warnings,
    )
    TUNING.write(tuning_file(home), tuning)
    return tuning


def _agreement(
    home: Home, model: Model, settings: RewriteSettings, mirror: Mirror, topics: Sequence[Topic]
) -> float:
    """The share of the engine's first results that score as high in the simulation."""
    simulation, searcher = Simulation(mirror, model.records.score_scale), open_searcher(home)
    query_of, agreeing = systems.expanded(model, settings), []
    for query in (query_of(topic.text) for topic in topics[:_CHECKED_TOPICS]):
        ids = [*systems.ranking_of(query, searcher).scores]
        theirs = simulation.rows_of(ids)[0][:_CHECKED_RANKS]
        ours = simulation.ranking(query, max(1, len(theirs)))
        least = simulation.scores(query, ours).min(initial=np.inf)
        agreeing += (simulation.scores(query, theirs) >= least * 0.999).tolist()
    return float(np.mean(agreeing or [True]))


def _ratio(after: float, before: float) -> float:
    return float(after / before) if before else 1.0


def _p_value(gains: NDArray[np.float64]) -> float:
    if np.allclose(gains, gains[:1]):
        return float(gains.sum() <= 0)
    return float(stats.ttest_1samp(gains, 0, alternative="greater").pvalue)


def _objection(
    gain: float, p_value: float, known_items: float, known_items_p: float, agreement: float
) -> str:
    if agreement < _LEAST_AGREEMENT:
        return (
            f"Only {agreement:.0%} of the engine's first results are those that tuning expects. "
            "The index may have another analyzer, or the mirror may be out of date."
        )
    if gain <= 0:
        return f"MAP on held-out topics does not rise ({gain:+.1%})."
    if p_value > _SIGNIFICANCE:
        return f"The gain on held-out topics ({gain:+.1%}) may be chance (p = {p_value:.2f})."
    if known_items < -_KNOWN_ITEM_LOSS and known_items_p <= _SIGNIFICANCE:
        return f"Searches for one known record would lose {-known_items:.1%}."
    return ""
