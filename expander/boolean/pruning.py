"""Takes out of a query whatever makes no difference to its hits in one collection."""

import operator
from collections.abc import Iterator, Mapping
from functools import reduce

from expander.query.simplify import simplify
from expander.query.tree import And, AndNot, Leaf, Or, Query, all_of, any_of

Postings = Mapping[Leaf, int]
"""Each term's records, as the bits of an integer."""


def hits_of(query: Query, postings: Postings) -> int:
    match query:
        case And(children):
            return reduce(operator.and_, (hits_of(child, postings) for child in children))
        case Or(children):
            return reduce(operator.or_, (hits_of(child, postings) for child in children))
        case AndNot(kept, dropped):
            return hits_of(kept, postings) & ~hits_of(dropped, postings)
        case _:
            return postings[query]


def prune(query: Query, postings: Postings, within: int = -1) -> Query:
    """A query with the same hits among ``within``, from which no operand can be taken."""
    wanted = hits_of(query, postings) & within
    while True:
        query = simplify(query)
        same = (other for other in _shorter(query) if hits_of(other, postings) & within == wanted)
        shorter = next(same, None)
        if shorter is None:
            return query
        query = shorter


def _shorter(query: Query) -> Iterator[Query]:
    """The query less one operand, in every way. The last terms, being the weakest, go first."""
    match query:
        case And(children) | Or(children):
            join = all_of if isinstance(query, And) else any_of
            for place in reversed(range(len(children))):
                before, after = children[:place], children[place + 1 :]
                yield join(before + after)
                yield from (join((*before, child, *after)) for child in _shorter(children[place]))
        case AndNot(kept, dropped):
            yield kept
            yield from (AndNot(kept, shorter) for shorter in _shorter(dropped))
            yield from (AndNot(shorter, dropped) for shorter in _shorter(kept))
