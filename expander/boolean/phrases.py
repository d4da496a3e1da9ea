"""The pairs of adjacent words that a query may use as phrases.

A block such as ``"heart failure" OR cardiomyopathy`` cannot be made of single words.
"""

from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.boolean.bitsets import Mask
from expander.core.analysis import Token
from expander.evolution.compiling import Indices
from expander.query.tree import Phrase
from indexer.mirror.reading import Mirror

_END = Token("", None)  # of a title or an abstract, which no phrase crosses


class Phrases(NamedTuple):
    leaves: list[Phrase]  # each in its commonest wording
    counts: csr_array  # records by phrases


def phrases_in(mirror: Mirror, rows: Indices, words: Mask, least: int) -> Phrases:
    """The pairs of allowed ``words`` that stand in at least so many of these records."""
    tokens, texts = _numbered(mirror, rows)
    text = np.concatenate(texts)
    found = (None if term is None else mirror.words.column(term) for _, term in tokens)
    columns = np.array([-1 if at is None or not words[at] else at for at in found])[text]
    starts = np.flatnonzero((columns[:-1] >= 0) & (columns[1:] >= 0))
    records = np.cumsum([*map(len, texts)]).searchsorted(starts, side="right")
    keys, pairs = np.unique(columns[starts] << 32 | columns[starts + 1], return_inverse=True)
    counts = csr_array((np.ones(len(pairs), np.int32), (records, pairs)), (len(rows), len(keys)))
    is_kept = np.bincount(counts.indices, minlength=len(keys)) >= least

    starts, pairs = starts[is_kept[pairs]], pairs[is_kept[pairs]]
    wordings = text[starts].astype(np.int64) << 32 | text[starts + 1]
    _, first, times = np.unique(wordings, return_index=True, return_counts=True)
    commonest_first = first[np.argsort(-times, kind="stable")]
    best = starts[commonest_first[np.unique(pairs[commonest_first], return_index=True)[1]]]
    spelled = (f"{tokens[text[at]].word} {tokens[text[at + 1]].word}" for at in best.tolist())
    return Phrases([*map(Phrase, spelled)], counts[:, is_kept])


def _numbered(mirror: Mirror, rows: Indices) -> tuple[list[Token], list[NDArray[np.int32]]]:
    """The distinct tokens, and each record's text as positions in that list."""
    numbers: dict[Token, int] = defaultdict(count().__next__)
    analyze, texts = mirror.analyzer.tokens, []
    for record in map(mirror.record, rows.tolist()):
        tokens = [*analyze(record.title), _END, *analyze(record.abstract), _END]
        texts.append(np.fromiter(map(numbers.__getitem__, tokens), np.int32))
    return [*numbers], texts
