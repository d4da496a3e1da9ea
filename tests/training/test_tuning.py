"""`expander tune`, on MED and its judged topics."""

import shutil
import time

import msgspec
import numpy as np
import pytest

from expander.backends.searcher import open_searcher
from expander.core.home import Home
from expander.core.settings import load_settings
from expander.core.settings.rewrite import RewriteSettings
from expander.core.settings.serve import ServeSettings
from expander.evaluation import systems
from expander.evaluation.judged import JudgedFiles
from expander.evolution.loop import Front
from expander.insights.clicked_records import clicked_records
from expander.model.parameters import Parameters
from expander.model.store import ModelStore
from expander.proxy.search_log import Click, LoggedSearch, SearchLog, log_path
from expander.training.training import train
from expander.training.tuning import search
from expander.training.tuning.pools import Estimate, Pools
from expander.training.tuning.results import serve_parameters
from expander.training.tuning.run import Tuner
from expander.training.tuning.simulation import Simulation
from expander.training.tuning.topics import choose_topics
from indexer.indexing import IndexOptions, index_files
from indexer.mirror.reading import Mirror
from tests.support.models import small_home

POOR = Parameters(keyword_feedback=0.01, question_feedback=0.01, cluster_share=0.0)


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(search, "EVALUATIONS", 72)


@pytest.fixture(scope="module")
def files(data):
    return JudgedFiles(data / "collections/med/topics.tsv", data / "collections/med/qrels.txt")


@pytest.fixture(scope="module")
def med(data, engine_url, new_index_name, tmp_path_factory):
    path = tmp_path_factory.mktemp("tuning")
    options = IndexOptions(engine_url, new_index_name())
    index_files(path, [data / "collections/med/MED.ALL"], options)
    train(Home.open(path), load_settings(Home.open(path)), workers=1)
    return Home.open(path)


@pytest.fixture
def home(med, tmp_path):
    return Home.open(shutil.copytree(med.path, tmp_path / "home"))


@pytest.fixture
def tune(home, files, run_json):
    judged = ("--topics", files.topics, "--qrels", files.qrels)
    return lambda *flags: run_json("tune", *judged, *flags, "--home", home.path)


def serving(home):
    return ModelStore(home).load(ModelStore(home).serving_version())


def test_the_arrays_score_as_the_engine_does(med, files):
    model, mirror, searcher = serving(med), Mirror.open(med), open_searcher(med)
    simulation = Simulation(mirror, model.records.score_scale)
    for topic in choose_topics(med, mirror, files, np.random.default_rng(0)).topical[:10]:
        query = systems.expanded(model, RewriteSettings())(topic.text)
        theirs = systems.ranking_of(query, searcher)
        assert len(simulation.matches(query)[0]) == theirs.total
        ours = simulation.scores(query, simulation.rows_of(theirs.scores)[0])
        assert np.corrcoef(ours, [*theirs.scores.values()])[0, 1] > 0.99


def test_the_estimate_agrees_with_real_rewrites(med, files):
    model, mirror, rng = serving(med), Mirror.open(med), np.random.default_rng(0)
    topics = choose_topics(med, mirror, files, rng)
    pools = Pools.of(model, RewriteSettings(), Simulation(mirror, 2.2), topics.topical)
    tuner = Tuner(model, RewriteSettings(), mirror, topics)
    for parameters in (Parameters(), POOR, Parameters(feedback_words=5, cluster_share=0.8)):
        real = tuner.measure(parameters, topics.topical).mean()
        assert pools.estimate(parameters).average_precision.mean() == pytest.approx(real, rel=0.05)


def test_a_steady_gain_is_chosen_over_a_larger_one_from_a_single_topic():
    usual, topics = np.full(30, 0.3), np.arange(30)

    def estimate(genome):
        lucky, steady = 0.6 * (topics == 0) * (genome[0] > 0), 0.01 * (genome[1] > 0)
        return Estimate(usual + lucky + steady, np.ones(30))

    problem = search.ParameterProblem(estimate, usual, topics, topics[:0])
    genomes = np.eye(2, problem.initial(1, np.random.default_rng(0)).shape[1])
    choice = search.choose(problem, Front(genomes, problem.evaluate(genomes)))
    assert choice.genomes[choice.best, :2].tolist() == [0, 0.5]


def test_a_gain_that_holds_is_promoted_and_outlives_a_training(home, tune, run_json):
    base = serve_parameters(home, POOR)
    tuning = tune()
    assert (tuning["base"], tuning["promoted"], tuning["objection"]) == (base, True, "")
    assert tuning["held_out_gain"] > 0.05
    assert tuning["agreement"] > 0.9
    clauses = [point["clauses"] for point in tuning["front"]]
    assert clauses == sorted(clauses)
    assert clauses[0] < clauses[-1] / 1.3
    chosen = msgspec.convert(tuning["front"][tuning["chosen"]]["parameters"], Parameters)
    assert serving(home).parameters == chosen
    run_json("tune", "--pick", 0, "--home", home.path)
    run_json("train", "--workers", 1, "--home", home.path)
    assert serving(home).parameters == msgspec.convert(tuning["front"][0]["parameters"], Parameters)
    run_json("tune", "--defaults", "--home", home.path)
    assert serving(home).parameters == Parameters()


def test_judgments_that_say_nothing_promote_nothing(home, files, run_json, tmp_path):
    drawn = np.random.default_rng(0).integers(1, 1034, (30, 20))
    lines = [f"{n} 0 {id} 1\n" for n, ids in enumerate(drawn, 1) for id in {*ids.tolist()}]
    (tmp_path / "qrels").write_text("".join(lines))
    judged = ("--topics", files.topics, "--qrels", tmp_path / "qrels")
    tuning = run_json("tune", *judged, "--home", home.path)
    assert not tuning["promoted"]
    assert "held-out topics" in tuning["objection"]
    assert ModelStore(home).serving_version() == "v1"


def test_with_nothing_to_learn_from_it_says_what_would_do(home, run):
    result = run("tune", "--home", home.path)
    assert result.exit_code != 0
    assert "at least 8 topics" in result.output


def test_a_gene_of_0_is_the_default_and_no_gene_lets_a_synonym_outweigh_a_typed_word():
    assert search.parameters_of(np.zeros(13)) == Parameters()
    for genome in np.random.default_rng(0).uniform(-1, 1, (50, 13)):
        parameters = search.parameters_of(genome)
        assert max(parameters.name_weight, parameters.abbreviation_weight) < 1


def test_a_click_counts_more_the_lower_it_is_and_once_for_a_searcher(tmp_path):
    home, now = small_home(tmp_path / "home"), time.time()
    shown = ["300", "301", "302", "303"]
    usual = LoggedSearch(now, "", "ann", "", "articles", "", "expanded", "v1", "", top_ids=shown)
    searches = [usual._replace(query_id=id, text=t) for id, t in ("aA", "ba")]
    clicks = [Click(now, "a", "300"), Click(now, "b", "300"), Click(now, "a", rank=3)]
    log = SearchLog(log_path(home, ServeSettings()), ServeSettings())
    log.add([(each, None) for each in searches], clicks)
    assert [*clicked_records(home).values()] == [{"300": 1 / 4, "302": 3 / 4}]
