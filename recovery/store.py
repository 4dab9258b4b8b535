"""Opens `cases.db`, brings it up to date, and turns its failures into messages."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, Table, create_engine, inspect, make_url, select, text
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from unstuck.core.errors import SetupError
from unstuck.recovery import schema

_LOCK_WAIT = 15.0
_MENDS = {
    "locked": "Another program holds it. Close that, or pass another --db.",
    "not a database": "It was left as it is. Move it away to start afresh, or pass another --db.",
    "malformed": "It was left as it is. Restore a backup, or move it away to start afresh.",
    "full": "Free some disk space.",
}


class Store:
    def __init__(self, where: str | Path) -> None:
        self._url = _address(str(where))
        self.name = self._url.database or str(where)
        with self._explained():
            if self._url.database:
                Path(self._url.database).parent.mkdir(parents=True, exist_ok=True)
            # Transactions are begun by hand, so that a writer takes its lock at once and DDL is atomic too.
            options = {"timeout": _LOCK_WAIT, "check_same_thread": False}
            self._engine = create_engine(self._url, connect_args=options, isolation_level="AUTOCOMMIT")
            self._connection = self._engine.connect()
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()

    def read(self, query: Executable) -> list[dict[str, Any]]:
        with self._explained():
            return [dict(row) for row in self._connection.execute(query).mappings()]

    def put(self, table: Table, row: Mapping[str, Any], *, durable: bool = False) -> None:
        """Adds or replaces one row. Any row survives a killed process; a durable one survives a power cut too."""
        with self._explained():
            if durable:
                self._connection.exec_driver_sql("PRAGMA synchronous=FULL")
            self._connection.execute(_upsert(table), row)
            if durable:
                self._connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._explained():
            self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            try:
                yield self._connection
            except BaseException:
                with contextlib.suppress(SQLAlchemyError):
                    self._connection.exec_driver_sql("ROLLBACK")
                raise
            self._connection.exec_driver_sql("COMMIT")

    def counts(self) -> dict[str, int]:
        return {row["name"]: row["count"] for row in self.read(select(schema.counts))}

    def add_counts(self, more: Mapping[str, int]) -> None:
        with self.transaction():
            known = self.counts()
            for name, count in more.items():
                self.put(schema.counts, {"name": name, "count": known.get(name, 0) + count})

    def _prepare(self) -> None:
        if self._revision() != schema.REVISION:
            with self.transaction() as connection:
                if (found := self._revision()) is None:
                    _create(connection)
                elif found != schema.REVISION:
                    migrate(connection)
        deadline = time.monotonic() + _LOCK_WAIT
        while True:
            try:
                self._connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
                break
            except OperationalError as error:
                # SQLite does not wait for this one lock by itself.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        self._connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    def _revision(self) -> str | None:
        tables = set(inspect(self._connection).get_table_names())
        if not tables:
            return None
        ours = {"alembic_version", "cases", "ledger"} <= tables
        found = self._connection.scalar(text("SELECT version_num FROM alembic_version")) if ours else None
        if not found:
            raise SetupError("this database belongs to another program", "Pass another --db.", self.name)
        if str(found) > schema.REVISION:
            cause = f"a newer release wrote this database (format {found}; this one reads up to {schema.REVISION})"
            raise SetupError(cause, "Upgrade unstuck, or pass another --db.", self.name)
        return str(found)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error)
            fallback = "Check that it is a file in a folder that can be written to, or pass another --db."
            mend = next((mend for word, mend in _MENDS.items() if word in cause), fallback)
            raise SetupError(f"the database cannot be used: {cause}", mend, self.name) from None


def open_to_read(where: str) -> Store:
    """Looking at a case base that is not there yet leaves no file behind."""
    return Store(":memory:" if "://" not in where and not Path(where).expanduser().exists() else where)


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


def _create(connection: Connection) -> None:
    """The same as migrating from nothing, without the time that importing Alembic takes."""
    schema.metadata.create_all(connection)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": schema.REVISION})


@cache
def _upsert(table: Table) -> Executable:
    statement = insert(table)
    others = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)


def _address(where: str) -> URL:
    if "://" not in where:
        return URL.create("sqlite", database=str(Path(where).expanduser()))
    with contextlib.suppress(ArgumentError, ValueError):
        if (url := make_url(where)).drivername == "sqlite":
            return url
    raise SetupError("--db takes a SQLite database", "Give a path, or an address such as sqlite:///cases.db.")
