"""``_source`` filtering: which of a record's fields a response shows."""

from fnmatch import fnmatchcase
from typing import Annotated, Any

from msgspec import Meta, Struct

from indexer.records import Record

Patterns = str | Annotated[list[str], Meta(max_length=1000)]


class SourceFilter(Struct, forbid_unknown_fields=True):
    includes: Patterns = []
    excludes: Patterns = []


Source = bool | Patterns | SourceFilter


def shown_fields(source: Source) -> list[str] | None:
    """The fields to show, or None for no ``_source`` at all."""
    if source is False:
        return None
    if not isinstance(source, SourceFilter):
        source = SourceFilter([] if source is True else source)
    return [
        field
        for field in Record("").document()
        if _is_named(field, source.includes or "*") and not _is_named(field, source.excludes)
    ]


def filtered(document: dict[str, Any], fields: list[str]) -> dict[str, Any]:
    return {field: document[field] for field in fields}


def _is_named(field: str, patterns: Patterns) -> bool:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return any(fnmatchcase(field, pattern) for pattern in listed)
