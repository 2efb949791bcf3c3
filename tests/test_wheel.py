"""The wheel holds all that the product reads, and works without the checkout."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from support.pages import CASINO

ROOT = Path(__file__).parents[1]
PACKAGES = ["addon/sitesieve", "model_store/sitesieve_model", "train/sitesieve_train"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


def files_in(package):
    found = (file.relative_to(package.parent) for file in package.rglob("*") if file.is_file())
    return {file for file in found if "__pycache__" not in file.parts}


def test_the_wheel_is_whole(unpacked, tmp_path):
    """One test, so that the wheel is built once however many workers there are."""
    for package in map(ROOT.joinpath, PACKAGES):
        assert files_in(unpacked / package.name) == files_in(package)
    (entry_points,) = unpacked.glob("*.dist-info/entry_points.txt")
    assert "sitesieve = sitesieve.cli.app:main" in entry_points.read_text()

    # A first command writes a preset, migrates a store and loads the model.
    (page := tmp_path / "page.html").write_bytes(CASINO)
    program = "import sitesieve.cli.app as app; print(app.__file__); app.main()"
    command = [sys.executable, "-c", program, "classify", page, "--json", "--state", tmp_path / "s"]
    done = subprocess.run(command, cwd=unpacked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    source, verdict = done.stdout.splitlines()
    assert Path(source).is_relative_to(unpacked)
    assert json.loads(verdict)["category"] == "gambling"
