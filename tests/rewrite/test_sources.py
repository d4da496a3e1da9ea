import json

import pytest

from expander.model.rules import Rules
from expander.query.parser import parse
from expander.rewrite import planning
from expander.rewrite.blocking import without
from tests.support.models import match, rewrite


def added(model, text, rules=None, **settings):
    return {term.text: term for term in rewrite(model, match(text), rules, **settings).terms}


def written(model, text, rules=None, **settings):
    return json.dumps(rewrite(model, match(text), rules, **settings).body).lower()


def test_clusters_add_the_mates_of_a_word_in_any_inflection(model):
    assert added(model, "Diuretics", sources=("clusters",)).keys() == {
        "hypertension",
        "hypotension",
        "renin",
    }


def test_feedback_adds_the_words_of_the_best_records_but_none_of_one_record(model):
    words = added(model, "jaundice", sources=("feedback",))
    assert {"vaccine", "liver"} <= words.keys()
    assert not any(word.startswith("unique") or word == "asthma" for word in words)


def test_feedback_holds_back_when_no_record_answers_the_query(model):
    sure = added(model, "jaundice vaccine outbreak", sources=("feedback",))
    unsure = added(model, "jaundice quokka wombat", sources=("feedback",))
    assert unsure["liver"].weight < sure["liver"].weight / 4


def test_a_broad_search_gets_only_its_strongest_associations_and_they_admit_nothing(
    model, monkeypatch
):
    narrow = rewrite(model, match("renin"))
    monkeypatch.setattr(planning, "BROAD_RECORDS", 5)
    monkeypatch.setattr(planning, "FEW_ASSOCIATIONS", 1)
    monkeypatch.setattr(planning, "FEW_FOR_A_WORD", 3)
    broad = rewrite(model, match("renin"))
    assert len(narrow.terms) > 3
    assert {*broad.terms} == {*narrow.terms[:3]}
    assert "filter" in narrow.body["query"]["bool"]
    assert broad.body["query"]["bool"]["must"] == [match("renin")]


def test_a_heading_brings_its_learned_query_only_if_that_is_precise(model):
    [stand_in] = rewrite(model, match("asthma")).stand_ins()
    assert (stand_in.typed, stand_in.source) == ("asthma", "headings")
    assert parse(stand_in.query) == parse("wheezing OR (bronchial AND inhaled)")
    assert rewrite(model, match("hypertension")).stand_ins() == []


@pytest.mark.parametrize("text", ["heart attack", "Heart Attacks", "attack of the heart"])
def test_an_entry_term_reaches_its_heading_and_those_below(model, text):
    query = written(model, text, sources=("vocabulary",))
    assert '"myocardial infarction"' in query
    assert '"shock, cardiogenic"' in query
    assert "Heart" not in added(model, text), "the longest name wins"


@pytest.mark.parametrize(
    ("text", "stranger"),
    [
        ("first aid", "immunodeficiency syndrome"),
        ("hearing aids", "immunodeficiency syndrome"),
        ("hepatitis", '"hepatitis a"'),
        ("acquired immunodeficiency syndrome", '"aids"'),
    ],
)
def test_names_that_only_stem_alike_are_kept_apart(model, text, stranger):
    assert stranger not in written(model, text, sources=("vocabulary", "headings"))


def test_an_acronym_is_recognised_in_lower_case(model):
    assert "Acquired Immunodeficiency Syndrome" in added(model, "aids")


def test_a_blocked_word_is_added_by_no_source(model):
    assert "wheezing" in written(model, "asthma")
    assert "wheez" not in written(model, "asthma", Rules().block("Wheezed"))


def test_blocking_a_heading_keeps_its_other_names(model):
    rules = Rules().block("Myocardial Infarction")
    assert "myocardial infarction" not in written(model, "heart attack", rules)
    assert "heart attack" in written(model, "myocardial infarction", rules)


def test_a_pair_is_kept_apart_in_both_directions_and_nowhere_else(model):
    rules = Rules().block_pair("hypotension", "hypertension")
    assert "hypotension" not in added(model, "treating hypertension", rules)
    assert "hypertension" not in written(model, "hypotension", rules)
    assert {"hypertension", "hypotension"} <= added(model, "renin", rules).keys()


def test_pinned_synonyms_and_strategies_need_no_other_source(model):
    rules = Rules().pin("Puffer", ("inhaled salbutamol",)).bind("ear care", parse("deafness"))
    assert added(model, "puffers", rules, sources=())["inhaled salbutamol"].source == "rules"
    assert added(model, "ear care", rules, sources=())["deafness"].source == "rules"


@pytest.mark.parametrize(
    ("query", "left"),
    [
        ("a1 OR bad", "a1"),
        ("a1 AND bad", None),
        ("(a1 AND bad) OR b1", "b1"),
        ("(a1 OR bad) NOT b1", "a1 NOT b1"),
        ("a1 NOT (b1 OR bad)", None),
    ],
)
def test_a_query_without_a_term_never_finds_more(query, left):
    assert without(parse(query), lambda leaf: leaf.text == "bad") == (left and parse(left))
