"""Writes a query for PubMed, which does not stem: spell the words out first.

Every term is quoted and tagged. That turns PubMed's automatic term mapping off, and keeps the tag
on the whole of a heading of several words.
"""

from expander.query.infix import infix, quotable
from expander.query.tree import Heading, Leaf, Phrase, Prefix, Query, Word


def to_pubmed(query: Query) -> str:
    return infix(query, _term)


def _term(leaf: Leaf) -> str:
    match leaf:
        case Word(text) | Phrase(text):
            return f'"{quotable(text)}"[tiab]'
        case Prefix(text):
            return f'"{quotable(text)}*"[tiab]'
        case Heading(name, explode):
            return f'"{quotable(name)}"' + ("[mh]" if explode else "[mh:noexp]")
