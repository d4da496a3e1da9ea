"""How everything in a home is stored: with a format version, written aside, renamed into place."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from indexer.errors import UserError

FORMAT = 1
STAGING_PREFIX = ".staging-"

T = TypeVar("T")


class DamagedError(UserError):
    """A stored file is missing, cut short or not what it should be."""


class _Envelope(msgspec.Struct):
    format: int
    content: msgspec.Raw


def write_document(path: Path, content: Any, *, mode: int = 0o666) -> None:
    """Store a struct, or any other JSON value, under the current format version."""
    write_bytes(path, msgspec.json.encode({"format": FORMAT, "content": content}), mode=mode)


def read_document(path: Path, kind: type[T]) -> T:
    try:
        envelope = msgspec.json.decode(path.read_bytes(), type=_Envelope)
        if envelope.format != FORMAT:
            raise UserError(
                f"{path} has format {envelope.format}, and this expander reads format {FORMAT}. "
                "Upgrade expander."
            )
        return msgspec.json.decode(envelope.content, type=kind)
    except (FileNotFoundError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise DamagedError(f"{path} is damaged or missing: {error}") from error


def write_bytes(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace a file so that a reader, or a crash, sees either the old content or the new."""
    staged = _beside(path)
    try:
        staged.touch(mode, exist_ok=False)
        staged.write_bytes(data)
        _sync(staged)
        staged.replace(path)
        _sync(path.parent)
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes ``path`` when the block ends well, and else vanishes."""
    staged = _beside(path)
    staged.mkdir(parents=True)
    try:
        yield staged
        for written in [*staged.rglob("*"), staged]:
            _sync(written)
        staged.rename(path)
        _sync(path.parent)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _beside(path: Path) -> Path:
    return path.with_name(f"{STAGING_PREFIX}{secrets.token_hex(4)}-{path.name}")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
