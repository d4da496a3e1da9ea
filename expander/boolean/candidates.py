"""The queries that are offered to the user, and which of them is recommended."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from expander.boolean.validation import Estimate
from expander.query.tree import Query

_SENSITIVE = 0.95


class Candidate(NamedTuple):
    """Precision and recall are on the examples. What is ``expected`` is cross-validated."""

    query: Query
    precision: float
    recall: float
    hits: int
    expected_recall: Estimate | None = None
    expected_f1: float | None = None

    @property
    def likely_recall(self) -> float:
        """The expected recall or, failing that, the one on the examples. Likewise for F1."""
        return self.expected_recall.value if self.expected_recall else self.recall

    @property
    def likely_f1(self) -> float:
        if self.expected_f1 is not None:
            return self.expected_f1
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    def covers(self, other: "Candidate") -> bool:
        return self.precision >= other.precision and self.recall >= other.recall


def recommend(candidates: Sequence[Candidate], min_recall: float | None) -> Candidate:
    """The best F1, or the fewest hits that reach the recall, or else the most sensitive query."""
    if min_recall is None:
        return max(candidates, key=lambda one: (one.likely_f1, -one.hits))
    if reaching := [one for one in candidates if one.likely_recall >= min_recall]:
        return min(reaching, key=lambda one: one.hits)
    return max(candidates, key=lambda one: (one.likely_recall, one.recall, -one.hits))


def offered(candidates: Sequence[Candidate], recommended: Candidate) -> list[Candidate]:
    """A Pareto set in precision and recall, sorted by hits.

    Of two queries that find the same examples, the broader looks worse and may do better on unseen
    records. So the recommended query and a sensitive one get their places before all others.
    """
    by_precision = sorted(candidates, key=lambda one: (-one.precision, -one.recall))
    front = _compatible([recommended, recommend(candidates, _SENSITIVE), *by_precision])
    return sorted(front, key=lambda one: one.hits)


def _compatible(candidates: Iterable[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for candidate in candidates:
        if not any(candidate.covers(other) or other.covers(candidate) for other in kept):
            kept.append(candidate)
    return kept
