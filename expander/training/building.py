"""Assembles a model from the mirror and from what the learners found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from expander.boolean.headings import HeadingQuery
from expander.clusters.learning import Clustering
from expander.core.home import Collection, Home
from expander.model.lexicon import Lexicon
from expander.model.model import Model
from expander.model.records import HashedSet, TrainingRecords, author_key
from expander.model.rules import Rules
from expander.model.sparse import ranked_rows
from expander.training.clusters import measure_clusters
from expander.training.thesaurus import build_thesaurus
from expander.training.variants import build_variants
from indexer.mirror.reading import Mirror
from indexer.vocabulary import Vocabulary, load_vocabulary

POSTINGS_KEPT = 6_000  # for each word
RECORD_WORDS_KEPT = 256
_K1, _B = 1.2, 0.75  # BM25, as the engine has it by default


def build_model(
    mirror: Mirror,
    collection: Collection,
    clustering: Clustering,
    heading_queries: Sequence[HeadingQuery],
    vocabulary: Vocabulary | None,
    rules: Rules,
    whole: Mirror | None = None,
) -> Model:
    """The mirror may be a sample of ``whole``."""
    whole = whole or mirror
    has_all_ids = len(mirror) == len(whole) and not collection.partial
    text = term_factors(mirror)
    # A word of only one record would tell every searcher something about that record.
    is_shared = np.bincount(text.indices, minlength=text.shape[1]) >= 2
    columns = np.flatnonzero(is_shared)
    by_record = text[:, columns]
    del text
    by_word = by_record.T.tocsr()

    names, foreign = _names_and_foreign_terms(mirror)
    lexicon = _lexicon(mirror, collection, columns, np.diff(by_word.indptr), foreign)
    number_of = {column: number for number, column in enumerate(columns.tolist())}
    numbered = [tuple(number_of[column] for column in each) for each in clustering.clusters]
    weights = None if clustering.weights is None else clustering.weights[columns][:, columns]
    measured, cooccurring = measure_clusters(numbered, by_record, weights)
    thesaurus = build_thesaurus(mirror.headings, lexicon, heading_queries, vocabulary)
    surnames, authors = _authors(names, lexicon)
    rare = (term for term in whole.words.terms if term not in lexicon.numbers)
    named = {
        word for key in (*thesaurus.by_heading, *thesaurus.by_entry_term) for word in key.split()
    }
    records = TrainingRecords(
        by_word=ranked_rows(by_word, POSTINGS_KEPT),
        by_record=ranked_rows(by_record, RECORD_WORDS_KEPT),
        ids=np.array([id.encode() for id in mirror.ids] if has_all_ids else [], np.bytes_),
        other_words=HashedSet.of(chain(rare, *map(lexicon.analyzer.terms, named | surnames))),
        authors=HashedSet.of(authors),
        index=collection.index,
    )
    variants = build_variants(mirror, lexicon, records.by_record)
    return Model(lexicon, measured, cooccurring, records, thesaurus, variants, rules)


def without_subjects(home: Home, model: Model, mirror: Mirror) -> tuple[Model, Mirror]:
    """The model and the mirror as they would be if no record had MeSH headings yet."""
    bare = mirror.without_subjects()
    clustering = _clusters_in(bare, model)
    built = build_model(bare, home.collection(), clustering, [], load_vocabulary(home), model.rules)
    has_same_rows = np.array_equal(built.records.ids, model.records.ids)
    records = replace(
        built.records,
        score_scale=model.records.score_scale,
        embeddings=model.records.embeddings if has_same_rows else None,
    )
    return replace(built, records=records, parameters=model.parameters), bare


def _clusters_in(mirror: Mirror, model: Model) -> Clustering:
    """The model's clusters, as far as two records of this mirror hold their words."""
    found = enumerate(map(mirror.words.column, model.lexicon.terms))
    column_of = {word: c for word, c in found if c is not None and mirror.words.frequencies[c] > 1}
    shared = (tuple(column_of[w] for w in each.words if w in column_of) for each in model.clusters)
    size, rows = len(model.lexicon.terms), model.cooccurring
    weights = sparse.csr_array((rows.weights, rows.columns, rows.starts), (size, size))
    places = np.array([*column_of.items()], np.intp).reshape(-1, 2).T
    moving = sparse.csr_array(
        (np.ones(len(column_of)), tuple(places)), (size, len(mirror.words.terms))
    )
    moved = sparse.csr_array(moving.T @ weights @ moving)
    return Clustering([each for each in shared if len(each) > 1], weights=moved)


def term_factors(mirror: Mirror) -> sparse.csr_array:
    """Records by words: BM25's factor for how often the whole record holds the word."""
    counts = mirror.words.counts.astype(np.float32) + mirror.subject_words.counts
    lengths = counts.sum(axis=1)
    damping = _K1 * (1 - _B + _B * lengths / max(1.0, lengths.mean()))
    counts.data /= counts.data + np.repeat(damping, np.diff(counts.indptr))
    return counts


def _names_and_foreign_terms(mirror: Mirror) -> tuple[Counter[str], Counter[str]]:
    """The number of records with each author, and with each term in an original title."""
    names: Counter[str] = Counter()
    terms: Counter[str] = Counter()
    for record in mirror.records():
        names.update(record.authors)
        if record.vernacular_title:
            terms.update({*mirror.analyzer.terms(record.vernacular_title)})
    return names, terms


def _authors(names: Counter[str], lexicon: Lexicon) -> tuple[set[str], set[str]]:
    """The words of authors' names, and the keys of the searches that mean an author."""
    surnames: Counter[str] = Counter()
    keys = set()
    for name, count in names.items():
        words = [word for word, _ in lexicon.analyzer.tokens(name)]
        before_comma = lexicon.analyzer.tokens(name.partition(",")[0])
        surnames[author_key(word for word, _ in before_comma).rstrip(".")] += count
        if len(words) > 1:
            keys.add(author_key(words))
    for surname, count in surnames.items():
        # "Parkinson" and "Blood" are authors too, but far more records are about them.
        terms = lexicon.analyzer.terms(surname)
        if terms and count >= min(map(lexicon.frequency, terms)):
            keys |= {surname, f"{surname}."}
    return {*surnames}, keys


def _lexicon(
    mirror: Mirror,
    collection: Collection,
    columns: NDArray[np.intp],
    frequencies: NDArray[np.int32],
    foreign: Counter[str],
) -> Lexicon:
    totals = mirror.words.counts.sum(axis=0) + mirror.subject_words.counts.sum(axis=0)
    occurrences = totals[columns]
    usual = occurrences.sum() / max(1, frequencies.sum())
    # One more record that repeats the word as often as is usual steadies the rare words.
    burstiness = (occurrences + usual) / (frequencies + 1)
    terms = tuple(mirror.words.terms[column] for column in columns.tolist())
    in_titles = np.array([foreign[term] for term in terms])
    is_foreign = (2 * in_titles > frequencies) & (2 * mirror.words.frequencies[columns] < in_titles)
    return Lexicon(
        fields=collection.fields,
        stop_words=collection.stop_words,
        records=len(mirror),
        records_with_abstract=int(mirror.has_abstract.sum()),
        terms=terms,
        spellings=tuple(mirror.words.labels[column] for column in columns.tolist()),
        frequencies=tuple(frequencies.tolist()),
        burstiness=tuple(burstiness.round(3).tolist()),
        analysis=mirror.analyzer.version,
        existing_index=collection.existing_index,
        foreign=tuple(np.flatnonzero(is_foreign).tolist()),
    )
