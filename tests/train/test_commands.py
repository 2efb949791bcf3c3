import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from sitesieve.cli.app import app
from sitesieve_model.errors import InputError
from sitesieve_model.model import Model
from sitesieve_model.page import Page
from sitesieve_train.corpus import Example
from support.corpora import CATEGORIES, made_up, write_corpus


def run(command, *args, jobs=1):
    args = [command, *map(str, args), "--jobs", str(jobs)]
    result = CliRunner().invoke(app, args, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def records(*args):
    return [json.loads(line) for line in run(*args, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "sites.jsonl", made_up())


@pytest.fixture(scope="module")
def model(corpus):
    result = run("train", corpus, "--out", corpus.parent / "model", "--target-accuracy", 0.95)
    assert "Fitting the SVM" in result.stderr
    assert "accuracy  coverage" in result.stdout
    return corpus.parent / "model"


def test_the_target_holds_on_new_sites_and_classify_agrees(model, tmp_path):
    unseen = made_up(seed=1)
    corpus = write_corpus(tmp_path / "new.jsonl", unseen)
    figures = records("evaluate", corpus, "--model", model)[1]
    assert figures["accuracy"] > 0.94
    assert figures["coverage"] > 0.6

    (pages := tmp_path / "pages").mkdir()
    for n, e in enumerate(unseen):
        (pages / f"{n:03}.html").write_text(f"<title>{e.page.title}</title><p>{e.page.text}")
    args = ["classify", str(pages), "--model", str(model), "--state", str(tmp_path), "--json"]
    verdicts = map(json.loads, CliRunner().invoke(app, args).stdout.splitlines())
    pairs = zip(verdicts, unseen, strict=True)
    right = [v["category"] == e.category for v, e in pairs if v["category"]]
    assert len(right) / len(unseen) == figures["coverage"]
    assert sum(right) / len(right) == figures["accuracy"]

    looser = records("evaluate", corpus, "--model", model, "--target-accuracy", 0.8)[1]
    assert looser["coverage"] > figures["coverage"]


def test_the_seed_decides_the_model_and_the_number_of_jobs_does_not(corpus, model, tmp_path):
    def files(folder):
        return {file.name: file.read_bytes() for file in folder.iterdir()}

    run("train", corpus, "--out", tmp_path, "--target-accuracy", 0.95, jobs=2)
    assert files(tmp_path) == files(model)
    run("train", corpus, "--out", tmp_path, "--target-accuracy", 0.95, "--seed", 1)
    assert Model.load(tmp_path).id != Model.load(model).id


def test_cost(corpus, tmp_path):
    (cheap,), (dear,) = (records("train", corpus, "--out", tmp_path, "--cost", n) for n in (0.2, 9))
    assert dear["coverage"] < cheap["coverage"]
    assert dear["accuracy"] > cheap["accuracy"]


LONER = Example(Page(text="prayer parish"), "religion", "loner.test")
ODD_CORPORA = {
    "two categories": (made_up(100, CATEGORIES[:2]), ""),
    "a category of one": ([*made_up(100), LONER], "too few examples to be learnt well: religion"),
    "two categories, one of one": ([*made_up(30, ["food"], 0), LONER], "religion (1)"),
    "duplicates": (made_up(100) * 2, "repeated rows left out: 100"),
    "no errors": (made_up(100, noise=0), "made no errors"),
    "nothing to learn": (made_up(100, noise=1), "cannot assure"),
    "tiny": (made_up(12, noise=0), "cannot assure"),
}


@pytest.mark.parametrize("kind", ODD_CORPORA)
def test_odd_corpora_train_with_a_note(kind, tmp_path):
    examples, note = ODD_CORPORA[kind]
    result = run("train", write_corpus(tmp_path / "c.jsonl", examples), "--out", tmp_path / "m")
    assert note in result.stderr
    verdict = Model.load(tmp_path / "m").judge(examples[0].page)
    assert verdict.guess == "food"


@pytest.mark.parametrize("kind", ["two categories, one of one", "no errors", "tiny"])
def test_odd_corpora_evaluate(kind, tmp_path):
    corpus = write_corpus(tmp_path / "c.jsonl", ODD_CORPORA[kind][0])
    svm, *_ = records("evaluate", corpus, "--plots", tmp_path)
    assert (svm["method"], svm["coverage"]) == ("SVM", 1)


ONE_SITE = [replace(example, host="one.test") for example in made_up(20)]


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        (made_up(60), ["--target-accuracy", 0.999], "cannot reach an accuracy of 0.999"),
        (made_up(60), ["--target-accuracy", 95], "a fraction"),
        (made_up(60), ["--cost", 0], "--cost"),
        (made_up(60), ["--cost", 2, "--target-accuracy", 0.9], "only one"),
        (made_up(20, ["food"]), [], "at least two categories"),
        (ONE_SITE, [], "different sites"),
    ],
)
def test_a_refusal_keeps_the_old_model(examples, options, message, model, tmp_path):
    before = Model.load(model).id
    with pytest.raises(InputError, match=message):
        run("train", write_corpus(tmp_path / "c.jsonl", examples), "--out", model, *options)
    assert Model.load(model).id == before


def test_a_folder_of_other_files_is_not_written_to(corpus):
    with pytest.raises(InputError, match="holds other files"):
        run("train", corpus, "--out", corpus.parent)


def test_evaluate_compares_every_method(corpus, tmp_path):
    found = records("evaluate", corpus, "--plots", tmp_path)
    methods = {record["method"]: record for record in found if "method" in record}
    assert list(methods) == [
        "SVM",
        "SVM + RF",
        "SVM + RF + cost",
        "SVM + PART",
        "SVM + PART + cost",
        "control: in-sample gate",
        "control: margin threshold",
        "default recipe",
    ]
    for gated in ("SVM + RF + cost", "SVM + PART + cost", "default recipe"):
        assert methods[gated]["accuracy"] > methods["SVM"]["accuracy"]
    categories = [record for record in found if "category" in record]
    assert tuple(record["category"] for record in categories) == CATEGORIES
    assert sum(record["sites"] for record in categories) == 40
    for name in ("curves.png", "confusion.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


def test_evaluate_prints_tables(corpus):
    lines = run("evaluate", corpus, "--recipe-only", "--repeats", 2).stdout.splitlines()
    assert "mean of seeds 0 to 1" in lines[0]
    assert lines[2].split()[:3] == ["method", "coverage", "accuracy"]
    assert sum(int(line.split()[1]) for line in lines if line.startswith(CATEGORIES)) == 80
