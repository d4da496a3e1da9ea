"""Rewrites a _search, _count or _explain, and sends the original if the engine rejects that."""

from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from expander.proxy.exact_json import read_object
from expander.proxy.expansion import Expansion
from expander.proxy.messages import Answer, ask
from expander.proxy.rejections import is_rejection
from expander.proxy.requests import SearchRequest

# The parameters that go with `q`, and what `query_string` calls them.
_QUERY_TEXTS = {
    "q": "query",
    "df": "default_field",
    "default_operator": "default_operator",
    "analyzer": "analyzer",
}
_QUERY_SWITCHES = ("lenient", "analyze_wildcard")
# The rewriter leaves a body with one of these alone, and it cannot see them in the URL.
_CUT_OFFS = ("min_score", "terminate_after")


def search(
    backend: WSGIApplication, endpoint: str, request: SearchRequest, expansion: Expansion
) -> Answer:
    if any(name in request.parameters for name in _CUT_OFFS):
        expansion.note("unchanged")
        return ask(backend, request.as_it_came())
    try:
        body, moved_parameters = _whole_search(endpoint, request)
    except ValueError:
        expansion.note("skipped")
        return ask(backend, request.as_it_came())
    if content := expansion.rewritten(body):
        if answer := accepted(backend, request.with_content(content, moved_parameters)):
            return answer
        expansion.fall_back("rejected")
    return ask(backend, request.as_it_came())


def accepted(backend: WSGIApplication, rewritten: WSGIEnvironment) -> Answer | None:
    """The engine's answer, or None if it rejects the request."""
    answer, beginning = ask(backend, rewritten).glimpsed()
    if not is_rejection(answer.code, beginning):
        return answer
    answer.close()
    return None


def _whole_search(endpoint: str, request: SearchRequest) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The search as one body, and the parameters that have moved into it."""
    content = request.content()
    body = read_object(content) if content else {}
    # Only in _search does `q` override a body's query.
    if "q" not in request.parameters or (content and endpoint != "search"):
        return body, ()
    query = {"query_string": _query_string(request.parameters)}
    return body | {"query": query}, (*_QUERY_TEXTS, *_QUERY_SWITCHES)


def _query_string(parameters: dict[str, str]) -> dict[str, Any]:
    clause: dict[str, Any] = {
        key: parameters[name] for name, key in _QUERY_TEXTS.items() if name in parameters
    }
    for name in _QUERY_SWITCHES:
        if name in parameters:
            if parameters[name] not in ("", "true", "false"):
                raise ValueError(f"{name} is neither true nor false")
            clause[name] = parameters[name] != "false"
    return clause
