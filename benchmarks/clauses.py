"""What each kind of clause in a rewrite costs the engine, and what it earns.

    python -m benchmarks.clauses

The topics are those of the PubMed records with their MeSH hidden. Each rewrite is sent straight to
the engine, whole and without one kind of clause. The engine is found as the tests find it.
"""

import json
from collections.abc import Callable
from functools import partial

import urllib3

from benchmarks.homes import hidden_mesh_topics, records_of, serving_model, trained_home
from benchmarks.proxy import median_milliseconds
from benchmarks.retrieval import scored
from expander.core.home import Home
from expander.core.settings.rewrite import RewriteSettings
from expander.evaluation import systems
from expander.rewrite.searches import Clause
from tests.support.engine import running_engine

WARMING_ROUNDS = 3

Choice = Callable[[list[Clause]], list[Clause]]


def of_kind(kind: str) -> Choice:
    return lambda clauses: [each for each in clauses if kind in each]


def weaker_words(clauses: list[Clause]) -> list[Clause]:
    words = sorted(of_kind("match")(clauses), key=lambda each: each["match"]["text"]["boost"])
    return words[: len(words) // 2]


LEFT_OUT: dict[str, Choice] = {
    "whole": lambda clauses: [],
    "without the weaker half of the words": weaker_words,
    "without words": of_kind("match"),
    "without phrases": of_kind("match_phrase"),
    "without boosts by id": of_kind("constant_score"),
    "without any of them": lambda clauses: clauses,
}


def without(choice: Choice, original: Clause, rewritten: Clause) -> Clause:
    """The rewrite finds the same records, and ranks them without the chosen clauses."""
    if rewritten == original:
        return original
    scoring = rewritten["bool"]["should"]
    dropped = choice([each for each in scoring if each != original])
    return {"bool": rewritten["bool"] | {"should": [c for c in scoring if c not in dropped]}}


def report(home: Home) -> None:
    judged, collection = hidden_mesh_topics(), home.collection()
    plain = systems.bm25(collection.fields)
    expanded = systems.expanded(serving_model(home), RewriteSettings())
    texts = [*judged.topics.values()]
    queries = {systems.BASELINE: {text: plain(text) for text in texts}} | {
        name: {text: without(choice, plain(text), expanded(text)) for text in texts}
        for name, choice in LEFT_OUT.items()
    }
    results = scored(home, {name: each.__getitem__ for name, each in queries.items()}, judged)
    client = urllib3.PoolManager(headers={"Content-Type": "application/json"}, retries=False)

    def search(name: str, text: str) -> None:
        body = json.dumps({"query": queries[name][text]})
        response = client.request("POST", f"{collection.url}/{collection.index}/_search", body=body)
        assert response.status == 200, response.data

    ways = {name: partial(search, name) for name in queries}
    median_milliseconds(ways, texts * WARMING_ROUNDS)
    print(f"{'':38}median ms  MAP / BM25's")
    for name, milliseconds in median_milliseconds(ways, texts).items():
        ratio = results[name].average_precision / results[systems.BASELINE].average_precision
        print(f"{name:38}{milliseconds:9.2f}{ratio:14.3f}")


def main() -> None:
    with running_engine() as url, trained_home(records_of("pubmed"), url) as home:
        report(home)


if __name__ == "__main__":
    main()
