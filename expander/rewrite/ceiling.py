"""Keeps what is added below what was typed.

The engine multiplies a boost by the term's idf, so a rare added word could outscore a typed one.
The model knows each word's frequency in the whole record. In any other field it assumes the worst:
that added words are as rare as can be, and typed ones as common.
"""

from collections.abc import Sequence

from expander.model.lexicon import Lexicon, idf

_MARGIN = 0.9
# A typed word in more of the records than this ("patients") hardly ranks, and sets no ceiling.
_COMMON_SHARE = 0.2


class Ceiling:
    def __init__(self, lexicon: Lexicon, typed: Sequence[str], *, whole_text: bool) -> None:
        self._lexicon = lexicon
        self._whole_text = whole_text
        common = max(_COMMON_SHARE * lexicon.records, min(map(lexicon.frequency, typed)))
        telling = [term for term in typed if lexicon.frequency(term) <= common]
        self._weakest = min(map(self._typed_idf, telling))

    def for_word(self, weight: float, term: str) -> float:
        """At most the weight at which the word scores a little less than any typed word."""
        return min(weight, _MARGIN * self._weakest / self._added_idf(term))

    def for_phrase(self, weight: float, terms: Sequence[str], concept: Sequence[str]) -> float:
        """At most the weight at which the phrase earns that share of the typed concept's score."""
        return weight * min(1.0, self._worth(concept) / sum(map(self._added_idf, terms)))

    def for_heading(self, weight: float, records: int, concept: Sequence[str]) -> float:
        return weight * min(1.0, self._worth(concept) / idf(records, self._lexicon.records))

    def _worth(self, concept: Sequence[str]) -> float:
        return sum(map(self._typed_idf, concept))

    def _typed_idf(self, term: str) -> float:
        lexicon = self._lexicon
        if self._whole_text:
            return lexicon.idf(term)
        # The engine counts only the records that have the field.
        return idf(lexicon.frequency(term), lexicon.records_with_abstract or lexicon.records)

    def _added_idf(self, term: str) -> float:
        return self._lexicon.idf(term) if self._whole_text else self._lexicon.highest_idf
