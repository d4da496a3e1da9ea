"""JSON Lines: one object a line, with the keys that a table has as columns."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from indexer.readers.checks import BadRecordError, checked, require_size
from indexer.readers.columns import FIELD_OF, Value, column_name, record_of
from indexer.readers.source import Source
from indexer.records import Entry, Record

SIGNATURE = re.compile(r'\s*\{\s*"')


def read_json_lines(source: Source) -> Iterator[Entry]:
    for number, line in enumerate(source.lines(), start=1):
        if line.strip():
            yield checked(partial(_record, source=source), line, source, number)


def _record(line: str, source: Source) -> Record:
    require_size(len(line))
    try:
        content = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        if "truncated" in str(error) and not line.endswith("\n"):
            raise source.truncated("its last line ends within a JSON object") from error
        raise BadRecordError(f"the line is not a JSON object ({error})") from error
    named = ((column_name(key), key, value) for key, value in content.items())
    columns = {name: _value(key, value) for name, key, value in named if name in FIELD_OF}
    record = record_of(columns, source.scope)
    return replace(record, id_is_key=bool(record.id_scope))


def _value(key: str, value: object) -> Value:
    if value is None:
        return ""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    raise BadRecordError(f"{key[:40]!r} should be a string, a number or a list of strings")
