"""Opening the store, on SQLite or PostgreSQL, and running transactions on it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from sitesieve_model.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

SCHEMA = "0001"
_MIGRATION_LOCK = 0x51E5E

type Db = sa.Connection


class StoreError(InputError):
    """The store cannot be reached, read or written."""


class Store:
    def __init__(self, url: str, *, sync_to_disk: bool = True) -> None:
        """Open the store and bring its tables up to date.

        Without `sync_to_disk`, SQLite may forget the last commits on a power cut, though never
        on a crash of the process. That suits verdicts, which can be fetched again.
        """
        self._sync = "FULL" if sync_to_disk else "NORMAL"
        self.engine = self._connect(url)
        address = self.engine.url
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.name = str(address.database if self.is_sqlite else address.set(query={}))
        if self._schema() != SCHEMA:
            self._migrate()

    @contextmanager
    def read(self) -> Iterator[Db]:
        with self._errors(), self.engine.connect() as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Db]:
        """One transaction. SQLite locks at once, so a read inside it cannot go stale."""
        with self._errors(), self.engine.begin() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def close(self) -> None:
        self.engine.dispose()

    def _connect(self, url: str) -> sa.Engine:
        if url.startswith("sqlite:///"):
            file = Path(url.removeprefix("sqlite:///"))
            if not file.exists():
                file.touch(mode=0o600)
            engine = sa.create_engine(
                sa.URL.create("sqlite", database=str(file)),
                connect_args={"timeout": 5, "isolation_level": None},
            )
            sa.event.listen(engine, "connect", self._prepare_sqlite)
            return engine
        try:
            address = sa.make_url(url)
            if address.get_backend_name() not in ("postgres", "postgresql"):
                raise ValueError
            return sa.create_engine(
                address.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
            )
        except (sa.exc.ArgumentError, ValueError):
            raise StoreError("--store: expected postgresql://user@host/database") from None
        except ImportError:
            raise StoreError("PostgreSQL needs a driver: install the `postgres` extra") from None

    def _prepare_sqlite(self, connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {self._sync}")
        connection.execute("PRAGMA secure_delete = ON")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            # The driver's own words: SQLAlchemy's add the statement and its parameters.
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise StoreError(f"{self.name}: {cause}") from error

    def _schema(self) -> str | None:
        with self.read() as db:
            if not sa.inspect(db).has_table("alembic_version"):
                return None
            return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        logging.getLogger("alembic").setLevel(logging.WARNING)
        from alembic import command, config, util

        with self.write() as db:
            if not self.is_sqlite:
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            setup = config.Config(attributes={"connection": db})
            setup.set_main_option("script_location", "sitesieve.store:migrations")
            try:
                command.upgrade(setup, SCHEMA)
            except util.CommandError:
                raise StoreError(f"{self.name} is from a newer sitesieve; upgrade") from None


type Insert = sqlite.Insert | postgresql.Insert


def insert(db: Db, table: sa.Table) -> Insert:
    """An INSERT that can take ON CONFLICT, which both databases spell alike."""
    return insert_for(db.dialect.name, table)


def insert_for(dialect: str, table: sa.Table) -> Insert:
    if dialect == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql  # slow to load

    return postgresql.insert(table)


def upsert(db: Db, table: sa.Table, rows: list[dict[str, object]]) -> None:
    """Insert rows, or overwrite the given columns of those that exist."""
    if rows:
        db.execute(_upsert(db.dialect.name, table, tuple(rows[0])), rows)


@cache  # building a statement costs more than running it
def _upsert(dialect: str, table: sa.Table, columns: tuple[str, ...]) -> Insert:
    new = insert_for(dialect, table)
    return new.on_conflict_do_update(
        index_elements=table.primary_key, set_={name: new.excluded[name] for name in columns}
    )
