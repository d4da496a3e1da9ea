"""The terms that a readable query may be made of, and the records that hold them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from expander.boolean.bitsets import Mask
from expander.evolution.selection import Floats, Indices
from expander.query.tree import Heading, Leaf, Word
from indexer.mirror.reading import Mirror

# Indexers put these on most records. They separate any two sets a little, and name no topic.
_CHECK_TAGS = ("Humans", "Human", "Male", "Female", "Adult", "Middle Aged", "Middle Age", "Aged")

# Singhal's pivot: a record's length is pulled this far towards the mean, to favour no short one.
_PIVOT = 0.2


class Terms(NamedTuple):
    """Records by terms, words before headings. An entry is a tf-idf weight, and never zero."""

    weights: csr_array
    labels: list[str]
    first_heading: int
    frequencies: Indices  # records that hold each term
    mean_weights: Floats

    @classmethod
    def of(cls, mirror: Mirror, rows: Indices, words: Mask, headings: Mask) -> "Terms":
        """The part of the mirror in these rows and in the columns that the masks allow."""
        word_columns, heading_columns = np.flatnonzero(words), np.flatnonzero(headings)
        parts = [
            mirror.words.counts[rows][:, word_columns],
            mirror.headings.counts[rows][:, heading_columns],
        ]
        counts = csr_array(hstack(parts, format="csr"))
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        weights = _tf_idf(counts, frequencies)
        labels = [mirror.words.labels[column] for column in word_columns.tolist()]
        labels += [mirror.headings.labels[column] for column in heading_columns.tolist()]
        means = weights.sum(axis=0).astype(np.float64) / len(rows)
        return cls(weights, labels, len(word_columns), frequencies, means)

    @property
    def records(self) -> int:
        return int(self.weights.shape[0])

    def leaf(self, column: int) -> Leaf:
        label = self.labels[column]
        return Word(label) if column < self.first_heading else Heading(label)


def readable_words(mirror: Mirror) -> Mask:
    """All but numbers, doses and lone letters, such as ``002``, ``10mg`` and ``p``."""
    return np.fromiter(map(_is_readable, mirror.words.labels), dtype=np.bool_)


def topical_headings(mirror: Mirror) -> Mask:
    return other_headings(mirror, map(Heading, _CHECK_TAGS))


def other_words(mirror: Mirror, leaves: Iterable[Leaf]) -> Mask:
    """The columns of the mirror's words that are not among these terms, in any spelling."""
    texts = (leaf.text for leaf in leaves if isinstance(leaf, Word))
    stems = (stem for text in texts for stem in mirror.analyzer.terms(text))
    return _all_but(mirror.words.frequencies, map(mirror.words.column, stems))


def other_headings(mirror: Mirror, leaves: Iterable[Leaf]) -> Mask:
    names = (leaf.name for leaf in leaves if isinstance(leaf, Heading))
    return _all_but(mirror.headings.frequencies, map(mirror.headings.column, names))


def _all_but(frequencies: NDArray[np.int32], columns: Iterable[int | None]) -> Mask:
    allowed = frequencies > 0
    allowed[[column for column in columns if column is not None]] = False
    return allowed


def _is_readable(word: str) -> bool:
    return word[0].isalpha() and (len(word) > 1 or not word.isascii())


def _tf_idf(counts: csr_array, frequencies: Indices) -> csr_array:
    idf = np.log((counts.shape[0] + 1) / (frequencies + 0.5)).astype(np.float32)
    weights = counts.astype(np.float32)
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    pivoted = (1 - _PIVOT) * lengths + _PIVOT * lengths.mean()
    weights.data /= np.repeat(pivoted, np.diff(weights.indptr))
    return weights
