"""Tells from a request's method and raw path whether it is a search, and whether it only reads.

The engine routes before it decodes, and so do we: ``/i/_doc/_search`` is a document,
``/i/_search/`` is a search, and ``/_scripts/_search`` is a stored script.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

_INDEX = r"(?:/(?P<indices>_all|[^_/][^/]*))?"
_SEARCH = re.compile(
    rf"{_INDEX}/_(?P<endpoint>search|msearch|count|explain(?=/[^/]))(?P<id>/[^/]+)?/*"
)

_READING_POST = re.compile(
    rf"""{_INDEX}/(?:
        _m?search(?:/template)? | _count | _explain/[^/]+ | _validate/query | _rank_eval
        | _mget | _termvectors(?:/[^/]+)? | _mtermvectors | _terms_enum
        | _field_caps | _search_shards | _analyze | _pit | _search/point_in_time
    )/* | /_search/scroll(?:/[^/]+)?/* | /_render/template(?:/[^/]+)?/*""",
    re.VERBOSE,
)
_CLOSING_DELETE = re.compile(r"/(?:_pit|_search/point_in_time|_search/scroll(?:/[^/]+)?)/*")
_ACTING_GET = re.compile(rf"{_INDEX}/_(?:refresh|flush)(?:/synced)?/*")
_PARENT_SEGMENT = re.compile(r"/\.\.(?:/|$)")


class SearchRoute(NamedTuple):
    endpoint: str  # search, msearch, count or explain
    indices: tuple[str, ...]  # empty when the path names none


def search_route(method: str, path: str) -> SearchRoute | None:
    found = _SEARCH.fullmatch(path) if method in ("GET", "POST") else None
    if not found or bool(found["id"]) != (found["endpoint"] == "explain"):
        return None
    names = found["indices"]
    return SearchRoute(found["endpoint"], tuple(unquote(names).split(",")) if names else ())


def only_reads(method: str, path: str) -> bool:
    """Whether a request searches or reads. Opening and closing one's own cursor counts as that."""
    if _PARENT_SEGMENT.search(unquote(path)):
        return False  # a gateway before the engine may resolve it, and reach any route
    if method in ("GET", "HEAD", "OPTIONS"):
        return not _ACTING_GET.fullmatch(path)
    if method == "DELETE":
        return bool(_CLOSING_DELETE.fullmatch(path)) and "_all" not in unquote(path)
    return method == "POST" and bool(_READING_POST.fullmatch(path))
