import json

import pytest
from typer.testing import CliRunner

from sitesieve.cli.app import app
from sitesieve_model.categories import RESTRICTED
from sitesieve_model.model import Model, ModelError
from sitesieve_train.export import save
from sitesieve_train.fit import TrainingOptions, fit
from support.corpora import made_up


@pytest.fixture
def info(tmp_path):
    def invoke(*args):
        words = ["model", "info", "--state", str(tmp_path / "state"), *map(str, args)]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    return invoke


def test_the_model_in_use(info):
    facts = json.loads(info("--json"))
    assert (facts["id"], set(facts["restricted"])) == (Model.load().id, RESTRICTED)
    assert facts["coverage_at"]["0.9"] > facts["coverage_at"]["0.95"]
    assert all(part in info() for part in (facts["id"], "CC BY-SA 4.0", "model-written"))


def test_a_model_of_ones_own(info, tmp_path):
    trained = fit(made_up(), TrainingOptions(jobs=1))
    save(trained.files, tmp_path / "own")
    shown = info("--model", tmp_path / "own")
    assert trained.model.id in shown
    assert f"{trained.model.manifest.coverage:.1%} labelled" in shown
    assert "licence" not in shown


def test_a_folder_that_is_no_model(info, tmp_path):
    with pytest.raises(ModelError, match="not a model folder"):
        info("--model", tmp_path)
