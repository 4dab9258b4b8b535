import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from unstuck.core.element import Element
from unstuck.core.errors import SetupError
from unstuck.core.ledger import Ledger
from unstuck.core.redaction import Redactor
from unstuck.recovery import schema
from unstuck.recovery.book import StoredBook
from unstuck.recovery.memory import StoredElements
from unstuck.recovery.store import Store, migrate


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migrations_arrive_at_the_schema(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/migrated.db")
    with engine.begin() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()
    Store(tmp_path / "migrated.db").close()
    assert sql(tmp_path / "migrated.db", "PRAGMA journal_mode") == [("wal",)]


def test_a_database_of_the_first_revision_opens_whole(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/old.db")
    with engine.begin() as connection:
        migrate(connection, "0001")
        connection.exec_driver_sql("INSERT INTO counts VALUES ('kept', 3)")
    engine.dispose()
    with closing(Store(tmp_path / "old.db")) as store:
        assert store.counts() == {"kept": 3} and store.read(schema.charts.select()) == []


@pytest.mark.parametrize(
    ("ours", "statement", "words"),
    [(True, "UPDATE alembic_version SET version_num = '9999'", "newer"), (False, "CREATE TABLE pets (a)", "another")],
)
def test_a_database_that_cannot_be_read_is_left_alone(tmp_path, ours, statement, words):
    path = tmp_path / "cases.db"
    if ours:
        Store(path).close()
    sql(path, statement)
    before = path.read_bytes()
    with pytest.raises(SetupError, match=words):
        Store(path)
    assert path.read_bytes() == before


def test_many_may_create_and_count_at_once(tmp_path):
    def work(_):
        with closing(Store(tmp_path / "cases.db")) as store:
            for _ in range(10):
                store.add_counts({"n": 1})

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    assert sql(tmp_path / "cases.db", "SELECT count FROM counts") == [(60,)]


def test_an_entry_that_was_never_closed_is_in_doubt_for_the_next_run(store):
    book = StoredBook(store, "job", Redactor({"KEY": "hunter2hunter2"}))
    ledger = Ledger(book)
    ledger.open("/a", "click Pay hunter2hunter2", 1)
    ledger.open("/b", "fill Name", 2, harmless=True)
    ledger.open("/c", "click Send", 3)
    ledger.done("/c", "click Send", 3)
    assert [entry.action for entry in Ledger(book).in_doubt()] == ["click Pay •••"]
    assert Ledger(StoredBook(store, "other", Redactor())).in_doubt() == []


def test_elements_are_recalled_by_later_runs_unless_their_row_varies(store):
    memory, edit = StoredElements(store, Redactor()), Element(role="link", name="Edit", record="A")
    memory.remember("site", "fixed", "/", edit)
    memory.remember("site", "top row", "/", edit)
    memory.remember("site", "top row", "/", Element(role="link", name="Edit", record="B"))
    later = StoredElements(store, Redactor())
    assert not memory.recall("site", "fixed")
    assert later.recall("site", "fixed") == [("/", edit)] and not later.recall("site", "top row")
