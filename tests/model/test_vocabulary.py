import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitesieve_model import vocabulary
from sitesieve_model.model import Model
from sitesieve_model.vocabulary import UNKNOWN, Vocabulary

# Few letters and shared beginnings, so that terms differ late, and on each side of the 32nd byte.
TERMS = st.builds(
    str.__add__,
    st.sampled_from(["", "a" * 7, "a" * 29, "я" * 15, "語" * 20]),
    st.text("aя語\0\r", max_size=4),
)


def by_dictionary(terms, asked):
    rows = {term: row for row, term in enumerate(terms)}
    return [rows.get(term, UNKNOWN) for term in asked]


@given(st.lists(TERMS, min_size=1, unique=True), st.lists(TERMS))
def test_it_answers_as_a_dictionary_does(terms, others):
    known, asked = Vocabulary.of(terms), others + terms
    assert known.rows(asked).tolist() == by_dictionary(terms, asked)
    assert list(known) == [known[row] for row in range(len(known))] == terms


def test_terms_with_one_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(vocabulary, "_MULTIPLIERS", np.zeros(4, np.uint64))
    known = Vocabulary.of(["poker", "soup", "x" * 40])
    assert known.rows(["soup", "pokers", "x" * 40, "x" * 41, "poker"]).tolist() == [1, -1, 2, -1, 0]


@pytest.mark.parametrize("asked", [[], [""], ["poker\nsoup", "soup"], ["\ud800", "poker"]])
def test_text_that_cannot_be_a_term_is_unknown(asked):
    terms = ["poker", "soup"]
    assert Vocabulary.of(terms).rows(asked).tolist() == by_dictionary(terms, asked)


def test_every_shipped_term_is_found_at_its_row():
    model = Model.load()
    for terms in (model.scorer.terms, model.names.terms):
        assert np.array_equal(terms.rows(list(terms)), np.arange(len(terms)))
