"""The numbers that a rewrite uses. A model stores its own, so they can be tuned and compared."""

import msgspec


class Parameters(msgspec.Struct, frozen=True):
    """None is a count of the collection's records: one set suits collections of any size."""

    # A synonym's share of the typed concept's score.
    name_weight: float = 0.9
    heading_weight: float = 0.45
    narrower_weight: float = 0.45
    pin_weight: float = 0.9
    spelling_weight: float = 0.9
    abbreviation_weight: float = 0.9
    query_weight: float = 0.45  # of a Boolean query as a whole, spread over its terms
    # A record that meets an AND through a synonym gets no score from the original clause.
    emphasis_beside_synonyms: float = 0.5

    cluster_words: int = 15
    cluster_share: float = 0.4  # of the typed words' weight
    # Clusters fade out between so many typed words: those of a question are context enough.
    cluster_fade: tuple[int, int] = (4, 7)
    cluster_words_read: int = 32  # for each typed word

    # Pairs of `keyword_` and `question_` values are blended by the number of typed words.
    question_words: float = 6

    postings_read: int = 12_000  # in all, so that the cost does not grow with the collection
    candidates: int = 200  # by words, and as many by meaning
    partial_match: float = 0.3  # what part of a concept's name counts, beside a whole name
    keyword_meaning: float = 0.2  # meaning's share in the first ranking
    question_meaning: float = 0.45

    feedback_records: int = 16
    least_feedback_score: float = 0.35  # beside the best; a record below it is about something else
    keyword_power: float = 1  # how much more the best records count than the good ones
    question_power: float = 4.5
    feedback_words: int = 42
    keyword_feedback: float = 2.7  # times the typed words' weight
    question_feedback: float = 1.5

    # Associations are trusted in full when the best record earns this share of the search's
    # weight, or has this cosine with it.
    full_coverage: float = 0.5
    full_cosine: float = 0.55
    doubt_power: float = 2
    least_cosine: float = 0.35  # for a search none of whose words is in any record
    # They are not trusted at all when one record has all the words, and such a lead on the next.
    known_item_coverage: float = 0.5
    known_item_lead: float = 0.5
    # Nor when one record has all of so many typed words, and every other lacks this much idf.
    known_item_words: int = 5
    known_item_gap: float = 8
    # For so many typed words, a record that leads by this share of its score stays first.
    leader_words: int = 4
    leader_margin: float = 0.08
    phrase_weight: float = 1.0  # of the typed words as a phrase

    keyword_pull: float = 0.7  # of the feedback records on the search's vector
    question_pull: float = 1.0
    keyword_neighbours: float = 0.9  # the nearest record's gain, beside the best score by words
    question_neighbours: float = 0.6
    reordered_records: int = 150
    boost_levels: int = 24

    # A neighbour without any typed word is admitted if it ranks, scores and lies this well.
    admitted_ranks: int = 80
    admitted_score: float = 0.1
    admitted_nearness: float = 0.15
    # Without neighbours, a record is admitted if it has so many of the strongest associations.
    admitting_words: int = 3
    admitting_among: int = 8
    specific_share: float = 0.05  # commoner words meet by chance, so they admit no record

    # An association that can add less than this, beside the typed words, does not repay its clause.
    least_word_share: float = 0.015
    added_word_margin: float = 0.9  # the most that an added word scores, beside a typed one
    common_share: float = 0.2  # a typed word in more of the records hardly ranks
