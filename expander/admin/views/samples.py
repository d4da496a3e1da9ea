"""A few records that show what a cluster or a query stands for."""

from collections.abc import Iterable

import msgspec

from indexer.mirror.reading import Mirror

SAMPLES = 3

_SHOWN_CHARACTERS = 140  # of an abstract, for a record that has no title


class Sample(msgspec.Struct, frozen=True):
    id: str
    title: str
    year: int | None


def samples(mirror: Mirror, rows: Iterable[int]) -> list[Sample]:
    return [
        Sample(record.id, record.title or record.abstract[:_SHOWN_CHARACTERS], record.year)
        for record in map(mirror.record, rows)
    ]
