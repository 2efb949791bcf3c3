"""A wrong clock deletes nothing, and what it dated does no lasting harm."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from sitesieve.logs import accesslog, clock
from sitesieve.logs.clock import TrustedClock
from sitesieve.runtime import retention
from sitesieve.runtime.wiring import live_components
from sitesieve.store import demand, grants, reviews, tables, verdicts
from sitesieve.verdict import DAY, HOUR, Evidence, State, Verdict
from support.installed import all_rows, command, line

YEAR = 365 * DAY


class Machine:
    """An installation whose clock is `ahead`, and whose running time passes when it is told to."""

    def __init__(self, home, store, monkeypatch):
        self.home, self.store, self.ahead, self.ran = home, store, 0, 0
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + self.ran + self.ahead)
        clocks = SimpleNamespace(time=time.time, monotonic=lambda: time.monotonic() + self.ran)
        monkeypatch.setattr(retention, "time", clocks)

    def run(self, hours=0):
        components = live_components(self.home)
        job = retention.Retention(components)
        asyncio.run(job.run_if_due())
        self.ran += hours * HOUR
        asyncio.run(job.run_if_due())
        components.store.blocking.close()

    def use(self, name):
        now = time.time()
        accesslog.append(accesslog.file_for(self.home.logs, now), [line(site=name)])
        counts = demand.DemandCounts()
        counts.traffic[int(now) // HOUR * HOUR, "allow", "", name] = 1
        with self.store.write() as db:
            verdict = Verdict(name, State.UNCERTAIN, "news", 0.5, "m", now, now + DAY)
            verdicts.save(db, verdict, Evidence())
            demand.add(db, counts, now)
            grants.add(db, grants.Grant(name, now + 2 * HOUR, "10.0.0.1"), "me")
            reviews.dispute(db, reviews.Dispute(f"d.{name}", name, name, "", "", now))
            db.execute(tables.disputes.update().values(settled_by=1))

    def holding(self, name):
        found = {table for table, rows in all_rows(self.home).items() if name in repr(rows)}
        if any(name in file.read_text() for file in accesslog.files(self.home.logs)):
            found.add("log")
        return found & EVERYTHING


EVERYTHING = {"log", "verdicts", "traffic", "grants", "disputes"}


@pytest.fixture
def machine(any_home, any_store, monkeypatch):
    return Machine(any_home, any_store, monkeypatch)


@pytest.mark.parametrize(
    ("error", "has_run"),
    [(2 * YEAR, True), (2 * YEAR, False), (40 * DAY, True), (-40 * YEAR, True)],
)
def test_a_start_with_a_wrong_clock_loses_nothing(machine, error, has_run):
    machine.use("before.test")
    if has_run:
        machine.run()
    machine.ahead = error
    machine.use("during.test")
    machine.run(hours=1)
    machine.ahead = 0
    machine.run()
    assert machine.holding("before.test") == EVERYTHING
    assert machine.holding("during.test") >= EVERYTHING - {"grants"}
    machine.run(hours=25 * 24)
    assert machine.holding("during.test") == EVERYTHING - {"grants"}
    machine.run(hours=7 * 24)
    assert machine.holding("before.test") == {"traffic"}
    assert machine.holding("during.test") <= {"traffic", "verdicts"}


def test_a_machine_that_was_off_for_months_prunes_after_three_days_of_running(machine):
    machine.use("old.test")
    machine.run()
    machine.ahead = 200 * DAY
    for _ in range(8):
        machine.run(hours=8)
        machine.ahead += 16 * HOUR
    assert machine.holding("old.test") == EVERYTHING - {"grants"}
    said = command("doctor", "--listen", "off", home=machine.home).stdout
    assert "days ahead of the time at which sitesieve last ran" in said
    machine.run(hours=9)
    assert machine.holding("old.test") == {"traffic"}


def test_what_was_dated_ahead_lasts_as_long_as_was_meant(machine):
    machine.run()
    machine.ahead = YEAR
    machine.use("a.test")
    with machine.store.write() as db:
        grants.add(db, grants.Grant("b.test", time.time() + HOUR, past_warning=True), "")
        verdicts.claim(db, "c.test", "gone", time.time())
    machine.ahead = 0
    machine.run()
    with machine.store.write() as db:
        ends = {grant.site: grant.until - time.time() for grant in grants.live(db, time.time())}
        assert verdicts.claim(db, "c.test", "me", time.time())
    assert {site: round(end / HOUR) for site, end in ends.items()} == {"a.test": 2, "b.test": 1}


@pytest.mark.parametrize("key", ["keep_days", "max_megabytes"])
def test_a_huge_limit_deletes_nothing_that_the_other_keeps(home, store, monkeypatch, key):
    home.policy.write_text(f"[default]\n[log]\n{key} = {10**400}\n")
    machine = Machine(home, store, monkeypatch)
    machine.use("a.test")
    machine.run(hours=48)
    assert machine.holding("a.test") == EVERYTHING - {"grants"}


def test_a_nightly_stop_is_believed_within_the_morning():
    trusted = TrustedClock(0)
    trusted.advance(16 * HOUR, 0)
    assert (trusted.time, clock.warning(trusted)) == (0, None)
    trusted.advance(18 * HOUR, 2 * HOUR)
    assert trusted.time == 18 * HOUR
