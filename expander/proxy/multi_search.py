"""Rewrites the items of an _msearch, and repeats as they came those that the engine rejects.

The engine reports a rejected item inside a 200, so the answer has to be read here. One that is not
JSON, or is too large to hold, goes to the client as it is.
"""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import quote
from wsgiref.types import WSGIApplication, WSGIEnvironment

import msgspec

from expander.proxy.exact_json import read_object
from expander.proxy.expansion import Expansion
from expander.proxy.messages import Answer, ask
from expander.proxy.rejections import is_rejection
from expander.proxy.requests import SearchRequest
from expander.proxy.search import accepted

MAX_ITEMS = 1000

IsOurs = Callable[[Sequence[str] | None], bool]
"""Whether to rewrite an item that names these indices; None stands for those in the path."""


class _Item(NamedTuple):
    header: bytes
    body: bytes


class _Reply(msgspec.Struct):
    status: int = 200


class _Header(msgspec.Struct):
    index: str | list[str] | None = None
    indices: str | list[str] | None = None


def multi_search(
    backend: WSGIApplication, request: SearchRequest, expansion: Expansion, is_ours: IsOurs
) -> Answer:
    try:
        items = _items(request.content())
    except ValueError:
        expansion.note("skipped")
        return ask(backend, request.as_it_came())
    rewritten = {
        position: item._replace(body=content)
        for position, item in enumerate(items)
        if (content := _rewritten(item, expansion, is_ours))
    }
    if rewritten:
        sent = [rewritten.get(position, item) for position, item in enumerate(items)]
        if answer := accepted(backend, _batch(request, sent)):
            return _mended(answer, backend, request, items, list(rewritten), expansion)
        expansion.fall_back("rejected", len(rewritten))
    return ask(backend, request.as_it_came())


def _items(content: bytes) -> list[_Item]:
    if not content.endswith(b"\n"):
        raise ValueError("the engine refuses a batch without its last newline")
    lines = content.rstrip().split(b"\n", 2 * MAX_ITEMS + 1)
    if len(lines) % 2 and not lines[0]:
        del lines[0]  # OpenSearch passes over an empty first line
    if len(lines) > 2 * MAX_ITEMS:
        raise ValueError("too many items")
    # An empty header is written out, since the item may come first when it is sent again.
    return [
        _Item(header.strip() or b"{}", body)
        for header, body in zip(lines[::2], lines[1::2], strict=True)
    ]


def _rewritten(item: _Item, expansion: Expansion, is_ours: IsOurs) -> bytes | None:
    try:
        header = msgspec.convert(read_object(item.header), _Header)
        names = header.indices if header.index is None else header.index
        if not is_ours(names.split(",") if isinstance(names, str) else names):
            return None
        body = read_object(item.body)
    except (ValueError, msgspec.ValidationError):
        expansion.note("skipped")
        return None
    return expansion.rewritten(body)


def _batch(request: SearchRequest, items: Sequence[_Item]) -> WSGIEnvironment:
    """A request for these items, in whose answer we can read the status of each."""
    content = b"".join(b"%s\n%s\n" % item for item in items)
    if _hides_status(request):
        environ = request.with_content(content, without=["filter_path"])
        shown = quote(f"{request.parameters['filter_path']},responses.status")
        environ["QUERY_STRING"] = f"{environ['QUERY_STRING']}&filter_path={shown}".lstrip("&")
    else:
        environ = request.with_content(content)
    if "gzip" in environ.pop("HTTP_ACCEPT_ENCODING", ""):
        environ["HTTP_ACCEPT_ENCODING"] = "gzip"
    return environ


def _mended(
    answer: Answer,
    backend: WSGIApplication,
    request: SearchRequest,
    items: Sequence[_Item],
    rewritten: Sequence[int],
    expansion: Expansion,
) -> Answer:
    answer, content = answer.inspected()
    whole, replies = _replies(content)
    if len(replies) != len(items):
        return answer
    rejected = [position for position in rewritten if _is_rejected(replies[position])]
    if rejected:
        expansion.fall_back("rejected", len(rejected))
        originals = [items[position] for position in rejected]
        second_answer, content = ask(backend, _batch(request, originals)).inspected()
        second_answer.close()
        for position, reply in zip(rejected, _replies(content)[1], strict=False):
            replies[position] = reply
    if _hides_status(request):
        replies = [reply for reply in map(_without_status, replies) if reply != msgspec.Raw(b"{}")]
    elif not rejected:
        return answer
    whole["responses"] = msgspec.Raw(msgspec.json.encode(replies))
    if not replies:
        del whole["responses"]  # as filter_path drops whatever it has emptied
    return answer.with_content(msgspec.json.encode(whole))


def _replies(content: bytes | None) -> tuple[dict[str, msgspec.Raw], list[msgspec.Raw]]:
    """An answer's members and the reply to each item, all still as the engine wrote them."""
    try:
        whole = msgspec.json.decode(content or b"", type=dict[str, msgspec.Raw])
        return whole, msgspec.json.decode(whole.get("responses", b"[]"), type=list[msgspec.Raw])
    except msgspec.DecodeError:
        return {}, []


def _is_rejected(reply: msgspec.Raw) -> bool:
    return is_rejection(msgspec.json.decode(reply, type=_Reply).status, bytes(reply))


def _hides_status(request: SearchRequest) -> bool:
    """Whether ``filter_path`` lists what to keep, and the items' status is not among it."""
    paths = [path.strip() for path in request.parameters.get("filter_path", "").split(",")]
    kept = [path for path in paths if path and not path.startswith("-")]
    return bool(kept) and not any(
        fnmatchcase("responses", path) or fnmatchcase("responses.status", path) for path in kept
    )


def _without_status(reply: msgspec.Raw) -> msgspec.Raw:
    members = msgspec.json.decode(reply, type=dict[str, msgspec.Raw])
    members.pop("status", None)
    return msgspec.Raw(msgspec.json.encode(members))
