import math
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sitesieve.verdicts import page_loads
from sitesieve.verdicts.page_loads import PageLoads

HOLD = 3


@pytest.fixture
def wait(monkeypatch):
    """Waits from `began` until `ended`, and gives the time at which its page would be let go."""
    pages, clock = PageLoads(), SimpleNamespace(now=0)
    monkeypatch.setattr(page_loads, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def wait(began, ended, client="a"):
        clock.now = began
        with pages.waiting(client, began, pages.delay_so_far(client), HOLD) as deadline:
            clock.now = ended
        return deadline

    wait.pages = pages
    return wait


def test_a_chain_of_slow_sites_shares_one_hold(wait):
    assert wait(100, 102) == 103
    assert wait(102.5, 103.5) == 103.5  # the time between two waits is not counted
    assert wait(103.6, 104.05) < 104.05


def test_a_wait_that_has_not_ended_takes_nothing_from_another(wait):
    with wait.pages.waiting("a", 100, 0, HOLD):
        assert wait(102.4, 103) == 105.4


def test_the_next_page_and_another_client_have_a_whole_hold(wait):
    wait(100, 103)
    assert wait(103, 104, client="b") == 106
    assert wait(105, 106) == 108


def test_an_address_that_never_stops_waiting_is_many_people(wait):
    deadlines = [wait(100 + n, 100.9 + n) for n in range(10)]
    assert (deadlines[0], deadlines[-1]) == (103, math.inf)


def test_so_is_one_that_waits_for_more_than_a_page_would(wait):
    with ExitStack() as stack:
        deadlines = [stack.enter_context(wait.pages.waiting("a", 0, 0, HOLD)) for _ in range(60)]
    assert (deadlines[0], deadlines[-1]) == (3, math.inf)
