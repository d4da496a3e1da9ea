"""What is to be added to one search, before it is written as query DSL."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import msgspec

from expander.query.tree import Query

Kind = Literal["word", "phrase", "heading", "narrower headings"]


class AddedTerm(msgspec.Struct, frozen=True, gc=False):
    """One addition, as ``explain`` shows it. A typed word has weight 1."""

    text: str
    source: str  # headings, vocabulary, clusters, feedback or rules
    weight: float
    kind: Kind = "word"


class Synonym(NamedTuple):
    """A query that may stand in for a concept, and the added terms that it scores with."""

    query: Query
    source: str
    weight: float
    terms: tuple[AddedTerm, ...]
    is_boolean: bool = False  # a learned query or a saved strategy


class Mention(NamedTuple):
    """A concept that the search names."""

    typed: str
    synonyms: tuple[Synonym, ...]


@dataclass(frozen=True)
class Expansion:
    mentions: tuple[Mention, ...]
    other_words: str  # what was typed outside the mentions
    associations: tuple[AddedTerm, ...]
    specific: frozenset[str]  # the associations that are rare enough to admit a record
    emphasis: dict[str, float]  # more weight for those typed words that deserve it

    @property
    def synonyms(self) -> list[Synonym]:
        return [synonym for mention in self.mentions for synonym in mention.synonyms]

    def weights(self) -> list[float]:
        """The weight of every part that can be left out, weakest first."""
        parts: list[Synonym | AddedTerm] = [*self.synonyms, *self.associations]
        return sorted([*(part.weight for part in parts), *self.emphasis.values()])

    def at_least(self, weight: float) -> "Expansion":
        """The expansion without its parts that are weaker than this."""
        return replace(
            self,
            mentions=tuple(
                Mention(typed, tuple(each for each in synonyms if each.weight >= weight))
                for typed, synonyms in self.mentions
            ),
            associations=tuple(term for term in self.associations if term.weight >= weight),
            emphasis={word: extra for word, extra in self.emphasis.items() if extra >= weight},
        )
