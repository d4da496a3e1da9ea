"""Writes a query in our own syntax, which ``parser.parse`` reads back unchanged.

>>> from expander.query.tree import And, Or
>>> render(And((Or((Word("aspirin"), Prefix("salicyl"))), Heading("Stroke"))))
'(aspirin OR salicyl*) AND "Stroke"[mh:noexp]'
"""

import re

from expander.query.infix import infix
from expander.query.tree import Heading, Leaf, Phrase, Prefix, Query, Word

QUOTES = '"\u201c\u201d\u201e'
"""Word processors turn straight quotes into these; all of them open and close a phrase."""

_NEEDS_NO_QUOTES = re.compile(r"(?!(?:and|or|not)\b)\w+(?:-\w+)*", re.IGNORECASE)
_NEEDS_ESCAPE = re.compile(rf"[{QUOTES}\\*]")


def render(query: Query) -> str:
    return infix(query, _term)


def _term(leaf: Leaf) -> str:
    match leaf:
        case Word(text) | Phrase(text):
            return _text(text)
        case Prefix(text):
            return _text(text, star="*")
        case Heading(name, explode):
            return f'"{_escaped(name)}"' + ("[mh]" if explode else "[mh:noexp]")


def _text(text: str, star: str = "") -> str:
    return text + star if _NEEDS_NO_QUOTES.fullmatch(text) else f'"{_escaped(text)}{star}"'


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(r"\\\g<0>", text)
