"""Where SQLite and PostgreSQL differ. Both run in autocommit, with transactions begun by hand."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    Connection,
    CursorResult,
    Engine,
    Executable,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from unstuck.core.errors import AlreadyRunning, SetupError

Execute = Callable[[Executable], CursorResult[Any]]
_LOCK_WAIT = 15
_LOCK_TIMEOUT = f"lock_timeout = '{_LOCK_WAIT}s'"


class Backend(ABC):
    dialect: str
    begin: str
    name: str
    # What opens it again from any folder, without its password. It is empty for one in memory.
    address: str

    @property
    def lock_scope(self) -> str:
        """Databases with the same one share their jobs' locks."""
        return self.address

    @abstractmethod
    def engine(self) -> Engine: ...

    @abstractmethod
    def lock_job(self, execute: Execute, job: str) -> contextlib.AbstractContextManager[None]: ...

    def tune(self, connection: Connection) -> None:
        return

    def durably(self, connection: Connection) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def insert(self, table: Table) -> Any:
        return _insert(self.dialect, table)

    def upsert(self, table: Table) -> Executable:
        return _upsert(self.dialect, table)


class Sqlite(Backend):
    dialect = "sqlite"
    # A writer takes its lock at once, and DDL is atomic too.
    begin = "BEGIN IMMEDIATE"

    def __init__(self, url: URL) -> None:
        self._url, self.name = url, url.database or ":memory:"
        self.address = "" if self.name == ":memory:" else str(Path(self.name).resolve())

    @property
    def lock_scope(self) -> str:
        return str(Path(self.name).absolute().parent.resolve())

    def engine(self) -> Engine:
        Path(self.name).parent.mkdir(parents=True, exist_ok=True)
        options = {"timeout": _LOCK_WAIT, "check_same_thread": False}
        return create_engine(self._url, connect_args=options, isolation_level="AUTOCOMMIT")

    def tune(self, connection: Connection) -> None:
        deadline = time.monotonic() + _LOCK_WAIT
        while True:
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
                break
            except OperationalError as error:
                # SQLite does not apply its busy timeout to this lock.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    @contextlib.contextmanager
    def durably(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql("PRAGMA synchronous=FULL")
        yield
        connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    @contextlib.contextmanager
    def lock_job(self, execute: Execute, job: str) -> Iterator[None]:
        lock = FileLock(Path(self.lock_scope, ".unstuck", "locks", job), timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise _already_running() from None
        except OSError as error:
            raise SetupError(
                f"cannot write {lock.lock_file}: {error.strerror}", "Pass a --db in a writable folder."
            ) from None
        try:
            yield
        finally:
            lock.release()


class Postgres(Backend):
    dialect = "postgresql"
    # A worker that is frozen within a transaction must not hold up the others. A pooler refuses start-up options.
    begin = f"""BEGIN; SET LOCAL idle_in_transaction_session_timeout = '8s'; SET LOCAL {_LOCK_TIMEOUT};
        SELECT pg_advisory_xact_lock(hashtext('unstuck'))"""

    def __init__(self, url: URL) -> None:
        if not find_spec("psycopg"):
            raise SetupError("PostgreSQL needs the fleet extra", "Run: pip install 'unstuck[fleet]'", "--db")
        self._url = url.set(drivername="postgresql+psycopg")
        self.name, self._jobs = url.set(query={}).render_as_string(hide_password=True), set[str]()
        query = {name: value for name, value in url.query.items() if "password" not in name}
        bare = URL.create("postgresql", url.username, None, url.host, url.port, url.database, query)
        self.address = bare.render_as_string()
        self._is_pooled = False
        # Behind a pooler, a session lasts only as long as a transaction. This one is kept open for the jobs' locks.
        self._pinned: Connection | None = None

    def engine(self) -> Engine:
        options = {"connect_timeout": 10, "prepare_threshold": None}
        # A connection that is silently dropped must not stall a worker's heartbeats for minutes.
        options |= {"tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
        self._engine = create_engine(self._url, connect_args=options, isolation_level="AUTOCOMMIT")
        event.listen(self._engine, "connect", self._on_connect)
        return self._engine

    def _on_connect(self, connection: Any, _: object) -> None:
        """Retakes the running jobs' advisory locks, which were released when the last connection dropped."""
        # A pooler greets its client with a process id of its own making.
        self._is_pooled = connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid
        if self._is_pooled:
            return
        connection.execute(f"SET {_LOCK_TIMEOUT}")
        for job in self._jobs:
            if not connection.execute("SELECT pg_try_advisory_lock(%s)", [_lock_key(job)]).fetchone()[0]:
                raise _already_running()

    @contextlib.contextmanager
    def durably(self, connection: Connection) -> Iterator[None]:
        """The write's own connection proves nothing about locks that another one holds."""
        if self._pinned:
            self._when_pinned(select(1))
        yield

    def _when_pinned(self, statement: Executable) -> CursorResult[Any]:
        try:
            if not self._pinned:
                self._pinned = self._engine.connect()
                self._pinned.exec_driver_sql("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
            return self._pinned.execute(statement)
        except SQLAlchemyError:
            fix = "Run it again. If that recurs, turn off the pooler's limit on idle transactions."
            raise SetupError("the connection that holds the job's lock was lost", fix, self.name) from None

    @contextlib.contextmanager
    def lock_job(self, execute: Execute, job: str) -> Iterator[None]:
        key, execute = _lock_key(job), self._when_pinned if self._is_pooled else execute
        try:
            # The server would grant one connection its own lock twice.
            if job in self._jobs or not execute(select(func.pg_try_advisory_lock(key))).scalar():
                raise _already_running()
            self._jobs.add(job)
            try:
                yield
            finally:
                self._jobs.discard(job)
                with contextlib.suppress(SetupError):
                    execute(select(func.pg_advisory_unlock(key)))
        finally:
            if self._pinned and not self._jobs:
                # The pooler ends a session that is left within a transaction, and any lock with it.
                self._pinned.invalidate()
                self._pinned.close()
                self._pinned = None


def backend_for(where: str) -> Backend:
    if "://" not in where:
        return Sqlite(URL.create("sqlite", database=str(Path(where).expanduser())))
    with contextlib.suppress(ArgumentError, ValueError):
        if (url := make_url(where)).drivername == "sqlite":
            return Sqlite(url)
        if url.drivername.partition("+")[0] in ("postgres", "postgresql"):
            return Postgres(url)
    raise SetupError(
        "--db takes SQLite or PostgreSQL", "Give a path, or an address such as postgresql://user@host/cases."
    )


def replacing(statement: Any, table: Table) -> Executable:
    others = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
    replaces: Executable = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
    return replaces


def _insert(dialect: str, table: Table) -> Any:
    return importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


@cache
def _upsert(dialect: str, table: Table) -> Executable:
    return replacing(_insert(dialect, table), table)


def _lock_key(job: str) -> int:
    return int.from_bytes(hashlib.blake2b(job.encode(), digest_size=8).digest(), signed=True)


def _already_running() -> AlreadyRunning:
    return AlreadyRunning("this task is already running with the same variables", "Wait for that run to end.")
