"""Opens the database, brings its schema up to date, and hands out transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.orm import Session

MIGRATIONS = Path(__file__).with_name("migrations")
WRITER_LOCK = 0x63696E65
# How long SQLite waits for another process's write, and for readers before it empties its log.
BUSY_S, READERS_S = 30, 2

# From an exam's name and a result's folder, the columns that only its files can fill. None if they are gone.
DescribeResult = Callable[[str, str], dict[str, Any] | None]


def database_url(data_dir: Path, url: str | None, password: str | None) -> URL:
    if url is None:
        return URL.create("sqlite", database=str(data_dir / "cinenode.db"))
    parsed = make_url(url)
    if parsed.drivername in ("postgresql", "postgres"):
        parsed = parsed.set(drivername="postgresql+psycopg")
    return parsed.set(password=password) if password else parsed


class Database:
    def __init__(self, url: URL) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        # Parameters hold patient data, and an exception's text ends up in the log.
        self.engine = create_engine(
            url,
            hide_parameters=True,
            pool_pre_ping=not self._sqlite,
            max_overflow=40,
            connect_args={"timeout": BUSY_S} if self._sqlite else {"connect_timeout": 10},
        )
        self._writer = threading.Lock()
        self.rewriting = False
        if self._sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "first_connect", partial(_spill_into, Path(str(url.database)).absolute().parent))

    def migrate(self, describe_result: DescribeResult) -> None:
        with self._writer, self.engine.connect() as connection, self._without_cascades(connection), connection.begin():
            self._take_turn(connection)
            config = Config(attributes={"connection": connection, "describe_result": describe_result})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            before = MigrationContext.configure(connection).get_current_revision()
            command.upgrade(config, "head")
            has_changed = MigrationContext.configure(connection).get_current_revision() != before
        if has_changed:
            self.empty_log()

    @contextmanager
    def _without_cascades(self, connection: Connection) -> Iterator[None]:
        """SQLite alters a table by copying it, and dropping the old one would delete every row that refers to it."""
        if not self._sqlite:
            yield
            return
        connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
        try:
            yield
        finally:
            connection.connection.cursor().execute("PRAGMA foreign_keys = ON")

    def _take_turn(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({WRITER_LOCK})"
        )

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A writing transaction. They run one at a time, on either database, so that none needs to lock rows."""
        with self._writer, self.engine.begin() as connection:
            self._take_turn(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self.connection() as connection, Session(connection, expire_on_commit=False) as session:
            yield session
            session.flush()

    def read(self) -> Session:
        return Session(self.engine)

    # PostgreSQL's files are its server's to look after, so these three concern SQLite alone.

    def size_on_our_disk(self) -> int:
        return Path(str(self.engine.url.database)).stat().st_size if self._sqlite else 0

    def rewrite(self) -> None:
        """`secure_delete` blanks a row where it lies, but not the copies that moving it between pages has left."""
        if self._sqlite:
            with self._writer, self.engine.connect() as connection:
                self.rewriting = True
                try:
                    connection.exec_driver_sql("VACUUM")
                finally:
                    self.rewriting = False

    def empty_log(self) -> None:
        """The write-ahead log holds pages as they once were. A long reader keeps it from being emptied this time."""
        if self._sqlite:
            with self._writer, self.engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * READERS_S}")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * BUSY_S}")


def _spill_into(folder: Path, connection: sqlite3.Connection, _: object) -> None:
    """VACUUM copies the whole database to a temporary file, and a large sort its rows. It holds for the process."""
    quoted = str(folder).replace("'", "''")
    connection.execute(f"PRAGMA temp_store_directory = '{quoted}'")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    # FULL, because a sender forgets an image once we have acknowledged it, even if the power then fails.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
