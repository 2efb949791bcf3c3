import json

import pytest
from typer.testing import CliRunner

from sitesieve.cli.app import app
from sitesieve.registry.models import catalogue, model_in_use
from sitesieve.review import decisions
from sitesieve.store import reviews, verdicts
from sitesieve.verdict import finding
from sitesieve_model.model import Model
from support.dialect import misleading, sites_in_dialect


@pytest.fixture(scope="module")
def shipped():
    return Model.load()


def visit(store, model, examples):
    with store.write() as db:
        for e in examples:
            verdicts.save(db, *finding(e.host, model, model.judge(e.page, e.host), e.page))


def review(store, model, examples):
    visit(store, model, examples)
    decisions.label(store, {e.host: e.category for e in examples}, "ada")


def retrain(home, *options):
    place = ["--state", str(home.state), *(["--store", home.store_url] if home.store_url else [])]
    result = CliRunner().invoke(app, ["retrain", *place, *options], catch_exceptions=False)
    assert result.exit_code == 0
    return json.loads(result.stdout) if "--json" in options else result.stdout


def all_reviews(store):
    with store.read() as db:
        return reviews.with_labels(db)


def test_too_few_labels(home, store, shipped):
    assert "Too few labels" in retrain(home)
    review(store, shipped, sites_in_dialect(40))
    visit(store, shipped, sites_in_dialect(1, first=99))
    decisions.label(store, {"site0.test": "ads_tracking", "unvisited.test": "food"}, "ada")
    decisions.dismiss(store, ["site99.test"], "ada")
    report = retrain(home, "--json")
    assert (report["outcome"], report["new_sites"], report["needed"]) == ("too_few", 39, 40)
    assert report["left_out"] == {
        "as the model lacks the category ads_tracking": 1,
        "as no front page was read": 1,
    }
    assert len(catalogue(home, store)) == 1


def test_a_better_model_is_promoted_and_the_labels_stay(any_home, any_store, shipped):
    others = sites_in_dialect(30, first=1000)
    review(any_store, shipped, sites_in_dialect(60))
    visit(any_store, shipped, others)
    before = all_reviews(any_store)
    report = retrain(any_home, "--json")
    model = model_in_use(any_home, any_store)
    assert (report["outcome"], report["model"], report["compared"]) == ("promoted", model.id, 30)
    changed = {c["site"]: c["after"] for c in report["changes"]}
    assert len(changed) > 24
    assert changed.items() <= {e.host: e.category for e in others}.items()
    assert all_reviews(any_store) == before
    assert retrain(any_home, "--json")["outcome"] == "too_few"


def test_a_second_retraining_starts_from_the_base_and_is_tested_on_new_labels(home, store, shipped):
    kept, withdrawn = sites_in_dialect(30), sites_in_dialect(30, first=100, dialect=1)
    review(store, shipped, kept + withdrawn)
    assert "is in use" in retrain(home)
    first = model_in_use(home, store)
    decisions.unlabel(store, [e.host for e in withdrawn], "ada")
    review(store, first, sites_in_dialect(60, first=200, dialect=2))
    report = retrain(home, "--json")
    assert (report["outcome"], report["labels"]) == ("promoted", 90)
    tests = [(check["on"], check["against"]) for check in report["checks"]]
    assert tests == [("reviews", first.id), ("regression", first.id), ("regression", shipped.id)]
    assert report["checks"][0]["new"]["pages"] == 60
    second = model_in_use(home, store)
    assert all(second.judge(e.page).guess == e.category for e in kept)
    assert all(first.judge(e.page).guess == e.category for e in withdrawn)
    assert all(second.judge(e.page).state != "labelled" for e in withdrawn)


def test_a_dry_run_changes_nothing(home, store, shipped, tmp_path):
    review(store, shipped, sites_in_dialect(60))
    visit(store, shipped, sites_in_dialect(9, first=1000))
    said = retrain(home, "--dry-run", "--show", "2", "--out", str(tmp_path / "new"))
    assert f"Model {Model.load(tmp_path / 'new').id} is fitted on 60 labels" in said
    assert said.count(".test") == 2
    assert "would be put in use" in said
    assert len(catalogue(home, store)) == 1


def test_a_worse_model_is_not_promoted(home, store, shipped):
    review(store, shipped, misleading(60))
    assert "Not promoted" in retrain(home)
    assert len(catalogue(home, store)) == 1
