"""A search request, read once so that it can be sent twice: rewritten, then as it came."""

import io
import re
from collections.abc import Collection
from typing import IO
from urllib.parse import unquote_plus
from wsgiref.types import WSGIEnvironment

from werkzeug.wsgi import get_content_length

from expander.backends.incoming import body_stream, chunks
from expander.proxy.messages import Resumed, inflated

_JSON_TYPE = re.compile(r"application/(vnd\.\w+\+)?(json|x-ndjson)\s*(;|$)", re.IGNORECASE)
_API_VERSION = re.compile(r"compatible-with=\d+")
_SEPARATOR = re.compile("[&;]")  # the engine takes both


class SearchRequest:
    """Holds at most ``limit`` bytes of the body. The rest of a longer one is left to stream."""

    def __init__(self, environ: WSGIEnvironment, limit: int) -> None:
        self._environ = environ
        self._limit = limit
        self._stream = body_stream(environ)
        stated_length = get_content_length(environ) or 0
        self._head = b"" if stated_length > limit else _read_up_to(self._stream, limit + 1)
        self._is_too_large = max(stated_length, len(self._head)) > limit
        self._pairs = list(filter(None, _SEPARATOR.split(environ.get("QUERY_STRING", ""))))
        self.parameters = dict(map(_name_and_value, self._pairs))

    def content(self) -> bytes:
        """The body, or ``source`` in its place. ValueError if it is too large or is not JSON."""
        if self._is_too_large:
            raise ValueError("too large")
        if self._head:
            encoding = self._environ.get("HTTP_CONTENT_ENCODING")
            content = inflated(self._head, encoding, self._limit)
            media_type = self._environ.get("CONTENT_TYPE", "")
        elif "source" in self.parameters:
            content = self.parameters["source"].encode()
            media_type = self.parameters.get("source_content_type", "")
        else:
            return b""
        if content is None:
            raise ValueError("too large once inflated, or compressed in a way that we do not read")
        if not _JSON_TYPE.match(media_type):
            raise ValueError("not labelled as JSON")
        return content

    def as_it_came(self) -> WSGIEnvironment:
        return self._environ | {"wsgi.input": io.BufferedReader(Resumed(self._head, self._stream))}

    def with_content(self, content: bytes, without: Collection[str] = ()) -> WSGIEnvironment:
        """The same request with another body, and without the parameters that it replaces."""
        environ = self._environ | {
            "wsgi.input": io.BytesIO(content),
            "CONTENT_LENGTH": str(len(content)),
        }
        environ.pop("HTTP_CONTENT_ENCODING", None)
        environ.pop("HTTP_TRANSFER_ENCODING", None)
        if not self._head:
            without = {*without, "source", "source_content_type"}
            environ["REQUEST_METHOD"] = "POST"  # some load balancers refuse a GET with a body
            environ["CONTENT_TYPE"] = self._media_type_to_add()
        if without:
            kept = (pair for pair in self._pairs if _name_and_value(pair)[0] not in without)
            environ["QUERY_STRING"] = "&".join(kept)
        return environ

    def _media_type_to_add(self) -> str:
        # Elasticsearch refuses a request in which only one of Accept and Content-Type is versioned.
        version = _API_VERSION.search(self._environ.get("HTTP_ACCEPT", ""))
        return (
            f"application/vnd.elasticsearch+json; {version[0]}" if version else "application/json"
        )


def _name_and_value(pair: str) -> tuple[str, str]:
    name, _, value = pair.partition("=")
    return unquote_plus(name), unquote_plus(value)


def _read_up_to(stream: IO[bytes], size: int) -> bytes:
    head = bytearray()
    for chunk in chunks(stream):
        head += chunk
        if len(head) >= size:
            break
    return bytes(head)
