"""A collection of any size, drawn with replacement from the PubMed file's 30,000 records.

The copies have the real records' lengths and word frequencies, but the vocabulary stops growing,
where a real collection's would go on.
"""

from collections.abc import Iterator

import msgspec
import numpy as np

from benchmarks.pubmed import pubmed_file
from indexer.readers.files import read_entries
from indexer.records import Record

FIRST_ID = 100_000_000  # past every real PMID


def resampled_records(count: int, seed: int = 0) -> Iterator[Record]:
    records = [entry for entry in read_entries([pubmed_file()]) if isinstance(entry, Record)]
    drawn = np.random.default_rng(seed).integers(len(records), size=count)
    for number, position in enumerate(drawn.tolist(), FIRST_ID):
        yield msgspec.structs.replace(records[position], id=str(number))
