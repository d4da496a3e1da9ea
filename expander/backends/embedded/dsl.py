"""The queries that the embedded back end answers, with every option that it understands.

An option that is not listed here is refused, so none can be ignored by accident.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

MAX_TEXT_CHARACTERS = 100_000
MAX_TERMS = 65_536

Clause = dict[str, Any]
Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS)]
Value = Text | int | float | bool
Values = Annotated[list[Value], Meta(max_length=MAX_TERMS)]
Boost = Annotated[float, Meta(ge=0, le=1e30)]
Share = Annotated[float, Meta(ge=0, le=1)]
Minimum = int | Annotated[str, Meta(max_length=200)] | None
Operator = Annotated[str, Meta(pattern=r"(?i)^(and|or)\Z")]


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    boost: Boost = 1.0
    name: str | None = field(default=None, name="_name")


class Bool(Options):
    must: Clause | list[Clause] = []
    filter: Clause | list[Clause] = []
    should: Clause | list[Clause] = []
    must_not: Clause | list[Clause] = []
    minimum_should_match: Minimum = None
    adjust_pure_negative: Literal[True] = True


class DisMax(Options):
    queries: Clause | list[Clause]
    tie_breaker: Share = 0.0


class ConstantScore(Options):
    filter: Clause


class Ids(Options):
    values: Values = []


class Term(Options):
    value: Value


class Range(Options):
    gt: float | None = None
    gte: float | None = None
    lt: float | None = None
    lte: float | None = None


class Phrase(Options):
    query: Value
    slop: int = 0


class Match(Options):
    query: Value
    operator: Operator = "or"
    minimum_should_match: Minimum = None
    zero_terms_query: Annotated[str, Meta(pattern=r"(?i)^(none|all)\Z")] = "none"
    lenient: bool = False
    auto_generate_synonyms_phrase_query: bool = True  # no effect: the analyzer has no synonyms


class MultiMatch(Match):
    fields: str | list[str] = []
    type: str = "best_fields"
    tie_breaker: Share | None = None


class CombinedFields(Match):
    fields: list[str] = []


class SimpleQueryString(Options):
    query: Value
    fields: list[str] = []
    default_operator: Operator = "or"
    minimum_should_match: Minimum = None
    lenient: bool = False


class QueryString(SimpleQueryString):
    default_field: str | None = None
    type: str = "best_fields"
    tie_breaker: Share | None = None
