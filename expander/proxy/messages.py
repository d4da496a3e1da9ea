"""Looks into requests and answers in bounded memory, and leaves them fit to be sent on."""

import io
import zlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any, NamedTuple
from wsgiref.types import WSGIApplication, WSGIEnvironment

from werkzeug.datastructures import Headers
from werkzeug.exceptions import ClientDisconnected
from werkzeug.test import run_wsgi_app
from werkzeug.wsgi import ClosingIterator

from expander.backends.incoming import CHUNK_BYTES, chunks

MAX_INSPECTED_ANSWER_BYTES = 16 * 1024**2

_GLIMPSE_BYTES = 8 * 1024
_MAX_DISCARDED_BYTES = 256 * 1024**2
_ZLIB_ENCODINGS = ("gzip", "deflate")
_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32


class Answer(NamedTuple):
    """What an application has begun to say. Its body is still to be read, or closed."""

    body: Iterable[bytes]
    status: str
    headers: Headers

    @property
    def code(self) -> int:
        return int(self.status[:3])

    def close(self) -> None:
        if hasattr(self.body, "close"):
            self.body.close()

    def inspected(self) -> tuple["Answer", bytes | None]:
        """An answer to use in place of this one, and its content unless that is too large."""
        answer, data = self._read_past(MAX_INSPECTED_ANSWER_BYTES)
        if len(data) > MAX_INSPECTED_ANSWER_BYTES:
            return answer, None
        encoding = self.headers.get("Content-Encoding")
        return answer, inflated(data, encoding, MAX_INSPECTED_ANSWER_BYTES)

    def glimpsed(self) -> tuple["Answer", bytes]:
        """An answer to use in place of this one, and how its content begins."""
        answer, data = self._read_past(_GLIMPSE_BYTES)
        if self.headers.get("Content-Encoding", "").lower() in _ZLIB_ENCODINGS:
            with suppress(zlib.error):
                data = zlib.decompressobj(_GZIP_OR_DEFLATE).decompress(data, _GLIMPSE_BYTES)
        return answer, data[:_GLIMPSE_BYTES]

    def with_content(self, content: bytes) -> "Answer":
        headers = self.headers.copy()
        headers.remove("Content-Encoding")
        headers["Content-Length"] = str(len(content))
        return Answer([content], self.status, headers)

    def _read_past(self, size: int) -> tuple["Answer", bytes]:
        rest, head = iter(self.body), bytearray()
        try:
            for chunk in rest:
                head += chunk
                if len(head) > size:
                    data = bytes(head)
                    return self._replace(
                        body=ClosingIterator(chain([data], rest), self.close)
                    ), data
        except Exception:
            self.close()
            raise
        self.close()
        data = bytes(head)
        return self._replace(body=[data]), data


def ask(application: WSGIApplication, environ: WSGIEnvironment) -> Answer:
    return Answer(*run_wsgi_app(application, environ))


def inflated(data: bytes, encoding: str | None, limit: int) -> bytes | None:
    """The bytes without their Content-Encoding; None past the limit, or if we cannot undo it."""
    if not data or not encoding or encoding.lower() == "identity":
        return data
    if encoding.lower() not in _ZLIB_ENCODINGS:
        return None
    stream = zlib.decompressobj(_GZIP_OR_DEFLATE)
    try:
        content = stream.decompress(data, limit)
    except zlib.error:
        return None
    return content if stream.eof and not stream.unused_data else None


def discard_body(environ: WSGIEnvironment) -> None:
    """Let a refused client finish sending: most read no answer before then, only a broken pipe."""
    if environ.get("wsgi.input_terminated"):
        with suppress(ClientDisconnected):
            for _ in islice(chunks(environ["wsgi.input"]), _MAX_DISCARDED_BYTES // CHUNK_BYTES):
                pass


class Resumed(io.RawIOBase):
    """A stream whole again, after its first bytes have been read."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
