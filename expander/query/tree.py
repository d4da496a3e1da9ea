"""The Boolean query tree. Its nodes are immutable and hashable, and msgspec can store them."""

from collections.abc import Callable, Iterable, Iterator

import msgspec


class _Node(msgspec.Struct, frozen=True, tag=str.lower):
    pass


class Word(_Node, frozen=True):
    """A spelling without spaces, searched by its stem in title or abstract.

    One that the analyzer splits, such as ``beta-blocker``, is searched as a phrase.
    """

    text: str


class Phrase(_Node, frozen=True):
    """Two or more words, next to each other and in this order, in title or abstract."""

    text: str


class Prefix(_Node, frozen=True):
    """A word or a phrase that is truncated at its end. ``text`` is without the star."""

    text: str


class Heading(_Node, frozen=True):
    """A MeSH heading; with ``explode``, also every heading below it."""

    name: str
    explode: bool = False


class And(_Node, frozen=True):
    children: tuple["Query", ...]


class Or(_Node, frozen=True):
    children: tuple["Query", ...]


class AndNot(_Node, frozen=True):
    """PubMed's NOT: the records of ``kept`` that are not among those of ``dropped``."""

    kept: "Query"
    dropped: "Query"


Leaf = Word | Phrase | Prefix | Heading
Query = Leaf | And | Or | AndNot


def word_or_phrase(text: str) -> Word | Phrase:
    return Phrase(text) if " " in text else Word(text)


def all_of(queries: Iterable[Query]) -> Query:
    """Join one or more queries with AND; a single one needs no operator."""
    children = tuple(queries)
    return children[0] if len(children) == 1 else And(children)


def any_of(queries: Iterable[Query]) -> Query:
    """Join one or more queries with OR; a single one needs no operator."""
    children = tuple(queries)
    return children[0] if len(children) == 1 else Or(children)


def operands(query: Query, operator: type[And | Or]) -> tuple[Query, ...]:
    """What the operator joins at the top of the query: the query itself, if it joins nothing."""
    return query.children if isinstance(query, operator) else (query,)


def leaves(query: Query) -> Iterator[Leaf]:
    """The terms from left to right, repeats and those after NOT included."""
    match query:
        case And(children) | Or(children):
            for child in children:
                yield from leaves(child)
        case AndNot(kept, dropped):
            yield from leaves(kept)
            yield from leaves(dropped)
        case _:
            yield query


def replace_leaves(query: Query, replacement: Callable[[Leaf], Query]) -> Query:
    """A copy in which each term has given way to its replacement."""
    match query:
        case And(children) | Or(children):
            return type(query)(tuple(replace_leaves(child, replacement) for child in children))
        case AndNot(kept, dropped):
            return AndNot(replace_leaves(kept, replacement), replace_leaves(dropped, replacement))
        case _:
            return replacement(query)
