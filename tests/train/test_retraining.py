import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sitesieve_model.categories import ORDINARY, RESTRICTED
from sitesieve_model.model import Model
from sitesieve_model.page import Page, read_page
from sitesieve_model.terms import count_terms
from sitesieve_train.corpus import Example, read_corpus
from sitesieve_train.evaluation import judge_all
from sitesieve_train.fit import TrainingOptions, fit
from sitesieve_train.retraining import trial
from sitesieve_train.retraining.adapt import Adapter, folds
from sitesieve_train.retraining.scorer import Prior
from sitesieve_train.retraining.trial import REGRESSION_SET, LabelCounts, try_out, why_unusable
from support.dialect import misleading, sites_in_dialect
from support.pages import FOOTBALL


@pytest.fixture(scope="module")
def shipped():
    return Model.load()


def right_labels(model, examples):
    answers = judge_all(model, examples)[0]
    return (answers.right & answers.accepted).mean()


def test_reviews_teach_a_language_that_the_model_has_never_seen(shipped):
    reviews, others = sites_in_dialect(90), sites_in_dialect(60, first=1000)
    result = try_out(shipped, shipped, [], reviews)
    assert [(check.on, check.objection) for check in result.checks] == [
        ("reviews", None),
        ("regression", None),
    ]
    assert right_labels(shipped, others) < 0.1
    assert right_labels(result.model, others) > 0.8
    assert not np.array_equal(result.model.forest.value, shipped.forest.value)


def test_labels_at_random_are_refused_although_they_can_be_memorised(shipped):
    pick = random.Random(0)
    reviews = [replace(e, category=pick.choice(sorted(ORDINARY))) for e in sites_in_dialect(60)]
    result = try_out(shipped, shipped, [], reviews)
    assert "held-out" in result.checks[0].objection
    assert np.mean([result.model.judge(e.page).guess == e.category for e in reviews]) > 0.5


def test_a_model_that_has_only_learnt_to_say_less_is_refused():
    assert "disagrees" in trial._on_reviews(
        LabelCounts(300, 3, 190, 0, 0), LabelCounts(300, 3, 130, 0, 0)
    )
    assert (
        trial._on_reviews(LabelCounts(300, 150, 50, 0, 0), LabelCounts(300, 145, 20, 0, 0)) is None
    )


def test_labels_that_are_wrong_in_one_way_are_stopped_by_the_regression_set(shipped):
    on_reviews, on_regression = try_out(shipped, shipped, [], misleading(80)).checks
    assert on_reviews.new.merit > on_reviews.old.merit
    assert "regression set" in on_regression.objection


def test_one_wrong_label_on_many_sites_is_refused(shipped):
    words = [word for word in read_page(FOOTBALL).text.split() if len(word) > 4]
    texts = (" ".join(random.Random(n).sample(words, 12)) for n in range(40))
    reviews = [Example(Page(text=text), "crypto", f"s{n}.test") for n, text in enumerate(texts)]
    objection = try_out(shipped, shipped, [], reviews).checks[0].objection
    assert "sites labelled crypto do not read as crypto" in objection
    assert trial._unlikely(shipped, [replace(e, category="sports") for e in reviews]) is None
    assert trial._unlikely(shipped, reviews[:19]) is None


def test_a_rehearsal_judges_as_the_real_model_of_the_other_reviews_would(shipped):
    reviews = read_corpus([REGRESSION_SET])[::3] + sites_in_dialect(12)
    held = reviews[::4]
    rehearsal = Adapter(shipped, reviews).without({e.site for e in held})
    real = Model(Adapter(shipped, [e for e in reviews if e not in held]).files({}))
    for e in held:
        one, other = rehearsal.judge(e.page), real.judge(e.page)
        assert (one.guess, one.confidence) == (
            other.guess,
            pytest.approx(other.confidence, abs=0.01),
        )


def test_a_model_of_other_categories_is_adapted_without_the_regression_set():
    def renamed(examples):
        names = {"food": "bees", "sports": "kites", "travel": "kites"}
        return [replace(e, category=names[e.category]) for e in examples]

    base = fit(renamed(sites_in_dialect(30, dialect=1)), TrainingOptions(jobs=1)).model
    (check,) = try_out(base, base, [], renamed(sites_in_dialect(60))).checks
    assert check.new.right > max(check.old.right, 45)


def test_common_words_do_not_take_on_the_reviews_category(shipped):
    """A queue that is all of one kind must not pull every other page towards it."""
    common = "the and of to for with your our home contact about more"
    pages = [count_terms(replace(e.page, description=common)) for e in sites_in_dialect(90)[::3]]
    food = shipped.categories.index("food")
    adapted = Prior.of(shipped.scorer).adapted(pages, np.full(len(pages), food), C=1)

    def rise(counts):
        old, new = (s.scores(*s.vector(counts))[food] for s in (shipped.scorer, adapted))
        return new - old

    assert np.mean([rise(page) for page in pages]) > 0.8
    assert np.mean([rise(count_terms(e.page)) for e in read_corpus([REGRESSION_SET])]) < 0.03


def test_the_hosts_of_a_site_are_in_one_fold():
    examples = [Example(Page(), "food", f"{h}.site{n}.test") for h in "ab" for n in range(10)]
    parts = folds(examples)
    assert sorted(np.concatenate(parts)) == list(range(20))
    assert all({row % 10 + 10 for row in part} <= set(part) for part in parts)


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"category": "ads_tracking"}, "lacks the category"), ({"page": Page()}, "no front page")],
)
def test_reviews_that_cannot_teach(shipped, change, reason):
    (review,) = sites_in_dialect(1)
    assert why_unusable(shipped, review) is None
    assert reason in why_unusable(shipped, replace(review, **change))


@pytest.mark.parametrize(
    ("truth", "label", "merit"),
    [
        ("food", "food", 1),
        ("food", "", 0),
        ("food", "news", -2),
        ("drugs", "adult", -2),
        ("food", "adult", -10),
    ],
)
def test_what_a_label_is_worth(truth, label, merit):
    assert LabelCounts.of([Example(Page(), truth)], [label]).merit == merit


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({}, True),
        ({"right": 86}, True),
        ({"right": 85}, False),
        ({"wrong": 4}, False),
        ({"right": 99, "false_blocks": 1}, False),
        ({"right": 99, "caught": 19}, False),
    ],
)
def test_what_counts_as_a_regression(change, passes):
    old = LabelCounts(pages=100, right=90, wrong=1, false_blocks=0, caught=20)
    assert (trial._regression(old, replace(old, **change), earned=50) is None) == passes


@pytest.mark.parametrize(("earned", "passes"), [(3, True), (2.5, False)])
def test_a_loss_on_the_regression_set_must_be_earned_on_the_reviews(earned, passes):
    old = LabelCounts(pages=100, right=90, wrong=1, false_blocks=0, caught=20)
    assert (trial._regression(old, replace(old, right=87), earned) is None) == passes


def test_the_regression_set_covers_every_category_and_is_not_seed_text(shipped):
    def phrases(text):
        data = text.lower().encode()
        return {data[i : i + 60] for i in range(len(data) - 59)}

    pages = read_corpus([REGRESSION_SET])
    assert {e.category for e in pages} == RESTRICTED | ORDINARY
    assert right_labels(shipped, pages) > 0.8
    files = (Path(__file__).parents[2] / "train" / "seed").glob("*.jsonl")
    seed = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    seen = set().union(*(phrases(row["text"]) for row in seed))
    assert seen
    assert [e.page.title for e in pages if phrases(e.page.text) & seen] == []
