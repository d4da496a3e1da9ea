"""Spells out what a query leaves to the collection: truncations and exploded headings."""

from collections.abc import Sequence
from typing import Protocol

from expander.query.simplify import simplify
from expander.query.tree import Heading, Leaf, Prefix, Query, any_of, replace_leaves, word_or_phrase


class Lexicon(Protocol):
    """What one collection knows about words and headings."""

    def completions(self, prefix: str) -> Sequence[str]:
        """The words or phrases that a truncation stands for, one for each stem."""

    def headings(self, heading: Heading) -> Sequence[str]:
        """The names that a heading stands for, as the records spell them."""


def resolve(query: Query, lexicon: Lexicon) -> Query:
    """The same query in words, phrases and unexploded headings, which any index can answer."""

    def spelled_out(leaf: Leaf) -> Query:
        match leaf:
            case Prefix(text):
                return any_of(map(word_or_phrase, lexicon.completions(text) or [text]))
            case Heading(name):
                return any_of(map(Heading, lexicon.headings(leaf) or [name]))
            case _:
                return leaf

    return simplify(replace_leaves(query, spelled_out))
