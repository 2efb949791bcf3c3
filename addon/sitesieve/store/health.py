"""Whether a store is sound."""

import sqlite3
import time

import sqlalchemy as sa

from sitesieve.store import changes
from sitesieve.store.database import Store, StoreError


def damage(store: Store) -> str | None:
    """What SQLite finds wrong with its file. PostgreSQL checks its own."""
    if not store.is_sqlite:
        return None
    with store.read() as db:
        found = str(db.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    return None if found == "ok" else found.splitlines()[-1]


def means_damage(error: StoreError) -> bool:
    """Whether an error says that SQLite's file is corrupt, and not just locked or out of reach."""
    driver_error = getattr(error.__cause__, "orig", None)
    code = getattr(driver_error, "sqlite_errorcode", 0)
    return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def try_writing(store: Store) -> None:
    """Raise StoreError if the store cannot be written. Nothing is changed."""
    with store.write() as db:
        changes.announce(db)
        db.rollback()


def clock_difference(store: Store) -> float:
    """The seconds by which the database server's clock and ours differ."""
    if store.is_sqlite:
        return 0
    with store.read() as db:
        asked = time.time()
        theirs: float = db.execute(sa.select(sa.func.clock_timestamp())).scalar_one().timestamp()
        return abs(theirs - (asked + time.time()) / 2)
