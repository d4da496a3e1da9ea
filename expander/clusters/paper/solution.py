"""A solution is any number of keyword sets, which may overlap, and the sums that measure it.

A record belongs to a cluster when it holds at least one of its keywords. A change reads only the
records of the keywords that it touches, however large the rest of the solution is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.clusters.cooccurrence import Lists
from expander.clusters.words import frequencies
from expander.evolution.compiling import kernel


class Cluster(NamedTuple):
    keywords: tuple[int, ...]  # sorted, never empty
    records: int
    cluster_confidence: float  # equation 3
    document_confidence: float  # equation 5, averaged over the cluster's records


@dataclass(slots=True, eq=False)
class Solution:
    """Never changed once made: children share their parent's clusters."""

    clusters: tuple[Cluster, ...]
    uses: NDArray[np.int32]  # for each keyword, the clusters that hold it
    covered: int = 0  # the paper's Ad
    assigned: int = 0  # the paper's At; this and the rest are sums over the clusters
    squared_sizes: int = 0
    cluster_confidence: float = 0.0
    document_confidence: float = 0.0


class Ledger:
    """Makes and changes the solutions of one matrix of records by keywords."""

    def __init__(self, held: csr_array) -> None:
        self.records: int = held.shape[0]
        self.keywords: int = held.shape[1]
        self._by_record = Lists.of(held)[:2]
        self._by_keyword = Lists.of(held.T.tocsr())[:2]
        # Both confidences are sums over pairs of a record and a keyword, so each keyword's part
        # is known in advance. Only the number of a cluster's records needs the records.
        self._frequencies: list[int] = frequencies(held).tolist()
        self._shares: list[float] = (1 / np.maximum(np.diff(held.indptr), 1) @ held).tolist()

    def cluster(self, keywords: Sequence[int]) -> Cluster:
        """The cluster of these keywords, which must be distinct."""
        pairs, shares = 0, 0.0
        keywords = tuple(sorted(keywords))
        for keyword in keywords:
            pairs += self._frequencies[keyword]
            shares += self._shares[keyword]
        records = pairs
        if len(keywords) > 1:
            records = _union_size(*self._by_keyword, np.array(keywords), self.records)
        return Cluster(keywords, records, shares / records, pairs / len(keywords) / records)

    def solution(self, clusters: Sequence[Cluster]) -> Solution:
        return self.changed(Solution((), np.zeros(self.keywords, np.int32)), (), clusters)

    def changed(self, parent: Solution, places: Sequence[int], new: Sequence[Cluster]) -> Solution:
        """A copy without the clusters at these places, which must ascend, and with the new ones."""
        kept = list(parent.clusters)
        old = [kept.pop(place) for place in reversed(places)]
        child = Solution(
            (*kept, *new),
            parent.uses.copy(),
            parent.covered,
            parent.assigned,
            parent.squared_sizes,
            parent.cluster_confidence,
            parent.document_confidence,
        )
        entering = _book(child, new, 1)
        touched = np.array(entering + _book(child, old, -1), np.int64)
        child.covered += _recount(
            *self._by_keyword, *self._by_record, child.uses, touched, len(entering)
        )
        return child


def _book(solution: Solution, clusters: Sequence[Cluster], sign: int) -> list[int]:
    """Add the clusters to the sums, or take them off, and return their keywords."""
    touched: list[int] = []
    for keywords, records, cluster_confidence, document_confidence in clusters:
        touched += keywords
        solution.assigned += sign * records
        solution.squared_sizes += sign * records * records
        solution.cluster_confidence += sign * cluster_confidence
        solution.document_confidence += sign * document_confidence
    return touched


# The kernels take bare arrays: they run for microseconds, and numba is slow to unpack a tuple.


@kernel()
def _union_size(
    starts: NDArray[np.int64], records: NDArray[np.int32], keywords: NDArray[np.int64], size: int
) -> int:
    seen = np.zeros(size // 64 + 1, np.int64)
    count = 0
    for keyword in keywords:
        for record in records[starts[keyword] : starts[keyword + 1]]:
            block, bit = record >> 6, 1 << (record & 63)
            count += not seen[block] & bit
            seen[block] |= bit
    return count


@kernel()
def _recount(
    keyword_starts: NDArray[np.int64],
    records: NDArray[np.int32],
    record_starts: NDArray[np.int64],
    keywords: NDArray[np.int32],
    uses: NDArray[np.int32],
    touched: NDArray[np.int64],
    entering: int,
) -> int:
    """Update ``uses``, and return the change in the number of covered records.

    The first ``entering`` touched keywords gain a use, and then the others lose one. In that order,
    a keyword that only moves from an old cluster to a new one is never unused, and costs nothing.
    """
    change = 0
    for position, keyword in enumerate(touched):
        enters = position < entering
        if not enters:
            uses[keyword] -= 1
        if not uses[keyword]:
            for record in records[keyword_starts[keyword] : keyword_starts[keyword + 1]]:
                if not _any_used(uses, keywords[record_starts[record] : record_starts[record + 1]]):
                    change += 1 if enters else -1
        if enters:
            uses[keyword] += 1
    return change


@kernel(inline="always")
def _any_used(uses: NDArray[np.int32], keywords: NDArray[np.int32]) -> bool:
    for keyword in keywords:  # noqa: SIM110 (numba compiles no generator expressions)
        if uses[keyword]:
            return True
    return False
