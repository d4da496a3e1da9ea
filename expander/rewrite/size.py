"""How large the engine will find a query. Where that depends on the index, it errs upwards."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from expander.rewrite.searches import Clause

_CHILDREN = (
    *("must", "should", "filter", "must_not"),
    *("queries", "query", "positive", "negative", "organic", "clauses"),
)
_MANY_FIELDS = {"multi_match", "combined_fields", "query_string", "simple_query_string"}
_FIELDS_OF_A_WILDCARD = 16
_TERMS_OF_A_FUZZY_WORD = 50
# Never fewer than the tokenizer finds: outside Latin, Greek and Cyrillic a letter may be a token.
_TOKEN = re.compile(r"[^\W\u0530-\U0010ffff]+|\w")


class Size(NamedTuple):
    clauses: int  # words times fields, over the whole tree
    depth: int


def measure(query: Clause) -> Size:
    clauses = depth = 0
    level = [query]
    while level:
        depth += 1
        deeper: list[Clause] = []
        for clause in level:
            for kind, options in clause.items():
                children = list(_children(options)) if kind != "match" else []
                deeper += children
                clauses += 0 if children else _leaf_clauses(kind, options)
        level = deeper
    return Size(clauses, depth)


def _children(options: Any) -> Iterator[Clause]:
    if isinstance(options, dict):
        for key in options.keys() & _CHILDREN:
            value = options[key]
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, dict):
                    yield child


def _leaf_clauses(kind: str, options: Any) -> int:
    if not isinstance(options, dict):
        return 1
    if kind in _MANY_FIELDS:
        return _terms(options) * _field_count(options)
    if kind.startswith("match") or kind == "fuzzy":
        terms = 0
        for value in options.values():
            terms += _terms(value if isinstance(value, dict) else {"query": value}, kind == "fuzzy")
        return terms or 1
    return 1


def _terms(options: Clause, fuzzy: bool = False) -> int:
    text = str(options.get("query", ""))
    words = 1 if text.isascii() and text.isalnum() else max(1, len(_TOKEN.findall(text)))
    return words * _TERMS_OF_A_FUZZY_WORD if fuzzy or options.get("fuzziness") else words


def _field_count(options: Clause) -> int:
    listed = options.get("fields") or options.get("default_field") or "*"
    names = listed if isinstance(listed, list) else [listed]
    return sum(_FIELDS_OF_A_WILDCARD if "*" in str(name) else 1 for name in names)
