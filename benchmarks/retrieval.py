"""Expansion beside BM25, RM3, the encoder and their fusion, with one set of defaults.

    python -m benchmarks.retrieval [--embedded] [COLLECTION...]

Each collection is indexed with the MeSH vocabulary and trained on its records alone. "pubmed" is
30,000 records whose headings are hidden and serve as judgments. The engine is found as the tests
find it.
"""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from benchmarks.data import COLLECTIONS, judged_files
from benchmarks.homes import hidden_mesh_topics, records_of, serving_model, trained_home
from expander.backends.searcher import open_searcher
from expander.core.home import Home
from expander.core.progress import silent
from expander.core.settings.rewrite import RewriteSettings
from expander.evaluation import systems
from expander.evaluation.judged import Judged, load_judged
from expander.evaluation.made_topics import KNOWN_ITEMS, known_item_topics
from expander.evaluation.retrieval import Result, run_systems, score_runs
from expander.model.model import Model
from indexer.records import Record
from tests.support.engine import running_engine

KNOWN_ITEM_TOPICS = 200  # of each kind


def judged_topics(name: str, home: Home) -> Judged:
    if name == "pubmed":
        return hidden_mesh_topics()
    judged = load_judged(home, judged_files(name))
    assert judged
    return judged


def without_encoder(model: Model) -> Model:
    return replace(model, records=replace(model.records, embeddings=None))


def scored(home: Home, compared: dict[str, systems.System], judged: Judged) -> dict[str, Result]:
    baseline = {systems.BASELINE: systems.bm25(home.collection().fields)}
    runs = run_systems(baseline | compared, judged, open_searcher(home), silent)
    return score_runs(runs, judged).systems


def print_topical(home: Home, model: Model, judged: Judged) -> None:
    searcher, settings = open_searcher(home), RewriteSettings()
    compared = {
        "rm3": systems.rm3(model, searcher),
        **systems.encoder_peers(model, searcher),
        "without the encoder": systems.expanded(without_encoder(model), settings),
        "without clusters": systems.ablations(model, settings)["without-clusters"],
        "expanded": systems.expanded(model, settings),
    }
    results = scored(home, compared, judged)
    bm25 = results[systems.BASELINE]
    print(f"{len(judged.topics):4} topics{'':10}   MAP  ratio  nDCG@10  ratio  median hits  losses")
    for system, each in results.items():
        print(
            f"{system:21} {each.average_precision:.3f} "
            f"{each.average_precision / bm25.average_precision:6.3f} {each.ndcg:8.3f} "
            f"{each.ndcg / bm25.ndcg:6.3f} {each.median_hits:12.0f} {each.losses:7}"
        )


def print_added_records(home: Home, model: Model, judged: Judged) -> None:
    searcher, plain = open_searcher(home), systems.bm25(model.lexicon.fields)
    expanded = systems.expanded(model, RewriteSettings())
    added = relevant = 0
    for topic, text in judged.topics.items():
        query = {"bool": {"filter": [expanded(text)], "must_not": [plain(text)]}}
        found = systems.ranking_of(query, searcher)
        added += found.total
        relevant += sum(judged.qrels[topic].get(id, 0) > 0 for id in found.scores)
    print(
        f"A search gains {added / len(judged.topics):.1f} records, "
        f"{relevant / max(added, 1):.0%} of them relevant."
    )


def print_known_items(home: Home, model: Model, records: Sequence[Record]) -> None:
    compared: dict[str, systems.System] = {"expanded": systems.expanded(model, RewriteSettings())}
    ratios = []
    for kind in KNOWN_ITEMS:
        judged = known_item_topics(records, kind, KNOWN_ITEM_TOPICS, np.random.default_rng(0))
        if not judged.topics:
            continue
        plain, expanded = (r.average_precision for r in scored(home, compared, judged).values())
        if plain > 0.1:  # or the index does not search that field
            ratios.append(f"{kind} {expanded / plain:.3f}")
    print(f"Known items, reciprocal rank as a multiple of BM25's: {', '.join(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=[*COLLECTIONS, "pubmed"])
    parser.add_argument("--embedded", action="store_true")
    arguments = parser.parse_args()
    with nullcontext(None) if arguments.embedded else running_engine() as url:
        for name in arguments.collections:
            with trained_home(records := records_of(name), url) as home:
                print(f"\n{name}, {len(records):,} records")
                model, judged = serving_model(home), judged_topics(name, home)
                print_topical(home, model, judged)
                print_added_records(home, model, judged)
                print_known_items(home, model, records)


if __name__ == "__main__":
    main()
