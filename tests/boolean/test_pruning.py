from hypothesis import given
from hypothesis import strategies as st

from expander.boolean.pruning import hits_of, prune
from expander.query.parser import parse
from expander.query.tree import Word, leaves
from tests.support.librarian import queries_of

WORDS = [*map(Word, ("ant", "bee", "cat", "dog"))]
postings = st.fixed_dictionaries({word: st.integers(0, 255) for word in WORDS})


@given(queries_of(st.sampled_from(WORDS)), postings, st.integers(0, 255))
def test_pruning_keeps_the_hits_and_never_lengthens(query, postings, within):
    pruned = prune(query, postings, within)
    assert hits_of(pruned, postings) & within == hits_of(query, postings) & within
    assert len([*leaves(pruned)]) <= len([*leaves(query)])


def test_idle_and_repeated_terms_go():
    postings = dict(zip(WORDS, (0b0011, 0b0001, 0b1111, 0b0100), strict=True))
    assert prune(parse("((ant OR bee OR ant) AND cat) NOT dog"), postings) == Word("ant")
    assert prune(parse("(bee OR dog) AND cat"), postings) == parse("bee OR dog")
