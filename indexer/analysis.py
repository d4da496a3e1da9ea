"""Turns text into terms exactly as the engine's analyzer does.

The chain is Lucene's ``standard`` tokenizer, lower case, English possessives, stop words and the
original Porter stemmer, which unlike Snowball English is the same in every version.

>>> Analyzer(default_stop_words()).terms("The patient's CD4/CD8 ratios")
['patient', 'cd4', 'cd8', 'ratio']
"""

import threading
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import regex
import Stemmer

ENGINE_ANALYZER = "expander"

_WORD_BOUNDARY = regex.compile(r"(?wV1)\b")
_WORD_CHARACTER = regex.compile(r"[\p{Alphabetic}\p{Nd}]")
_POSSESSIVES = ("'s", "\u2019s", "\uff07s")
# Lucene lower-cases one character at a time; Python would look at these two in context.
_LUCENE_LOWER_CASE = str.maketrans({"\u0130": "i", "\u03a3": "\u03c3"})
_LONGEST_TOKEN = 255
_CACHED_CHUNKS = 200_000


class Token(NamedTuple):
    """A word in lower case, and the term that it is indexed as: None for a stop word."""

    word: str
    term: str | None


def default_stop_words() -> frozenset[str]:
    return frozenset(files("indexer").joinpath("stopwords.txt").read_text("utf-8").split())


class Analyzer:
    """The analysis of one home. It may be shared between threads."""

    def __init__(self, stop_words: Iterable[str]) -> None:
        self.stop_words = frozenset(stop_words)
        self._stemmer = Stemmer.Stemmer("porter", 0)
        self._stemmer_lock = threading.Lock()
        # Finding word boundaries is slow, and most chunks between spaces have been seen before.
        self.chunk_tokens = lru_cache(_CACHED_CHUNKS)(self._analyze_chunk)

    def __reduce__(self) -> tuple[type["Analyzer"], tuple[frozenset[str]]]:
        return Analyzer, (self.stop_words,)

    def tokens(self, text: str) -> list[Token]:
        """Every word of the text in order, stop words included, so that positions count."""
        return [token for chunk in text.split() for token in self.chunk_tokens(chunk)]

    def terms(self, text: str) -> list[str]:
        return [term for _, term in self.tokens(text) if term is not None]

    def engine_analysis(self) -> dict[str, Any]:
        """The ``analysis`` settings that make an Elasticsearch index agree with this class."""
        filters = {
            "expander_possessive": {"type": "stemmer", "language": "possessive_english"},
            "expander_stop": {"type": "stop", "stopwords": sorted(self.stop_words) or "_none_"},
            "expander_stem": {"type": "snowball", "language": "Porter"},
        }
        chain = {"type": "custom", "tokenizer": "standard", "filter": ["lowercase", *filters]}
        return {"filter": filters, "analyzer": {ENGINE_ANALYZER: chain}}

    def _analyze_chunk(self, chunk: str) -> tuple[Token, ...]:
        plain = chunk.isascii() and chunk.isalnum()
        segments = [chunk] if plain else filter(_WORD_CHARACTER.search, _WORD_BOUNDARY.split(chunk))
        return tuple(
            self._token(segment[start : start + _LONGEST_TOKEN])
            for segment in segments
            for start in range(0, len(segment), _LONGEST_TOKEN)
        )

    def _token(self, segment: str) -> Token:
        word = segment.translate(_LUCENE_LOWER_CASE).lower()
        if word.endswith(_POSSESSIVES):
            word = word[:-2]
        if word in self.stop_words:
            return Token(word, None)
        with self._stemmer_lock:
            return Token(word, self._stemmer.stemWord(word))
