"""Works out, on the training records, what the engine's scores will be, and corrects them.

Two corrections come of it. A factor brings the best score back to that of the typed words, so that
a portal's own boosts keep their weight. And boosts by id put the best training records in the order
that words and meaning give together.

Those boosts only exchange places: the nth record of the new order gets the score that the nth had
by words alone. A record that was indexed after the training has no boost, and so it stays exactly
where words alone put it. Were neighbours simply raised, it would sink below all of them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expander.model.lexicon import idf
from expander.model.sparse import strongest
from expander.rewrite.analyzed import AnalyzedSearch
from expander.rewrite.candidates import best_by_words
from expander.rewrite.expansion import AddedTerm, Expansion, IdBoost
from expander.rewrite.proposals import Candidates, Neighbours, Proposal
from expander.semantic.neighbours import Rows

Floats = NDArray[np.float64]

_ONE_OCCURRENCE = 1 / 2.2  # BM25's term factor in a record of average length


class _Estimate(NamedTuple):
    """Of each of some training records."""

    typed: Floats  # its score from the original clause
    expanded: Floats
    is_hit: NDArray[np.bool_]  # surely: it has a typed word, or a synonym that admits it


def with_scores_corrected(
    expansion: Expansion, search: AnalyzedSearch, proposals: Sequence[Proposal], *, may_admit: bool
) -> Expansion:
    if not (expansion.terms or expansion.emphasis or proposals):
        return expansion
    ranked = [each for each in proposals if isinstance(each, Candidates | Neighbours)]
    last = ranked[-1] if ranked else None
    rows = last.rows if last else best_by_words(search, proposals)
    scores = _estimate(search, rows, expansion)
    top = scores.expanded.max(initial=0)
    if isinstance(last, Neighbours) and last.weight > 0:
        boosts, admitted = _reorder(search, last, scores, may_admit=may_admit)
        if raised := {*admitted, *(id for each in boosts if each.change > 0 for id in each.ids)}:
            reason = f"nearest in meaning; {len(admitted)} of them have no typed word"
            term = AddedTerm(f"{len(raised)} records", "neighbours", last.weight, "records", reason)
            terms = tuple(sorted([*expansion.terms, term], key=lambda each: -each.weight))
            expansion = replace(expansion, terms=terms, id_boosts=boosts, admitted=admitted)
            top += expansion.offset / search.model.records.score_scale
    # Where no record has the typed words, the scale is that of a record that had them.
    typed = scores.typed.max(initial=0) or _ONE_OCCURRENCE * search.typed_idf
    return replace(expansion, scale=min(1.0, typed / top) if top else 1.0)


def _estimate(search: AnalyzedSearch, rows: Rows, expansion: Expansion) -> _Estimate:
    """A model keeps no positions, so a synonym's phrase counts wherever all its words are.

    The typed words as a phrase are left out: having them all seldom means having them in order.
    """
    lexicon, terms, emphasis = search.model.lexicon, expansion.terms, expansion.emphasis
    synonyms_admit = not any(each.needs_others for each in expansion.synonyms)
    analyzed = {
        text: lexicon.analyzer.terms(text) for text in (*emphasis, *(t.text for t in terms))
    }
    needed = {*search.terms, *(stem for each in analyzed.values() for stem in each)}
    numbers = [lexicon.numbers[stem] for stem in needed if stem in lexicon.numbers]
    factors, nothing = search.model.records.by_record.select(rows, numbers), np.zeros(len(rows))

    def score(words: Sequence[str]) -> Floats:
        held = [factors.get(lexicon.numbers.get(word, -1), nothing) for word in words] or [nothing]
        least: Floats = held[0] if len(held) == 1 else np.min(held, axis=0)
        return sum(map(lexicon.idf, words)) * least

    typed = sum((score([term]) for term in search.terms), nothing)
    expanded = typed + sum(weight * score(analyzed[word]) for word, weight in emphasis.items())
    is_hit = typed > 0
    headings = {named.concept.heading: named.concept.records for named in search.concepts.values()}
    words, weights = [], []  # most terms are single associations, which are added up at once
    for term in terms:
        if term.source in ("clusters", "feedback") and len(stems := analyzed[term.text]) == 1:
            if term.text != search.text and (number := lexicon.numbers.get(stems[0])) is not None:
                words.append(number)
                weights.append(term.weight)
        elif term.kind in ("word", "phrase") and term.text != search.text:
            scores = score(analyzed[term.text])
            expanded += term.weight * scores
            if synonyms_admit and term.source not in ("clusters", "feedback"):
                is_hit |= scores > 0
        elif term.kind == "heading" and headings[term.text]:
            worth = idf(headings[term.text], lexicon.records) * _ONE_OCCURRENCE
            expanded += term.weight * worth * (score(analyzed[term.text]) > 0)
    if words:
        expanded += (lexicon.idfs[words] * weights) @ np.array([factors[w] for w in words])
    return _Estimate(typed, expanded, is_hit)


def leading_record(search: AnalyzedSearch, typed: Floats) -> NDArray[np.intp]:
    """The record, if any, that leads so clearly by many words that it may be the one asked for."""
    parameters, best = search.model.parameters, strongest(typed, 2)
    is_long = len(search.terms) >= parameters.leader_words and len(best) == 2
    leads = is_long and typed[best[1]] < (1 - parameters.leader_margin) * typed[best[0]]
    return best[: int(leads)]


def _reorder(
    search: AnalyzedSearch, neighbours: Neighbours, scores: _Estimate, *, may_admit: bool
) -> tuple[tuple[IdBoost, ...], tuple[str, ...]]:
    """The boosts, on the engine's scale, and the ids of the records to let in."""
    parameters, by_words = search.model.parameters, scores.expanded
    top = by_words.max()
    wanted = by_words + neighbours.weight * top * neighbours.nearness
    leader = leading_record(search, scores.typed)
    wanted[leader] = np.nextafter(wanted.max(), np.inf)
    admitted = np.zeros(len(wanted), np.bool_)
    if may_admit:
        admitted[strongest(wanted, parameters.admitted_ranks)] = True
        admitted &= ~scores.is_hit & (neighbours.nearness >= parameters.admitted_nearness)
        admitted &= wanted >= parameters.admitted_score * wanted.max()
    hits = np.flatnonzero(scores.is_hit | admitted)
    if not len(hits) or top <= 0:
        return (), ()
    new_order = hits[strongest(wanted[hits], parameters.reordered_records)]
    old_order = hits[strongest(by_words[hits], parameters.reordered_records)]
    targets = np.minimum(by_words, by_words[old_order[-1]])
    targets[new_order] = by_words[old_order]
    targets[leader] *= 1 + parameters.leader_margin

    # Records with about the same change share a clause.
    changes = (targets - by_words)[hits]
    step = max(np.ptp(np.append(changes, 0)) / parameters.boost_levels, top / 200)
    levels = np.round(changes / step).astype(np.int64)
    ids = search.model.records.ids[neighbours.rows]

    def named(positions: NDArray[np.intp]) -> tuple[str, ...]:
        return tuple(each.decode() for each in ids[positions].tolist())

    boosts = tuple(
        IdBoost(named(hits[levels == level]), level * step * search.model.records.score_scale)
        for level in np.unique(levels[levels != 0]).tolist()
    )
    return boosts, named(np.flatnonzero(admitted))
