"""The paper's five mutations, and the crossover of its outlook.

Each returns a new solution, or the parent itself where it cannot apply: a solution always keeps
one cluster, and a cluster one keyword.
"""

from numpy.random import Generator

from expander.clusters.paper.solution import Cluster, Ledger, Solution

LARGEST_NEW_CLUSTER = 5


def add_keyword(ledger: Ledger, parent: Solution, rng: Generator) -> Solution:
    place, keyword = below(len(parent.clusters), rng), below(ledger.keywords, rng)
    keywords = parent.clusters[place].keywords
    if keyword in keywords:
        return parent
    return ledger.changed(parent, [place], [ledger.cluster((*keywords, keyword))])


def remove_keyword(ledger: Ledger, parent: Solution, rng: Generator) -> Solution:
    place = below(len(parent.clusters), rng)
    keywords = list(parent.clusters[place].keywords)
    if len(keywords) == 1:
        return parent
    del keywords[below(len(keywords), rng)]
    return ledger.changed(parent, [place], [ledger.cluster(keywords)])


def remove_cluster(ledger: Ledger, parent: Solution, rng: Generator) -> Solution:
    if len(parent.clusters) == 1:
        return parent
    return ledger.changed(parent, [below(len(parent.clusters), rng)], [])


def insert_cluster(ledger: Ledger, parent: Solution, rng: Generator) -> Solution:
    return ledger.changed(parent, [], [random_cluster(ledger, rng)])


def split_cluster(ledger: Ledger, parent: Solution, rng: Generator) -> Solution:
    place = below(len(parent.clusters), rng)
    keywords = list(parent.clusters[place].keywords)
    if len(keywords) == 1:
        return parent
    rng.shuffle(keywords)
    cut = 1 + below(len(keywords) - 1, rng)
    parts = [ledger.cluster(keywords[:cut]), ledger.cluster(keywords[cut:])]
    return ledger.changed(parent, [place], parts)


MUTATIONS = (add_keyword, remove_keyword, remove_cluster, insert_cluster, split_cluster)


def cross(ledger: Ledger, parent: Solution, mate: Solution, rng: Generator) -> Solution:
    """Keep the clusters that both have, and each of the others with probability one half."""
    own, others = set(parent.clusters), set(mate.clusters)
    places = [
        place
        for place, cluster in enumerate(parent.clusters)
        if cluster not in others and rng.random() < 0.5
    ]
    new = [cluster for cluster in mate.clusters if cluster not in own and rng.random() < 0.5]
    if len(places) == len(parent.clusters) and not new:
        return parent
    return ledger.changed(parent, places, new)


def random_cluster(ledger: Ledger, rng: Generator) -> Cluster:
    size = 1 + below(LARGEST_NEW_CLUSTER, rng)
    return ledger.cluster(list({below(ledger.keywords, rng) for _ in range(size)}))


def below(limit: int, rng: Generator) -> int:
    """``rng.integers(limit)``, which for a single number takes several times as long."""
    return int(rng.random() * limit)
