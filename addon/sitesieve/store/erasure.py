"""Forgetting one client or user."""

from collections import Counter

import sqlalchemy as sa

from sitesieve.store import changes, demand
from sitesieve.store import tables as t
from sitesieve.store.database import Db, Store

ERASED = "(erased)"
_PERSONAL = ("client", "user")


def forget(db: Db, key: str, value: str, visitor: str | None) -> Counter[str]:
    """`key` is "client" or "user"; `visitor` is a client's hash. Counts the rows, by table."""
    changes.announce(db)  # running proxies drop the grants
    gone = Counter(grants=db.execute(sa.delete(t.grants).where(t.grants.c[key] == value)).rowcount)
    gone["audit"] = _blank_trail(db, key, value)
    theirs = sa.delete(t.disputes).where(t.disputes.c[key] == value)
    gone["disputes"] = db.execute(theirs).rowcount
    if key == "client":
        visits = sa.delete(t.visitors).where(t.visitors.c.client == visitor)
        if names := set(db.scalars(visits.returning(t.visitors.c.name))):
            demand.recount_clients(db, names)
        gone["visits"] = len(names)
    return gone


def scrub(store: Store) -> bool:
    """Overwrite the deleted rows in the database's files. False if a reader was in the way."""
    with store.read() as db:
        if store.is_sqlite:  # secure_delete has zeroed the pages, but the WAL has older copies
            return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
        db.execution_options(isolation_level="AUTOCOMMIT")
        db.exec_driver_sql("VACUUM grants, audit, disputes, visitors")
        return True


def _blank_trail(db: Db, key: str, value: str) -> int:
    """The entries stay, since they say what an administrator did. They no longer say for whom."""
    count = 0
    for column in (t.audit.c.before, t.audit.c.after):
        rows = db.execute(sa.select(t.audit.c.id, column).where(column[key].as_string() == value))
        for number, detail in rows.all():
            blanked = detail | {name: ERASED for name in _PERSONAL if detail.get(name)}
            db.execute(sa.update(t.audit).where(t.audit.c.id == number).values({column: blanked}))
            count += 1
    return count
