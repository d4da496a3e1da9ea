"""Measures how closely the words of each cluster go together in the records."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from expander.boolean.bitsets import Bitsets, count_bits, pack_columns
from expander.evolution.compiling import Floats, kernel
from expander.model.model import Cluster
from expander.model.sparse import RankedRows, ranked_rows

Words = tuple[int, ...]

_BATCH = 250  # clusters; bitsets for all words at once would take gigabytes


def measure_clusters(
    clusters: Sequence[Words], by_record: sparse.csr_array, weights: sparse.csr_array | None = None
) -> tuple[tuple[Cluster, ...], RankedRows]:
    """The clusters with their measures, commonest word first; and the words that share one.

    Those have the given ``weights``, or else their Jaccard index.
    """
    size = by_record.shape[1]
    measured = []
    jaccard = sparse.dok_array((size, size), dtype=np.float32)
    for words, held in zip(clusters, _bitsets(clusters, by_record), strict=True):
        together = _shared_records(held)
        alone = together.diagonal()
        indexes = together / (alone[:, None] + alone - together) - np.eye(len(words))
        if weights is None:
            jaccard[np.ix_(words, words)] = indexes
        with_two_words = np.bitwise_or.reduce(np.bitwise_or.accumulate(held[:-1]) & held[1:])
        cohesion = round(float(indexes.sum()) / (len(words) * (len(words) - 1)), 4)
        ordered = tuple(words[each] for each in np.argsort(-alone, kind="stable").tolist())
        measured.append(Cluster(ordered, cohesion, int(np.bitwise_count(with_two_words).sum())))
    return tuple(measured), ranked_rows(jaccard.tocsr() if weights is None else weights, size)


def _bitsets(clusters: Sequence[Words], by_record: sparse.csr_array) -> Iterator[Bitsets]:
    """For each cluster, the records of each of its words."""
    rows = np.arange(by_record.shape[0])
    for start in range(0, len(clusters), _BATCH):
        batch = clusters[start : start + _BATCH]
        columns = np.unique(np.concatenate(batch))
        bitsets = pack_columns(by_record, rows, columns)
        yield from (bitsets[columns.searchsorted(words)] for words in batch)


@kernel()
def _shared_records(held: Bitsets) -> Floats:
    together = np.empty((len(held), len(held)))
    for one in range(len(held)):
        for other in range(one + 1):
            count = 0
            for part in range(held.shape[1]):
                count += count_bits(held[one, part] & held[other, part])
            together[one, other] = together[other, one] = count
    return together
