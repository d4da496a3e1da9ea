"""Makes a query shorter by the laws of Boolean algebra alone.

The result finds the same records in any collection, and the terms that stay keep their order.
Whether a term is idle in one particular collection is not decided here.
"""

from collections.abc import Iterable

from expander.query.tree import And, AndNot, Or, Query, all_of, any_of, operands


def simplify(query: Query) -> Query:
    """Merge nested groups of one operator, and drop repeated and absorbed operands."""
    match query:
        case And(children):
            return all_of(_needed(children, And, Or))
        case Or(children):
            return any_of(_needed(children, Or, And))
        case AndNot(kept, dropped):
            kept = simplify(kept)
            if isinstance(kept, AndNot):
                return AndNot(kept.kept, simplify(Or((kept.dropped, dropped))))
            return AndNot(kept, simplify(dropped))
        case _:
            return query


def _needed(
    children: Iterable[Query], operator: type[And | Or], dual: type[And | Or]
) -> list[Query]:
    """The operands that matter: in ``a AND (a OR b)``, the group holds all of another one."""
    by_parts: dict[frozenset[Query], Query] = {}
    for child in children:
        for operand in operands(simplify(child), operator):
            by_parts.setdefault(frozenset(operands(operand, dual)), operand)
    return [
        operand
        for parts, operand in by_parts.items()
        if len(parts) == 1 or not any(other < parts for other in by_parts)
    ]
