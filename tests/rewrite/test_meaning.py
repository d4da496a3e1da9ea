"""Expansion with the real sentence encoder, on both back ends."""

import json
import shutil
from dataclasses import replace

import pytest

from expander.backends.searcher import open_searcher
from expander.core.home import Home
from expander.evaluation.systems import ranking_of
from expander.model.parameters import Parameters
from indexer.indexing import IndexOptions, index_entries
from indexer.records import Record
from tests.support.models import match, nodes, rewrite, subject_records, train_with_encoder
from tests.support.proxy import Backend, proxy_client

SLEEP = {
    "insomnia": "Chronic insomnia in adults: lying awake at night",
    "hypnotics": "Hypnotic drugs for sleeplessness and insomnia",
    "snoring": "Snoring and night sweats in shift workers",
}
TITLE = "Randomised comparison of inhaled salbutamol with nebulised ipratropium in wheezing infants"
RECORDS = [
    *subject_records(),
    *(Record(id, title) for id, title in SLEEP.items()),
    Record("design", "Randomised comparison of diets in infants"),
    Record("acronym", "DKA"),
    *(Record(f"polish{n}", "Gout", vernacular_title="Leczenie dny") for n in range(2)),
    Record("drug", "Nebulised ipratropium"),
    Record("known", TITLE, authors=("Wheezer JA",)),
]


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    home = tmp_path_factory.mktemp("meaning") / "home"
    index_entries(home, RECORDS)
    return home, train_with_encoder(home)


@pytest.fixture(scope="module")
def model(trained):
    return trained[1]


@pytest.fixture(scope="module", params=["embedded", "engine"])
def searchable(request, trained, tmp_path_factory):
    if request.param == "embedded":
        return trained
    url, name = request.getfixturevalue("engine_url"), request.getfixturevalue("new_index_name")
    home = tmp_path_factory.mktemp("meaning") / "home"
    index_entries(home, RECORDS, IndexOptions(url, name()))
    return home, train_with_encoder(home)


def scores(home, query):
    return ranking_of(query, open_searcher(Home.open(home))).scores


def expanded(model, text, **settings):
    return rewrite(model, match(text), **settings).body["query"]


def has_ids(query):
    return any("ids" in node for node in nodes(query))


def test_lay_words_that_no_record_holds_find_their_subject(searchable):
    home, model = searchable
    assert scores(home, match("cannot fall asleep")) == {}
    found = [*scores(home, expanded(model, "cannot fall asleep"))]
    assert {*found[:2]} == {"insomnia", "hypnotics"}
    assert {*found} <= SLEEP.keys()


def test_the_best_score_stays_on_the_scale_of_the_typed_words(searchable):
    home, model = searchable
    for text in ("wheezing", "renin and sodium", "liver virus vaccine"):
        plain, ours = (max(scores(home, q).values()) for q in (match(text), expanded(model, text)))
        assert ours == pytest.approx(plain, rel=0.25)


def test_nonsense_finds_nothing(trained):
    assert scores(trained[0], expanded(trained[1], "qzxv wkjh")) == {}


def test_the_rewrite_is_one_bool_query_whose_every_term_has_a_reason(model):
    result = rewrite(model, match("wheezing"))
    assert [*result.body] == ["query"]
    assert [*result.body["query"]] == ["bool"]
    assert "neighbours" in {term.source for term in result.terms}
    assert all(term.reason for term in result.terms)
    feedback = rewrite(model, match("wheezing"), sources=("feedback",)).terms
    assert any("words and meaning" in term.reason for term in feedback)


def test_a_word_too_weak_to_change_a_ranking_costs_no_clause(model):
    def added(parameters):
        terms = rewrite(replace(model, parameters=parameters), match("wheezing")).terms
        return {term.text: term.weight for term in terms if term.kind == "word"}

    usual, everything = added(Parameters()), added(Parameters(least_word_share=0))
    left_out = [weight for word, weight in everything.items() if word not in usual]
    assert "asthma" in usual
    assert 0 < max(left_out) < 0.02


def test_ids_can_be_kept_private(model):
    assert has_ids(expanded(model, "wheezing"))
    assert not has_ids(expanded(model, "wheezing", id_boosts=False))


@pytest.mark.parametrize(("index", "boosted"), [("articles", True), ("other", False)])
def test_ids_are_boosted_only_in_the_index_that_was_trained_on(trained, index, boosted):
    backend = Backend()
    proxy = proxy_client(backend, Home.open(trained[0]), indices=["articles", "other"])
    response = proxy.post(f"/{index}/_search", json={"query": match("wheezing")})
    assert response.headers["X-Expander"] == "expanded"
    assert has_ids(json.loads(backend.bodies[-1])) == boosted


def test_a_sample_of_the_records_boosts_no_id(trained, tmp_path):
    sampled = train_with_encoder(shutil.copytree(trained[0], tmp_path / "home"), max_records=40)
    assert rewrite(sampled, match("wheezing")).terms
    assert not has_ids(expanded(sampled, "wheezing"))


def test_a_record_indexed_after_the_training_stays_where_its_words_put_it(trained, tmp_path):
    home = shutil.copytree(trained[0], tmp_path / "home")
    index_entries(home, [Record("new", "Wheezing and asthma", "bronchial wheezing salbutamol")])
    with_ids, by_words = (expanded(trained[1], "wheezing", id_boosts=on) for on in (True, False))
    assert has_ids(with_ids)
    assert [*scores(home, with_ids)].index("new") == [*scores(home, by_words)].index("new") == 0


@pytest.mark.parametrize("text", [TITLE, TITLE.partition(" of ")[2]])
def test_a_pasted_title_gets_no_associations(model, text):
    assert not {t.source for t in rewrite(model, match(text)).terms} & {"feedback", "neighbours"}


@pytest.mark.parametrize("text", ["Wheezer JA", "10.1000/asthma.12", "BRCA1"])
def test_an_author_a_doi_and_a_gene_symbol_get_no_neighbours(model, text):
    assert not has_ids(expanded(model, text))


@pytest.mark.parametrize("text", ["DKT", "dkt"])
def test_an_unknown_acronym_is_not_matched_by_its_letters(model, text):
    assert not rewrite(model, match(text)).terms


def test_words_of_titles_in_other_languages_are_never_added(model):
    assert "leczenie" in model.lexicon.spellings
    assert not {"leczenie", "dny"} & {term.text for term in rewrite(model, match("gout")).terms}
