import pytest

from support.reviewing import Console


@pytest.fixture
def stranger(home):
    console = Console(home)
    yield console
    console.close()


@pytest.fixture
def console(stranger):
    assert stranger.log_in().status_code == 303
    return stranger
