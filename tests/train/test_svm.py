import random

import pytest

from sitesieve_train.features import PageVectorizer
from sitesieve_train.fit import TrainingOptions, fit
from sitesieve_train.svm import SharpenedSVM, choose_svm
from support.corpora import CATEGORIES, made_up


def test_sharpening_weighs_a_term_by_what_it_tells():
    examples, vectorizer = made_up(), PageVectorizer()
    matrix = vectorizer.fit_transform([e.page for e in examples])
    svm = SharpenedSVM().fit(matrix, [e.category for e in examples])
    factor = dict(zip(vectorizer.terms_, svm.term_factor_, strict=True))
    assert factor["food1"] > 5 * factor["common1"]


def test_sharpening_is_chosen_where_idle_words_drown_the_telling_ones():
    rng = random.Random(0)
    labels = [rng.choice(CATEGORIES) for _ in range(600)]
    texts = [
        " ".join([f"{label}{rng.randrange(12)}", *(f"w{rng.randrange(300)}" for _ in range(60))])
        for label in labels
    ]
    matrix = PageVectorizer().fit_transform(texts)
    assert isinstance(choose_svm(matrix, labels, range(600), seed=0), SharpenedSVM)


@pytest.mark.parametrize("categories", [CATEGORIES, CATEGORIES[:2]])
def test_a_sharpened_svm_survives_export(categories, monkeypatch):
    monkeypatch.setattr(
        "sitesieve_train.default_recipe.choose_svm", lambda *_: SharpenedSVM(random_state=0)
    )
    model = fit(made_up(200, categories), TrainingOptions(jobs=1)).model
    assert model.manifest.training["svm"] == "SharpenedSVM"
    unseen = made_up(40, categories, noise=0, seed=1)
    assert [model.judge(e.page).guess for e in unseen] == [e.category for e in unseen]
