"""Writes a tree with its operators between the terms, as every text syntax does."""

import re
from collections.abc import Callable

from expander.query.tree import And, AndNot, Leaf, Or, Query

_SYNTAX_INSIDE_QUOTES = re.compile(r'["\u201c\u201d\u201e*?#$\[\]\\]')


def infix(query: Query, term: Callable[[Leaf], str], and_not: str = "NOT") -> str:
    """Every inner group gets parentheses, so no system's rules of precedence come into play."""

    def operand(child: Query) -> str:
        return term(child) if isinstance(child, Leaf) else f"({infix(child, term, and_not)})"

    match query:
        case And(children):
            return " AND ".join(map(operand, children))
        case Or(children):
            return " OR ".join(map(operand, children))
        case AndNot(kept, dropped):
            return f"{operand(kept)} {and_not} {operand(dropped)}"
        case _:
            return term(query)


def quotable(text: str) -> str:
    """For systems that have no escapes: what they would read as syntax becomes a space."""
    return " ".join(_SYNTAX_INSIDE_QUOTES.sub(" ", text).split())
