"""Reads a run's input to its end, and settles what it adds, replaces and deletes.

Records go straight to the run's segment, so memory grows with their ids alone. Of several entries
with one id, the last wins, unless they are different records from different sources.
"""

from collections.abc import Iterable

import msgspec

from indexer.errors import UserError
from indexer.mirror.reading import Mirror
from indexer.mirror.segments import SegmentWriter, Span
from indexer.records import Deletion, Entry, Record, Rejection

LISTED_REJECTIONS = 1000
_LONGEST_ID = 512  # bytes: Elasticsearch's limit


class Changes:
    def __init__(self, base: Mirror, segment: SegmentWriter, *, strict: bool) -> None:
        self._base = base
        self._segment = segment
        self._strict = strict
        self.spans: dict[str, Span | None] = {}  # None: deleted
        self.indexed: set[str] = set()
        self.deleted: set[str] = set()
        self.renamed: set[str] = set()
        self.rejected = 0
        self.rejections: list[Rejection] = []

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Record):
                self._put(entry)
            elif isinstance(entry, Deletion):
                self._delete(entry.id)
            else:
                self._reject(entry)

    def _put(self, record: Record) -> None:
        settled = self._settle_id(record)
        if isinstance(settled, Rejection):
            self._reject(settled)
            return
        self.spans[settled.id] = self._segment.append(msgspec.json.encode(settled))
        self.indexed.add(settled.id)
        self.deleted.discard(settled.id)
        if settled.id != record.id:
            self.renamed.add(settled.id)

    def _settle_id(self, record: Record) -> Record | Rejection:
        """A file's own id gives way to another source's record. A PMID cannot be renamed."""
        held = self._held(record.id)
        is_taken = held is not None and not _may_replace(record, held)
        if record.id_scope and (is_taken or self._held(_renamed(record).id)):
            record = _renamed(record)
        elif held and is_taken:
            return _rejection(record, f"a different record from {held.id_scope} has this id")
        elif held and not held.id_scope:
            record = msgspec.structs.replace(record, id_scope="")  # so the id is a PMID after all
        if len(record.id.encode()) > _LONGEST_ID:
            return _rejection(record, f"its id is longer than {_LONGEST_ID} bytes")
        return record

    def _delete(self, record_id: str) -> None:
        held = self._held(record_id)
        if held and not held.id_scope:  # a PMID does not name some file's row of that number
            self.spans[record_id] = None
            self.deleted.add(record_id)

    def _reject(self, rejection: Rejection) -> None:
        if self._strict:
            raise UserError(
                f"{rejection}. Nothing was changed. Mend the record, or leave out --strict to "
                "load the others."
            )
        self.rejected += 1
        if len(self.rejections) < LISTED_REJECTIONS:
            self.rejections.append(rejection)

    def _held(self, record_id: str) -> Record | None:
        if record_id in self.spans:
            span = self.spans[record_id]
            return self._segment.record(span) if span else None
        row = self._base.row(record_id)
        return None if row is None else self._base.record(row)


def find_row(mirror: Mirror, record: Record) -> int | None:
    """The row that a record read from a file was indexed in; not that of a mere namesake."""
    for candidate in [_renamed(record), record] if record.id_scope else [record]:
        row = mirror.row(candidate.id)
        if row is not None and _may_replace(candidate, mirror.record(row)):
            return row
    return None


def _may_replace(new: Record, held: Record) -> bool:
    """Whether two records with one id are versions of each other, as in a file saved anew."""
    return new.id_scope == held.id_scope or _gist(new) == _gist(held)


def _gist(record: Record) -> str:
    return (record.title or record.abstract).casefold().rstrip(".")


def _renamed(record: Record) -> Record:
    return msgspec.structs.replace(record, id=f"{record.id_scope}:{record.id}")


def _rejection(record: Record, cause: str) -> Rejection:
    return Rejection(record.id_scope or "the input", f"record {record.id[:40]}", cause)
