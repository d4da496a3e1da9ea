"""Reads a field of a hit's ``_source``, which in a portal's index may be nested or a list."""

from collections.abc import Iterator
from typing import Any


def stored_text(source: dict[str, Any], field: str) -> str:
    return " ".join(_texts(source, field))


def _texts(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, str):
        yield value  # whatever is left of the path names a multi-field of it
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if f"{path}.".startswith(f"{key}."):
                yield from _texts(item, path[len(key) + 1 :])
