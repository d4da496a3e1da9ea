"""CSV and TSV: PubMed's and Embase's exports, and review sheets as spreadsheets save them.

The header is the first line that names a title or an abstract and one more field, so a caption or
a ``sep=`` line may stand above it. The separator is the one that makes it so.
"""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from indexer.errors import UserError
from indexer.readers.checks import MAX_TEXT_LENGTH, BadRecordError, checked
from indexer.readers.columns import FIELD_OF, column_name, record_of
from indexer.readers.source import MAX_RECORD_SIZE, Source
from indexer.records import Entry, Record, Rejection

_SEPARATORS = ",\t;|"
_MAX_HEADER_LENGTH = 100_000
_LAST_HEADER_LINE = 25


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: tuple[str, ...]

    @property
    def fields(self) -> set[str]:
        return {FIELD_OF[name] for name in self.names if name in FIELD_OF}


def header_in(line: str, number: int) -> Header | None:
    """This line as a header, if it names a title or an abstract."""
    if number > _LAST_HEADER_LINE or len(line) > _MAX_HEADER_LENGTH:
        return None
    readings = (Header(number, separator, _names(line, separator)) for separator in _SEPARATORS)
    best = max(readings, key=lambda header: len(header.fields))
    return best if best.fields & {"title", "abstract"} else None


def read_table(source: Source, header: Header) -> Iterator[Entry]:
    _refuse_repeated_columns(source, header)
    build = partial(_record, header=header, scope=source.scope)
    lines = _Lines(islice(source.lines(), header.line, None), header.line)
    # The limit is the whole process's, and lower than ours by default: only ever raise it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        number = lines.begin_row()
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            if not lines.last:
                raise source.truncated(f"the quotation at line {number} never ends") from error
            yield Rejection(source.name, f"line {number}", f"the row cannot be read: {error}")
            continue
        if not any(map(str.strip, cells)) or _repeats(header, cells):
            continue
        if len(cells) < len(header.names) and not lines.last.endswith("\n"):
            raise source.truncated(f"it ends within the row at line {number}")
        yield checked(build, cells, source, number)


class _Lines(Iterator[str]):
    """Feeds the CSV parser, remembers how far that has read, and stops a row that has no end."""

    def __init__(self, lines: Iterator[str], number: int) -> None:
        self._lines = lines
        self._number = number
        self._row_size = 0
        self.last = ""  # empty again at the end of the file

    def begin_row(self) -> int:
        """The number of the row's first line."""
        self._row_size = 0
        return self._number + 1

    def __next__(self) -> str:
        self.last = next(self._lines, "")
        if not self.last:
            raise StopIteration
        self._number += 1
        self._row_size += len(self.last)
        if self._row_size > MAX_RECORD_SIZE:
            raise csv.Error(f"it takes more than {MAX_RECORD_SIZE:,} characters")
        return self.last


def _names(line: str, separator: str) -> tuple[str, ...]:
    labels = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return tuple(map(column_name, labels))


def _refuse_repeated_columns(source: Source, header: Header) -> None:
    for name, count in Counter(header.names).items():
        if count > 1 and name in FIELD_OF:
            raise UserError(
                f"{source.name} has {count} columns called {name!r} at line {header.line}. "
                "Rename or remove all but one."
            )


def _repeats(header: Header, cells: Sequence[str]) -> bool:
    """Exports that were joined have a header at the start of each part."""
    pairs = zip(cells, header.names, strict=False)
    return len(cells) == len(header.names) and all(column_name(c) == name for c, name in pairs)


def _record(cells: Sequence[str], header: Header, scope: str) -> Record:
    if any(map(str.strip, cells[len(header.names) :])):
        raise BadRecordError(
            f"the row has {len(cells)} cells and the header {len(header.names)}; "
            f"a cell that holds {header.separator!r} needs quotation marks"
        )
    return record_of(dict(zip(header.names, map(str.strip, cells), strict=False)), scope)
