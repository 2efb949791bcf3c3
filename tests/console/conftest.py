import pytest

from sitesieve.home import Home
from sitesieve.store.database import Store
from support.reviewing import Console


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "state")


@pytest.fixture
def store(home):
    store = Store(home.database)
    yield store
    store.close()


@pytest.fixture
def stranger(home):
    console = Console(home)
    yield console
    console.close()


@pytest.fixture
def console(stranger):
    assert stranger.log_in().status_code == 303
    return stranger
