from dataclasses import astuple, replace

import numpy as np
import pytest

from sitesieve_model.page import Page
from sitesieve_train.corpus import Example
from sitesieve_train.curves import measure_curve
from sitesieve_train.evaluation import Answers, by_category, by_method
from sitesieve_train.split import split
from support.corpora import made_up


def test_no_site_is_on_both_sides():
    examples = made_up(200)
    examples += [replace(e, host=f"shop.{e.host}", page=Page(text="x")) for e in examples]
    train, test = split(examples, seed=0)
    assert (len(train), len(test)) == (360, 40)
    assert not {e.site for e in train} & {e.site for e in test}
    assert split(examples, seed=0)[1] == test != split(examples, seed=1)[1]


def test_the_curve_keeps_ties_together():
    curve = measure_curve(np.array([0.5, 0.9, 0.5, 0.1]), np.array([True, True, False, False]))
    expected = [(0.9, 0.25, 1), (0.5, 0.75, 2 / 3), (0.1, 1, 0.5)]
    assert [astuple(point)[:3] for point in curve] == expected


@pytest.mark.parametrize(("size", "assured"), [(10, 0.652), (100, 0.840), (10_000, 0.895)])
def test_the_margin_shrinks_with_the_sample(size, assured):
    (point,) = measure_curve(np.ones(size), np.arange(size) % 10 > 0)
    assert (point.accuracy, point.assured) == pytest.approx((0.9, assured), abs=0.001)


def test_figures_worked_by_hand():
    truths = [("a", ""), ("a", ""), ("a", "b"), ("b", ""), ("b", "")]
    answers = Answers.of(
        [Example(Page(), category, also=also) for category, also in truths],
        ["a", "b", "b", "b", ""],
        np.array([0.9, 0.7, 0.8, 0.2, 0]),
        np.array([True, True, True, False, False]),
    )
    assert astuple(by_method("m", [answers], 0.9)) == ("m", 0.6, 2 / 3, 0.4)
    assert [*map(astuple, by_category(answers))] == [("a", 3, 1, 1, 2 / 3), ("b", 2, 2, 0.5, 0)]
    assert answers.confusions() == {("a", "a"): 1, ("a", "b"): 2, ("b", ""): 2}
