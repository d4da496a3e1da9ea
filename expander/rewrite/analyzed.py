"""A search's text as the sources see it: its words, and the concepts that it names."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from expander.core.analysis import Token
from expander.model.model import Model
from expander.model.records import author_key
from expander.model.thesaurus import (
    LINKING_WORDS,
    LONGEST_NAME,
    Concept,
    name_key,
    singular,
    sorted_key,
)
from expander.model.variants import american

T = TypeVar("T")

_DOI = re.compile(r"\b10\.\d{4,9}/\S")
_DIGIT = re.compile(r"\d")
_VOWEL = re.compile("[aeiouy]")


class NamedConcept(NamedTuple):
    concept: Concept
    by_entry_term: bool


@dataclass(frozen=True)
class AnalyzedSearch:
    model: Model
    text: str
    respells: bool = True  # whether names are recognised in British spelling and with a slip

    @cached_property
    def tokens(self) -> list[Token]:
        return self.model.lexicon.analyzer.tokens(self.text)

    @cached_property
    def terms(self) -> list[str]:
        return self.terms_in(range(len(self.tokens)))

    def terms_in(self, span: range) -> list[str]:
        return [term for _, term in self.tokens[span.start : span.stop] if term]

    def typed(self, span: range) -> str:
        return " ".join(word for word, _ in self.tokens[span.start : span.stop])

    def has_capitals(self, word: str) -> bool:
        written = re.findall(rf"\b{re.escape(word)}\b", self.text, re.IGNORECASE)
        return any(not each[1:].islower() for each in written)

    def blend(self, for_keywords: float, for_questions: float) -> float:
        """A value between the two, by the number of typed words."""
        length = min(1.0, (len(self.terms) - 1) / (self.model.parameters.question_words - 1))
        return for_keywords + length * (for_questions - for_keywords)

    def worth(self, word: int) -> float:
        """The most that a word of weight 1 scores, beside all the typed words."""
        return float(self.model.lexicon.idfs[word]) / self.typed_idf

    @cached_property
    def typed_idf(self) -> float:
        return sum(map(self.model.lexicon.idf, self.terms))

    @cached_property
    def word_weights(self) -> dict[int, float]:
        """The typed words that the model knows, by number, with weights whose mean is 1.

        Weight shifts to the words that records are about, which are those that they repeat: in
        "articles on hashing" both words may be rare, but only "hashing" comes in bursts.
        """
        lexicon = self.model.lexicon
        counts = Counter(lexicon.numbers[term] for term in self.terms if term in lexicon.numbers)
        weights = {word: count * lexicon.burstiness[word] for word, count in counts.items()}
        factor = counts.total() / (sum(weights.values()) or 1)
        return {word: weight * factor for word, weight in weights.items()}

    @cached_property
    def names_an_author(self) -> bool:
        return author_key(word for word, _ in self.tokens) in self.model.records.authors

    @cached_property
    def is_identifier(self) -> bool:
        """Such as a PMID, a DOI or a gene symbol: to an encoder, BRCA1 and BRCA2 mean the same."""
        return bool(_DOI.search(self.text)) or all(map(_DIGIT.search, self.text.split()))

    @cached_property
    def is_unknown_acronym(self) -> bool:
        """An encoder would go by its letters, and take DVT for DKA."""
        known = self.model.lexicon.numbers
        return len(self.terms) == 1 and any(
            term not in known and (self.has_capitals(word) or not _VOWEL.search(word))
            for word, term in self.tokens
            if term
        )

    @cached_property
    def standard_words(self) -> list[str]:
        """The words in American spelling, as MeSH has them, and with any slip corrected."""
        model = self.model
        words = []
        for word, term in self.tokens:
            if self.respells and term and not self.names_an_author:
                is_known = term in model.lexicon.numbers or term in model.records.other_words
                may_be_slip = not (is_known or american(word) != word or self.has_capitals(word))
                word = american((may_be_slip and model.variants.correction(word)) or word)
            words.append(word)
        return words

    @cached_property
    def concepts(self) -> dict[range, NamedConcept]:
        thesaurus = self.model.thesaurus

        def concept(key: str) -> NamedConcept | None:
            if (position := thesaurus.by_heading.get(key)) is not None:
                return NamedConcept(thesaurus.concepts[position], by_entry_term=False)
            position = thesaurus.by_entry_term.get(key)
            if position is None and thesaurus.by_sorted_words:
                position = thesaurus.by_sorted_words.get(sorted_key(key))
            return None if position is None else NamedConcept(thesaurus.concepts[position], True)

        return {} if self.names_an_author else self.find(concept)

    def find(self, look_up: Callable[[str], T | None]) -> dict[range, T]:
        """The names that ``look_up`` knows, longest first: "heart attack" is not also "heart"."""
        found: list[tuple[range, T]] = []
        taken: set[int] = set()
        for span, keys in self.possible_names:
            if taken.isdisjoint(span) and (value := next(filter(None, map(look_up, keys)), None)):
                found.append((span, value))
                taken.update(span)
        return dict(sorted(found, key=lambda each: each[0].start))

    @cached_property
    def possible_names(self) -> list[tuple[range, list[str]]]:
        typed = [token.word for token in self.tokens]
        forms = [typed] if typed == self.standard_words else [typed, self.standard_words]
        forms += [singulars for each in forms if (singulars := [*map(singular, each)]) != each]

        def keys(span: range) -> list[str]:
            wordings = [words[span.start : span.stop] for words in forms]
            if len(span) == 2 and min(map(len, wordings[0])) > 2:  # "bed wetting", "heart burn"
                wordings.append(["".join(wordings[0])])
            return [*map(name_key, wordings)]

        return [(span, keys(span)) for span in _spans(typed) if self.terms_in(span)]


def _spans(words: Sequence[str]) -> Iterator[range]:
    for length in range(min(LONGEST_NAME, len(words)), 0, -1):
        for start in range(len(words) - length + 1):
            if LINKING_WORDS.isdisjoint((words[start], words[start + length - 1])):
                yield range(start, start + length)
