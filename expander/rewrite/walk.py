"""Visits the clauses of a query that say what is wanted, and none that restrict it.

It enters ``must`` and ``should`` of a ``bool``, a ``dis_max`` and a ``function_score``. Filters,
``must_not`` and every other kind of clause are left alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from expander.rewrite.searches import Clause

_RESTRICTIONS = {"term", "terms", "range", "ids", "exists", "match_all"}


class Place(NamedTuple):
    depth: int = 1
    conjoined: bool = False  # whether other searches must match too, as in an AND


Visitor = Callable[[Clause, Place], Clause]


def map_wanted(query: Any, visit: Visitor) -> Any:
    """A copy of the query in which each visited clause has given way to the visitor's result."""
    return _walk(query, visit, Place())


def _walk(clause: Any, visit: Visitor, place: Place) -> Any:
    if isinstance(clause, list):
        return [_walk(each, visit, place) if isinstance(each, dict) else each for each in clause]
    if not isinstance(clause, dict) or len(clause) != 1:
        return clause
    [(kind, options)] = clause.items()
    keys = _wanted_keys(kind, options)
    if not keys:
        return visit(clause, place)
    inner = Place(place.depth + 1, place.conjoined or (kind == "bool" and _needs_several(options)))
    return {kind: options | {key: _walk(options[key], visit, inner) for key in keys}}


def _wanted_keys(kind: str, options: Any) -> list[str]:
    # With a min_score, what matches depends on scores, and a rewrite changes those.
    if not isinstance(options, dict) or "min_score" in options:
        return []
    keys = {"bool": ["must", "should"], "dis_max": ["queries"], "function_score": ["query"]}
    return [key for key in keys.get(kind, []) if key in options]


def _needs_several(options: Clause) -> bool:
    must = options.get("must", [])
    searches = sum(
        not (isinstance(clause, dict) and clause.keys() <= _RESTRICTIONS)
        for clause in (must if isinstance(must, list) else [must])
    )
    shoulds = str(options.get("minimum_should_match", 0))
    return searches + {"0": 0, "1": 1}.get(shoulds, 2) > 1
