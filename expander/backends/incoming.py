"""A WSGI request as the client sent it: the path undecoded, the body as a stream."""

import re
from collections.abc import Iterator
from typing import IO, cast
from urllib.parse import quote, unquote
from wsgiref.types import WSGIEnvironment

from werkzeug.exceptions import ClientDisconnected
from werkzeug.wsgi import LimitedStream, get_content_length, get_input_stream

CHUNK_BYTES = 64 * 1024

UNDERSCORE = ":"
"""Stands for "_" in the name of a header. WSGI turns "-" into "_", so it cannot tell the two
apart; no client can send a colon there."""

_ONE_BYTE = re.compile(r"%[0-9a-fA-F]{2}|.")


def raw_path(environ: WSGIEnvironment) -> str:
    """The path below the mount point, with its escapes: an id may hold ``%2F``."""
    path: str = environ.get("PATH_INFO") or "/"
    sent: str = (environ.get("RAW_URI") or environ.get("REQUEST_URI", "")).partition("?")[0]
    if sent == path:
        return path
    tail = "".join(_ONE_BYTE.findall(sent)[-len(path) :])
    if tail.startswith("/") and unquote(tail, "latin-1") == path:
        return tail
    return quote(path, safe="/,*:", encoding="latin-1")


def body_stream(environ: WSGIEnvironment) -> IO[bytes]:
    """The body. Reading raises ``ClientDisconnected`` when it ends before its stated length."""
    length = get_content_length(environ)
    if length is None:
        return get_input_stream(environ)
    return cast(IO[bytes], LimitedStream(environ["wsgi.input"], length))


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    try:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk
    except OSError as error:  # the client's fault, which must not pass for the engine's
        raise ClientDisconnected from error
