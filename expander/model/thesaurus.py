"""The concepts that a query can name: MeSH headings, with what may stand in for each."""

import msgspec

from expander.query.tree import Query


class LearnedQuery(msgspec.Struct, frozen=True):
    """A heading's Boolean query over title and abstract. Every figure is of held-out records."""

    query: Query
    precision: float
    recall: float
    added: int  # records that it finds and the heading's own words don't
    added_precision: float
    used: bool  # whether the added records are good enough for rewrites to use it


class Concept(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    heading: str
    records: int = 0
    learned: LearnedQuery | None = None
    phrases: tuple[str, ...] = ()  # the vocabulary's names for it, most useful first
    below: tuple[str, ...] = ()  # narrower headings


class Thesaurus(msgspec.Struct, frozen=True):
    """Both tables lead from a key (see ``naming``) to a position in ``concepts``."""

    concepts: tuple[Concept, ...] = ()
    by_heading: dict[str, int] = {}
    by_entry_term: dict[str, int] = {}
