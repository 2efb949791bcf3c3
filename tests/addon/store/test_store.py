"""One contract for SQLite and PostgreSQL."""

import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sitesieve.store import changes, database, demand, grants, reviews, tables, transfer, verdicts
from sitesieve.store.database import Store, StoreError
from sitesieve.store.updates import read_changes
from sitesieve.verdict import DAY, Evidence, State, Verdict
from sitesieve_model.page import Page
from support.reviewing import categories

NOW = time.time()


def verdict(name, state=State.UNCERTAIN, at=NOW):
    return Verdict(name, state, "food", 0.123456789, "m1", at, at + DAY)


def label(db, name, category):
    changes.announce(db, [name])
    reviews.put(db, name, category and reviews.Review(name, category, None, False, "admin", NOW))


def test_the_migrations_make_the_tables(any_store):
    with any_store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_a_store_from_a_newer_release_is_refused_untouched(any_home, any_store):
    with any_store.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer sitesieve"):
        Store(any_home.database)


def test_errors_name_the_cause_and_never_the_password(tmp_path):
    (junk := tmp_path / "junk.db").write_text("not a database, " * 100)
    for url, cause in {
        f"sqlite:///{junk}": "not a database",
        "postgresql://me:hunter2@127.0.0.1:1/x": "connection",
        "postgresql://me:x@hunter2@/x": "write an @ .* as %40",
        "mysql://me:hunter2@127.0.0.1/x": "expected postgresql://",
    }.items():
        with pytest.raises(StoreError, match=cause) as raised:
            Store(url)
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_cannot_hold_all_text_is_refused(postgres, encoding):
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as admin:
        name = f"{admin.info.dbname}_other"
        admin.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(StoreError, match=f"is in {encoding}.*createdb"):
        Store(f"{url}_other")


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.35 or later"):
        Store(f"sqlite:///{tmp_path}/new.db")


def test_a_new_file_waits_for_another_process_that_is_setting_it_up(tmp_path):
    other = sqlite3.connect(file := tmp_path / "new.db", check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    threading.Timer(0.2, other.close).start()
    with Store(f"sqlite:///{file}").read() as db:
        assert db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_writer_does_not_wait_for_ever(any_home, any_store, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_SECONDS", 0.05)
    other = Store(any_home.database)
    with any_store.write() as first:
        changes.announce(first)
        with pytest.raises(StoreError, match="lock"), other.write() as second:
            changes.announce(second)
    other.close()


def test_a_silent_machine_loses_its_locks_but_a_slow_restore_does_not(postgres, monkeypatch):
    store = Store(postgres.new_database())
    with transfer.exclusive(store) as db:
        assert db.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "0"
    with monkeypatch.context() as patch:
        patch.setattr(database, "_SILENT_WRITER_SECONDS", 1)
        silent = store.write()
        label(silent.__enter__(), "lost.test", "food")
    with store.write() as db:
        label(db, "later.test", "food")
        assert categories(reviews.labels(db)) == {"later.test": "food"}
    with pytest.raises(StoreError):
        silent.__exit__(None, None, None)
    store.close()


@pytest.mark.parametrize(("query", "seconds"), [("", 10), ("?keepalives_idle=77", 77)])
def test_a_vanished_server_is_probed_soon(postgres, query, seconds):
    store = Store(postgres.new_database() + query)
    with store.read() as db:
        handle = db.connection.dbapi_connection.fileno()
        with socket.fromfd(handle, socket.AF_INET, socket.SOCK_STREAM) as link:
            assert link.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == seconds
    store.close()


def test_verdicts_and_evidence_come_back_whole(any_store):
    page = Page("Ünï", "k", "d", "text\0with 中文'); DROP TABLE verdicts; --")
    why = Evidence("why", "Ünï", "d", ("a", "中"), (("food", 0.5), ("news", 0.25)), page)
    with any_store.write() as db:
        verdicts.save(db, verdict("a.test"), why)
        verdicts.save(db, verdict("b.a.test"))
        verdicts.save(db, verdict("a.test", State.LABELLED))
    with any_store.read() as db:
        assert verdicts.of_site(db, "a.test") == {
            "a.test": verdict("a.test", State.LABELLED),
            "b.a.test": verdict("b.a.test"),
        }
        assert verdicts.evidence_for(db, ["a.test", "b.a.test"]) == {"a.test": why}


def test_of_many_claims_one_wins_until_it_lapses_or_is_released(any_store):
    def claim(owner, now=NOW):
        with any_store.write() as db:
            return verdicts.claim(db, "a.test", owner, now)

    with ThreadPoolExecutor(5) as pool:
        won = dict(zip("abcde", pool.map(claim, "abcde"), strict=True))
    [winner] = [owner for owner in won if won[owner]]
    with any_store.write() as db:
        verdicts.renew(db, ["a.test"], winner, NOW + 10)
        verdicts.release(db, ["a.test"], "z")
    assert [claim("z", NOW + 11), claim("z", NOW + 13)] == [False, True]
    with any_store.write() as db:
        verdicts.release(db, ["a.test"], "z")
    assert claim("y", NOW + 13)


def test_store_changes_hold_exactly_what_changed(any_store):
    with any_store.write() as db:
        label(db, "a.test", "food")
        label(db, "b.test", "news")
        first = read_changes(db, None, NOW)
        assert read_changes(db, first.revision, NOW) is None
        label(db, "a.test", None)
        granted = grants.add(db, grants.Grant("c.test", NOW + 60, group="pupils"), "admin")
        grants.add(db, grants.Grant("d.test", NOW - 1, group="pupils"), "admin")
        second = read_changes(db, first.revision, NOW)
        restored = read_changes(db, second.revision + 5, NOW)
    assert categories(first.labels) == {"a.test": "food", "b.test": "news"}
    assert (second.labels, second.grants) == ({"a.test": None}, [granted])
    assert (restored.complete, categories(restored.labels)) == (True, {"b.test": "news"})


def test_counts_add_up_and_a_client_counts_once(any_store):
    tally = demand.DemandCounts(visitors={("a.test", "x"), ("a.test", "y")})
    tally.requests["a.test"] = tally.traffic[3600, "allow", "uncertain", ""] = 3
    with any_store.write() as db:
        verdicts.save(db, verdict("a.test"))
        demand.add(db, tally, NOW)
        verdicts.save(db, verdict("a.test"))
        demand.add(db, tally, NOW)
        counted = sa.select(tables.verdicts.c.requests, tables.verdicts.c.clients)
        assert tuple(db.execute(counted).one()) == (6, 2)
        assert db.scalar(sa.select(tables.traffic.c.requests)) == 6


def test_pruning_bounds_a_flood_and_forgets_the_unvisited_but_no_review(any_store, monkeypatch):
    monkeypatch.setitem(demand.KEPT, State.UNREACHABLE, (DAY, 10))
    with any_store.write() as db:
        for number in range(50):
            verdicts.save(
                db, verdict(f"n{number}.test", State.UNREACHABLE, NOW - number), Evidence()
            )
        for name in ("old.test", "reviewed.test"):
            verdicts.save(db, verdict(name, at=NOW - 31 * DAY), Evidence())
        label(db, "reviewed.test", "food")
        demand.prune(db, NOW)
        for table in (tables.verdicts, tables.evidence):
            left = set(db.scalars(sa.select(table.c.name)))
            assert left == {f"n{number}.test" for number in range(10)} | {"reviewed.test"}
