"""Asks the sources what to add to a search, and settles what they propose into one expansion."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from expander.core.settings.rewrite import RewriteSettings
from expander.model.model import Model
from expander.model.thesaurus import loses_a_word
from expander.query.tree import Heading, Leaf, Word, leaves, word_or_phrase
from expander.rewrite.analyzed import AnalyzedSearch
from expander.rewrite.blocking import BlockList, without, without_alternatives
from expander.rewrite.expansion import WORD_ORDER, AddedTerm, Expansion, Mention
from expander.rewrite.proposals import Association, Candidates, Neighbours, Proposal, Synonym
from expander.rewrite.reordering import with_scores_corrected
from expander.rewrite.searches import TextSearch
from expander.rewrite.sources import SOURCES
from expander.rewrite.weighing import Weigher

_SEARCHES_CACHED = 1024  # so that a search's next page, count and facets cost nothing
_LEAST_TRUST = 0.02  # below it, associations would change no ranking


class _Scope(NamedTuple):
    """All that a plan takes from a clause besides its text."""

    any_word: bool
    whole_record: bool
    has_prose: bool  # it searches both title and abstract
    whole_text: bool  # it searches the one field that holds everything, and no other


class Planner:
    def __init__(self, model: Model, settings: RewriteSettings) -> None:
        self._model = model
        self._settings = settings
        chosen = {"rules", *settings.sources}
        self._sources = {name: source(model) for name, source in SOURCES.items() if name in chosen}
        self._block_list = BlockList(model.rules, model.lexicon.analyzer)
        self._cached_plan = lru_cache(_SEARCHES_CACHED)(self._plan)

    def plan(self, clause: TextSearch) -> Expansion:
        return self._cached_plan(clause.text, self._scope(clause))

    def propose(self, clause: TextSearch) -> tuple[AnalyzedSearch, list[Proposal]]:
        """The first half of ``plan``, for tuning, which weighs the proposals in many ways."""
        return self._propose(clause.text, self._scope(clause))

    def settle(
        self, clause: TextSearch, search: AnalyzedSearch, proposals: list[Proposal]
    ) -> Expansion:
        """The second half of ``plan``."""
        return self._settle(search, proposals, self._scope(clause))

    def _scope(self, clause: TextSearch) -> _Scope:
        fields = self._model.lexicon.fields
        has_prose = {fields.title, fields.abstract} <= clause.fields.keys()
        whole_text = clause.fields.keys() == {fields.text}
        return _Scope(clause.any_word, clause.whole_record, has_prose, whole_text)

    def _plan(self, text: str, scope: _Scope) -> Expansion:
        return self._settle(*self._propose(text, scope), scope)

    def _propose(self, text: str, scope: _Scope) -> tuple[AnalyzedSearch, list[Proposal]]:
        search = AnalyzedSearch(self._model, text, respells="variants" in self._sources)
        # A vector is of title and abstract together, and says nothing about one of them.
        by_id = self._settings.id_boosts and (scope.whole_record or scope.has_prose)
        return search, self._proposals(search, by_id=by_id) if search.terms else []

    def _settle(
        self, search: AnalyzedSearch, proposals: list[Proposal], scope: _Scope
    ) -> Expansion:
        lexicon, parameters, text = self._model.lexicon, self._model.parameters, search.text
        if not search.terms:
            return Expansion()
        is_blocked = self._block_list.for_search(search.tokens)
        weigher = Weigher(search, whole_text=scope.whole_text)

        synonyms = self._searchable([p for p in proposals if isinstance(p, Synonym)], scope)
        if scope.any_word:
            synonyms = [s._replace(needs_others=_needs_others(s, search)) for s in synonyms]
        typed = {term: word for word, term in search.tokens if term}
        floor = parameters.emphasis_beside_synonyms if synonyms and not scope.any_word else 0.0
        emphasis = dict.fromkeys(typed.values(), floor) if floor else {}
        associations = []
        for each in _summed(search, proposals):
            if word := typed.get(lexicon.terms[each.word]):
                emphasis[word] = max(each.weight, floor)
            else:
                associations.append(each)

        terms = [term for synonym in synonyms for term in weigher.synonym(synonym)]
        terms = [t for t in terms if t.kind != "word" or not is_blocked(word_or_phrase(t.text))]
        if associations and len(search.terms) > 1 and parameters.phrase_weight:
            reason = "the words in their typed order, so that a quoted title stays first"
            terms.append(AddedTerm(text, WORD_ORDER, parameters.phrase_weight, "phrase", reason))
        expansion = Expansion(
            mentions=_mentions(search, synonyms),
            terms=self._distinct([*terms, *map(weigher.association, associations)]),
            below={
                search.concepts[each.span].concept.heading: [
                    leaf.name for leaf in leaves(each.query) if isinstance(leaf, Heading)
                ]
                for each in synonyms
                if each.is_narrower
            },
            specific=_specific(search, associations, proposals),
            needed=parameters.admitting_words,
            emphasis=emphasis,
        )
        return with_scores_corrected(expansion, search, proposals, may_admit=scope.any_word)

    def _proposals(self, search: AnalyzedSearch, *, by_id: bool) -> list[Proposal]:
        """What is blocked is dropped at once, so that no later source builds on it."""
        lexicon, is_blocked = self._model.lexicon, self._block_list.for_search(search.tokens)
        proposals: list[Proposal] = []
        for source in self._sources.values():
            for each in source.propose(search, tuple(proposals)):
                if isinstance(each, Synonym):
                    if query := without_alternatives(each.query, is_blocked):
                        proposals.append(each._replace(query=query))
                elif isinstance(each, Association):
                    is_typed = each.word in search.word_weights
                    if is_typed or not is_blocked(Word(lexicon.spellings[each.word])):
                        proposals.append(each)
                elif by_id or not isinstance(each, Neighbours):
                    proposals.append(each)
        return proposals

    def _searchable(self, synonyms: Sequence[Synonym], scope: _Scope) -> list[Synonym]:
        """The synonyms as far as the clause's fields and the index's analyzer can express them."""
        lexicon = self._model.lexicon

        def is_missing(source: str, leaf: Leaf) -> bool:
            if not isinstance(leaf, Heading):
                return loses_a_word(leaf.text, lexicon.index_analyzer)
            # A librarian's strategy keeps its headings in a search of title and abstract too.
            is_searched = scope.whole_record or (scope.has_prose and source == "rules")
            return not (is_searched and lexicon.fields.mesh)

        distinct: dict[object, Synonym] = {}
        for synonym in synonyms:
            if query := without(synonym.query, partial(is_missing, synonym.source)):
                distinct.setdefault((synonym.span, query), synonym._replace(query=query))
        return [*distinct.values()]

    def _distinct(self, terms: Iterable[AddedTerm]) -> tuple[AddedTerm, ...]:
        """A term that several sources offer scores once, at its highest weight."""
        distinct: dict[tuple[str, ...], AddedTerm] = {}
        for term in sorted(terms, key=lambda term: -term.weight):
            is_text = term.kind in ("word", "phrase")
            key = (
                self._model.lexicon.analyzer.terms(term.text) if is_text else [term.kind, term.text]
            )
            distinct.setdefault(tuple(key), term)
        return tuple(distinct.values())


def _needs_others(synonym: Synonym, search: AnalyzedSearch) -> bool:
    """A record with one of several concepts, and that under another name, is seldom wanted.

    A pin is the admin's wish, though, and words that no record holds have only their synonyms.
    """
    own = search.terms_in(synonym.span)
    is_held = all(term in search.model.lexicon.numbers for term in own)
    return len(own) < len(search.terms) and is_held and synonym.source != "rules"


def trust_in(proposals: Sequence[Proposal]) -> float:
    """From 0 to 1: the share of their weight that the associations keep."""
    trust = min((each.trust for each in proposals if isinstance(each, Candidates)), default=1.0)
    return trust if trust > _LEAST_TRUST else 0.0


def _summed(search: AnalyzedSearch, proposals: Sequence[Proposal]) -> list[Association]:
    """Each word that repays its clause, strongest first, under the first source to propose it."""
    trust = trust_in(proposals)
    by_word: dict[int, Association] = {}
    for each in proposals:
        if isinstance(each, Association) and trust:
            first = by_word.get(each.word, each._replace(weight=0.0))
            by_word[each.word] = first._replace(weight=first.weight + trust * each.weight)
    least = search.model.parameters.least_word_share
    strong = (each for each in by_word.values() if each.weight * search.worth(each.word) >= least)
    return sorted(strong, key=lambda each: -each.weight)


def _specific(
    search: AnalyzedSearch, associations: Sequence[Association], proposals: Sequence[Proposal]
) -> frozenset[str]:
    """The associations that may admit a record. Neighbours choose better, where there are any."""
    lexicon, parameters = search.model.lexicon, search.model.parameters
    if any(isinstance(each, Neighbours) for each in proposals):
        return frozenset()
    hits = sum(map(lexicon.frequency, search.terms))
    most = max(parameters.specific_share * lexicon.records, 2 * hits)
    strongest = (each.word for each in associations[: parameters.admitting_among])
    return frozenset(lexicon.spellings[w] for w in strongest if lexicon.frequencies[w] <= most)


def _mentions(search: AnalyzedSearch, synonyms: Sequence[Synonym]) -> tuple[Mention, ...]:
    """Group the typed words by the synonyms that cover them. Names may overlap."""
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for position, (word, _) in enumerate(search.tokens):
        groups[tuple(i for i, each in enumerate(synonyms) if position in each.span)].append(word)
    return tuple(
        Mention(" ".join(words), tuple(synonyms[i] for i in covering))
        for covering, words in groups.items()
    )
