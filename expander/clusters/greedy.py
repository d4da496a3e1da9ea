"""The baseline that evolved clusters must beat: each word with its five nearest neighbours."""

from expander.clusters.cooccurrence import NOBODY, Cooccurrence
from expander.clusters.words import usable_counts
from indexer.mirror.reading import Mirror

_NEIGHBOURS = 5


def greedy_clusters(mirror: Mirror) -> list[tuple[int, ...]]:
    """Distinct clusters, as sorted columns of ``mirror.words``."""
    nearest = Cooccurrence(usable_counts(mirror)).by_jaccard(_NEIGHBOURS).tolist()
    clusters = {tuple(sorted({word, *others} - {NOBODY})) for word, others in enumerate(nearest)}
    return sorted(cluster for cluster in clusters if len(cluster) > 1)
