"""Opens and migrates the database, and turns its errors into SetupError."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, CursorResult, Executable, Table, inspect, select, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from unstuck.core.errors import AlreadyRunning, SetupError
from unstuck.recovery.storage import schema
from unstuck.recovery.storage.backends import backend_for
from unstuck.recovery.storage.glance import REVISION, is_absent

_FIXES = {
    "locked": "Another program holds it. Close that, or pass another --db.",
    "not a database": "It was left as it is. Move it away to start afresh, or pass another --db.",
    "malformed": "It was left as it is. Restore a backup, or move it away to start afresh.",
    "full": "Free some disk space.",
    "I/O error": "Check that the disk has space, and is healthy.",
    "does not exist": "Make the database or the role first, as with `createdb cases`, or correct --db.",
    "connection": "Check that the server is running, and the address, user and password in --db.",
}


class Store:
    def __init__(self, where: str | Path) -> None:
        self.backend = backend_for(str(where))
        self.name, self._in_transaction = self.backend.name, False
        with self._as_setup_error():
            self._engine = self.backend.engine()
            self._connection = self._engine.connect()
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()

    def read(self, query: Executable, values: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        return [dict(row) for row in self.execute(query, values).mappings()]

    def put(self, table: Table, row: Mapping[str, Any]) -> None:
        """Adds or replaces one row."""
        self.execute(self.backend.upsert(table), row)

    def execute(
        self, statement: Executable, values: Mapping[str, Any] | None = None, *, durable: bool = False
    ) -> CursorResult[Any]:
        """Runs an idempotent statement, retrying once on a lost connection. A durable write survives a power cut."""
        with self._as_setup_error():
            try:
                with self.backend.durably(self._connection) if durable else contextlib.nullcontext():
                    return self._connection.execute(statement, values)
            except DBAPIError as error:
                if not error.connection_invalidated or self._in_transaction:
                    raise
            self._connection.rollback()
            return self._connection.execute(statement, values)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        """An exclusive write transaction."""
        with self._as_setup_error():
            try:
                self.execute(text(self.backend.begin))
                self._in_transaction = True
                yield self._connection
                self._connection.exec_driver_sql("COMMIT")
            except BaseException:
                with contextlib.suppress(SQLAlchemyError):
                    self._connection.exec_driver_sql("ROLLBACK")
                raise
            finally:
                self._in_transaction = False

    def lock_job(self, job: str) -> contextlib.AbstractContextManager[None]:
        """Locks the job, or raises AlreadyRunning. The lock is released if the process dies."""
        return self.backend.lock_job(self.execute, job)

    def counts(self) -> dict[str, int]:
        return {row["name"]: row["count"] for row in self.read(select(schema.counts))}

    def add_counts(self, more: Mapping[str, int]) -> None:
        with self.transaction():
            known = self.counts()
            for name, count in more.items():
                self.put(schema.counts, {"name": name, "count": known.get(name, 0) + count})

    def _prepare(self) -> None:
        if self._revision() != REVISION:
            with self.transaction() as connection:
                if (found := self._revision()) is None:
                    _create(connection)
                elif found != REVISION:
                    migrate(connection)
        self.backend.tune(self._connection)

    def _revision(self) -> str | None:
        tables = set(inspect(self._connection).get_table_names())
        if not tables:
            return None
        ours = {"alembic_version", "cases", "ledger"} <= tables
        found = self._connection.scalar(text("SELECT version_num FROM alembic_version")) if ours else None
        if not found:
            raise SetupError("this database belongs to another program", "Pass another --db.", self.name)
        if str(found) > REVISION:
            cause = f"a newer release wrote this database (format {found}; this one reads up to {REVISION})"
            raise SetupError(cause, "Upgrade unstuck, or pass another --db.", self.name)
        return str(found)

    @contextlib.contextmanager
    def _as_setup_error(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            if (connection := getattr(self, "_connection", None)) and connection.invalidated:
                # The next use reconnects.
                connection.rollback()
            if isinstance(taken := getattr(error, "orig", None), AlreadyRunning):
                raise taken from None
            cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error).partition("\n")[0]
            fallback = "Check that it can be written to, and its folder too, or pass another --db."
            fix = next((fix for word, fix in _FIXES.items() if word in cause), fallback)
            raise SetupError(f"the database cannot be used: {cause}", fix, self.name) from None


def open_to_read(where: str) -> Store:
    """Opens the database without creating its file if it does not exist yet."""
    return Store(":memory:" if is_absent(where) else where)


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


def _create(connection: Connection) -> None:
    """The same as migrating from nothing, without the time that importing Alembic takes."""
    schema.metadata.create_all(connection, checkfirst=False)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": REVISION})
