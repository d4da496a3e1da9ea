"""Which words of a collection may enter a cluster, and how much each says about its record."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from indexer.mirror.reading import Mirror

# Indexers tick these on every record that they fit, whatever its subject.
_CHECK_TAGS = frozenset(
    (
        *("human", "humans", "animal", "animals", "male", "female", "pregnancy"),
        *("infant, newborn", "infant", "child, preschool", "child", "adolescence", "adolescent"),
        *("young adult", "adult", "middle age", "middle aged", "aged", "aged, 80 and over"),
        *("cats", "cattle", "chick embryo", "cricetinae", "dogs", "guinea pigs", "hamsters"),
        *("mice", "rabbits", "rats"),
        *("case report", "comparative study", "english abstract", "in vitro"),
        "in vitro techniques",
    )
)
_FUNDING_TAGS = ("support, ", "research support, ")
_COMMON_SHARE = 0.15
_FEW_RECORDS = 50  # in a small collection, a share says little about how common a word is


def usable_counts(mirror: Mirror) -> csr_array:
    """Records by the columns of ``mirror.words``: counts in title, abstract, headings and keywords.

    Left out are check tags, numbers, single letters, very common words and those of one record.
    """
    counts = mirror.words.counts.astype(np.float32) + mirror.subject_words.counts
    common = frequencies(counts) > _most_records(len(mirror))
    counts = (counts - _check_tag_counts(mirror)).maximum(0)
    usable = is_wordlike(mirror.words.labels) & ~common & (frequencies(counts) > 1)
    counts.data *= usable[counts.indices]
    counts.eliminate_zeros()
    return counts


def telling_words(counts: csr_array, limit: int) -> csr_array:
    """The tf-idf of each record's ``limit`` highest-scoring words (the paper's equation 11)."""
    # Smoothed, so that a word in all the records of a tiny collection still counts.
    idf = np.log((counts.shape[0] + 1) / np.maximum(frequencies(counts), 1))
    weights = counts.astype(np.float32)
    weights.data *= idf[weights.indices]
    for row in np.flatnonzero(np.diff(weights.indptr) > limit):
        scores = weights.data[weights.indptr[row] : weights.indptr[row + 1]]
        scores[np.argsort(-scores, kind="stable")[limit:]] = 0
    weights.eliminate_zeros()
    return weights


def frequencies(matrix: csr_array) -> NDArray[np.intp]:
    """The number of records in each column."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def is_wordlike(labels: Sequence[str]) -> NDArray[np.bool_]:
    """False for numbers and single letters."""
    return np.array([len(label) > 1 and any(map(str.isalpha, label)) for label in labels], bool)


def _most_records(records: int) -> float:
    return max(_COMMON_SHARE * records, min(records / 2, _FEW_RECORDS), 2)


def _check_tag_counts(mirror: Mirror) -> csr_array:
    """What check tags add to the counts. "Pregnancy" in a title is still a word like any other."""
    pairs = [
        (heading, word)
        for heading, name in enumerate(mirror.headings.terms)
        if name.lower() in _CHECK_TAGS or name.lower().startswith(_FUNDING_TAGS)
        for word in map(mirror.words.column, mirror.analyzer.terms(name))
        if word is not None
    ]
    headings, words = np.array(pairs, np.int32).reshape(-1, 2).T
    shape = (len(mirror.headings.terms), len(mirror.words.terms))
    tag_words = csr_array((np.ones(len(pairs), np.float32), (headings, words)), shape=shape)
    return (mirror.headings.counts > 0) @ tag_words
