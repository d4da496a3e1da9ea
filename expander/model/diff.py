"""What differs between two model versions, in words that an admin can read."""

import msgspec

from expander.model.model import Model
from expander.model.rules import Rules
from expander.query.native import render


class Changes(msgspec.Struct, frozen=True):
    """Something that was changed is both removed, as it was, and added, as it is."""

    added: list[str]
    removed: list[str]
    kept: int


class Diff(msgspec.Struct, frozen=True):
    old: str
    new: str
    clusters: Changes
    heading_queries: Changes
    rules: Changes


def diff(old: Model, new: Model) -> Diff:
    return Diff(
        old.version,
        new.version,
        clusters=_changes(_clusters(old), _clusters(new)),
        heading_queries=_changes(_heading_queries(old), _heading_queries(new)),
        rules=_changes(set(describe_rules(old.rules)), set(describe_rules(new.rules))),
    )


def describe_rules(rules: Rules) -> list[str]:
    return [
        *(f"blocked: {phrase}" for phrase in rules.blocked),
        *(f"blocked pair: {one} / {other}" for one, other in rules.pairs),
        *(f"pinned: {phrase} -> {', '.join(pins)}" for phrase, pins in rules.synonyms.items()),
        *(f"strategy: {phrase} -> {render(query)}" for phrase, query in rules.strategies.items()),
    ]


def _changes(old: set[str], new: set[str]) -> Changes:
    return Changes(sorted(new - old), sorted(old - new), len(old & new))


def _clusters(model: Model) -> set[str]:
    spellings = model.lexicon.spellings
    return {", ".join(sorted(spellings[word] for word in each.words)) for each in model.clusters}


def _heading_queries(model: Model) -> set[str]:
    return {
        f"{concept.heading}: {render(concept.learned.query)}"
        for concept in model.thesaurus.concepts
        if concept.learned and concept.learned.used
    }
