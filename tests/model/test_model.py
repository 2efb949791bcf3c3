import json
import subprocess
import sys

import pytest

from sitesieve_model.errors import InputError
from sitesieve_model.folder import pack, read_manifest
from sitesieve_model.model import Model, ModelError, PredictionState
from sitesieve_model.page import Page
from sitesieve_train.export import save
from sitesieve_train.fit import TrainingOptions, fit
from support.corpora import made_up


@pytest.fixture(scope="module")
def trained():
    return fit(made_up(), TrainingOptions(target_accuracy=0.9, jobs=1))


@pytest.fixture
def folder(trained, tmp_path):
    save(trained.files, tmp_path)
    return tmp_path


def test_a_clear_page_is_labelled_with_evidence(trained):
    verdict = trained.model.judge(Page(text="food1 food2 food3 food4 food5 common1"))
    assert (verdict.state, verdict.guess, verdict.top[0][0]) == (
        PredictionState.LABELLED,
        "food",
        "food",
    )
    assert set(verdict.evidence[:5]) == {"food1", "food2", "food3", "food4", "food5"}


@pytest.mark.parametrize(
    ("text", "status", "state"),
    [
        ("food1 food2 food3", 404, PredictionState.NO_CONTENT),
        ("", 200, PredictionState.NO_CONTENT),
        ("words that it has never seen", 200, PredictionState.UNCERTAIN),
    ],
)
def test_pages_without_a_guess(trained, text, status, state):
    verdict = trained.model.judge(Page(text=text), status=status)
    assert (verdict.state, verdict.guess) == (state, None)


def test_labelled_means_accepted(trained):
    verdicts = [trained.model.judge(example.page) for example in made_up(seed=1)]
    labelled = [verdict.state is PredictionState.LABELLED for verdict in verdicts]
    assert labelled == [trained.model.accepts(v.guess, v.confidence) for v in verdicts]
    assert 0 < sum(labelled) < len(labelled)


def test_another_accuracy_needs_no_retraining(trained):
    verdicts = [trained.model.judge(example.page) for example in made_up(seed=1)]
    loose, own, strict = (
        sum(trained.model.accepts(v.guess, v.confidence, accuracy) for v in verdicts)
        for accuracy in (0.7, None, 0.97)
    )
    assert loose > own > strict > 0


@pytest.mark.parametrize(("accuracy", "message"), [(0.9999, "cannot reach"), (95, "a fraction")])
def test_an_accuracy_out_of_reach(trained, accuracy, message):
    with pytest.raises(InputError, match=message):
        trained.model.accepts("food", 0.9, accuracy)


def test_a_saved_model_is_the_same_model(trained, folder):
    loaded, page = Model.load(folder), made_up(seed=1)[0].page
    assert (loaded.id, loaded.judge(page)) == (trained.model.id, trained.model.judge(page))


@pytest.mark.parametrize("content", [b"", b"\xff" * 100_000], ids=["truncated", "overwritten"])
def test_a_loaded_model_outlives_its_files(trained, folder, content):
    loaded, page = Model.load(folder), made_up(seed=1)[0].page
    for name in trained.files:
        (folder / name).write_bytes(content)
    assert loaded.judge(page) == trained.model.judge(page)


def test_a_model_loads_where_no_temporary_file_can_be_made(trained, folder, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(folder / "missing"))
    page = made_up(seed=1)[0].page
    assert Model.load(folder).judge(page) == trained.model.judge(page)


def test_a_loaded_model_packs_to_the_same_files(trained, folder):
    model = Model.load(folder)
    assert pack(model.manifest, model.scorer, model.forest, model.names) == trained.files


def test_the_manifest_alone_gives_the_id(trained, folder):
    assert read_manifest(folder).model_id() == trained.model.id


def test_any_damaged_or_missing_file_is_named(trained, folder):
    for name, data in trained.files.items():
        (folder / name).write_bytes(data[:-3])
        with pytest.raises(ModelError, match=name):
            Model.load(folder)
        (folder / name).unlink()
        with pytest.raises(ModelError, match=name):
            Model.load(folder)
        (folder / name).write_bytes(data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99"),
        ({"threshold": "high"}, "threshold"),
        ({"categories": ["a", "b"]}, "do not match"),
        ({"hashes": {}}, "hash"),
    ],
)
def test_a_wrong_manifest(folder, change, message):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        Model.load(folder)


def test_the_shipped_model_serves_without_training_libraries():
    script = """if True:
        import sys
        from sitesieve_model.model import Model
        from sitesieve_model.page import read_page
        html = b"<title>Online casino</title>Poker, slots, roulette and blackjack. Betting bonus."
        verdict = Model.load().judge(read_page(html))
        print(verdict.state, verdict.guess, {"sklearn", "scipy"} & set(sys.modules))
    """
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "labelled gambling set()\n"
