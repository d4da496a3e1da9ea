"""Writes a query as one line for Ovid MEDLINE, which does not stem: spell the words out first."""

import re

from expander.query.infix import infix, quotable
from expander.query.tree import Heading, Leaf, Phrase, Prefix, Query, Word

# Unquoted, a number is a line of the search history, and `and`, `adj` or `use` is a command.
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z]{4,}\*?")


def to_ovid(query: Query) -> str:
    return infix(query, _term)


def _term(leaf: Leaf) -> str:
    match leaf:
        case Word(text) | Phrase(text):
            return _in_title_or_abstract(quotable(text))
        case Prefix(text):
            return _in_title_or_abstract(f"{quotable(text)}*")
        case Heading(name, explode):
            return ("exp " if explode else "") + f'"{quotable(name)}"/'


def _in_title_or_abstract(text: str) -> str:
    return f"{text}.ti,ab." if _NEEDS_NO_QUOTES.fullmatch(text) else f'"{text}".ti,ab.'
