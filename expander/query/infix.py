"""Writes a tree with its operators between the terms, as every text syntax does."""

from collections.abc import Callable

from expander.query.tree import And, AndNot, Leaf, Or, Query


def infix(query: Query, term: Callable[[Leaf], str]) -> str:
    """Every inner group gets parentheses, so no system's rules of precedence come into play."""

    def operand(child: Query) -> str:
        return term(child) if isinstance(child, Leaf) else f"({infix(child, term)})"

    match query:
        case And(children):
            return " AND ".join(map(operand, children))
        case Or(children):
            return " OR ".join(map(operand, children))
        case AndNot(kept, dropped):
            return f"{operand(kept)} NOT {operand(dropped)}"
        case _:
            return term(query)
