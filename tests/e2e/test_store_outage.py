"""Processes that start, and end, while the store is down."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from sitesieve.home import Home
from sitesieve.runtime.wiring import live_components
from sitesieve.store import demand, snapshot, tables
from sitesieve.store.database import Store, StoreError
from support.installed import command, holders
from support.pages import CASINO, RECIPES
from support.proxy import BIN, eventually


@contextmanager
def stopped(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


@contextmanager
def hanging(url):
    with psycopg.connect(url) as db:
        db.execute("LOCK TABLE settings, verdicts, traffic IN ACCESS EXCLUSIVE MODE")
        yield


def counted(url, site):
    """The requests for one site, and for all."""
    with closing(Store(url)) as store, store.read() as db:
        by_site = {row.name: row.requests for row in db.execute(tables.verdicts.select())}
        return by_site.get(site), sum(n for _, n in demand.traffic_by(db, ("action",), 0, 2**40))


@pytest.mark.parametrize("outage", ["stopped", "hanging"])
def test_killed_processes_are_replaced_and_honour_labels_and_grants(
    new_proxy, web, postgres, outage
):
    proxy, url = new_proxy(), postgres.new_database()
    proxy.env = {"SITESIEVE_STORE": url}
    home, labelled, granted = (
        Home.at(proxy.state, store_url=url),
        web.site(RECIPES),
        web.site(CASINO),
    )
    proxy.start()
    command("review", "label", labelled, "gambling", home=home)
    command("grant", granted, "--client", "127.0.1.5", home=home)
    eventually(lambda: granted in home.store_snapshot.read_text())
    with stopped(postgres) if outage == "stopped" else hanging(url):
        for child in proxy.processes()[1:]:
            child.kill()
        eventually(lambda: proxy.log.count("starting another") == 2)
        assert [proxy.status(f"https://{site}/") for site in (labelled, granted)] == [403, 403]
        assert proxy.status(f"https://{granted}/", client="127.0.1.5") == 200
        assert proxy.status(f"https://{web.site(RECIPES)}/") == 200
    command("review", "undo", home=home)
    eventually(lambda: proxy.status(f"https://{labelled}/") == 200)
    assert proxy.log.count("starting another") == 2
    assert "Traceback" not in proxy.log


def test_a_squid_helper_starts_without_its_store(postgres, tmp_path):
    home = Home.at(tmp_path / "state", store_url=postgres.new_database())
    home.policy.write_text('[default]\nblock = ["games"]\n[network.hosts]\n"*" = "127.0.0.1:1"\n')
    command("review", "label", "a.test", "games", home=home)
    live_components(home).store.blocking.close()
    helper = [BIN / "sitesieve", "squid-helper", "--state", home.state, "--store", home.store_url]
    with stopped(postgres):
        done = subprocess.run(
            helper, input="0 10.0.0.1 a.test:443 - -\n", capture_output=True, text=True, timeout=60
        )
    assert done.stdout.startswith("0 ERR") and "games" in done.stdout
    assert "last snapshot" in done.stderr


def test_the_model_in_use_and_only_this_stores_snapshot_are_used(home, store):
    other_model = Path(__file__).parents[1] / "formats/model-1/model"
    command("model", "use", other_model, "--force", home=home)
    first = live_components(home)
    assert first.sync.model_id == first.engine.settings.model.id
    first.store.blocking.close()
    store.close()
    for file in home.state.glob("sitesieve.db*"):
        file.write_text("x" * 999)
    assert live_components(home).engine.settings.model.id == first.sync.model_id
    with pytest.raises(StoreError):
        live_components(home, needs_store=True)
    assert snapshot.load(home.store_snapshot, "another store") is None


def test_erasing_reaches_the_snapshot(home):
    command("grant", "a.test", "--client", "10.9.8.7", home=home)
    live_components(home).store.blocking.close()
    assert home.store_snapshot in holders(home.state, b"10.9.8.7")
    command("erase", "--client", "10.9.8.7", home=home)
    assert holders(home.state, b"10.9.8.7") == []


def test_counts_outlive_an_outage_and_a_stop_during_it(new_proxy, web, postgres):
    proxy, url = new_proxy(), postgres.new_database()
    proxy.env = {"SITESIEVE_STORE": url}
    proxy.start()
    site = web.site(RECIPES)
    with stopped(postgres):
        assert [proxy.status(f"http://{site}/") for _ in range(3)] == [200] * 3
    eventually(lambda: counted(url, site) == (3, 3))
    with stopped(postgres):
        assert [proxy.status(f"http://{site}/") for _ in range(2)] == [200] * 2
        proxy.stop()
    proxy.start()
    eventually(lambda: counted(url, site) == (5, 5))


def test_counts_wait_for_a_verdict_that_is_stored_after_them(new_proxy, web):
    proxy, site = new_proxy().start(), web.site(RECIPES)
    home, classifier = Home.at(proxy.state), proxy.processes()[-1]
    with closing(sqlite3.connect(proxy.state / "sitesieve.db", timeout=10)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert [proxy.status(f"http://{site}/") for _ in range(3)] == [200] * 3
        classifier.suspend()
    try:
        eventually(lambda: counted(home.database, site) == (None, 3))
    finally:
        classifier.resume()
    eventually(lambda: counted(home.database, site) == (3, 3))


def test_counts_outlive_a_stop_while_their_write_waits_for_a_lock(new_proxy, web):
    proxy, site = new_proxy().start(), web.site(RECIPES)
    url = Home.at(proxy.state).database
    assert proxy.status(f"http://{site}/") == 200
    eventually(lambda: counted(url, site) == (1, 1))
    with closing(sqlite3.connect(proxy.state / "sitesieve.db", timeout=10)) as db:
        db.execute("BEGIN IMMEDIATE")
        for lines in (2, 3):
            assert proxy.status(f"http://{site}/") == 200
            eventually(lambda lines=lines: len(proxy.logged(site)) == lines)
        proxy.stop()
    proxy.start()
    eventually(lambda: counted(url, site) == (3, 3))
