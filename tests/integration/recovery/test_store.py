import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

from fixtures.services import new_database, pgbouncer
from unstuck.core.element import Element
from unstuck.core.errors import AlreadyRunning, SetupError
from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Ledger
from unstuck.recovery.storage import schema
from unstuck.recovery.storage.baselines import StoredBaseline, list_baselines
from unstuck.recovery.storage.elements import StoredElements
from unstuck.recovery.storage.glance import REVISION, is_plainly_clear
from unstuck.recovery.storage.lease import LeasedLedger, LeaseLost, take_turn
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.store import Store, migrate


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_baseline_keeps_its_latest_nights_and_is_due_for_fitting_once(store):
    ours, other = StoredBaseline(store, "ours"), StoredBaseline(store, "other")
    other.add("Other", "", {"phash": 2**64 - 1}, keep=3)
    for number in range(5):
        ours.add("Ours", "https://a.test", {"number": number}, keep=3)
    assert [each["number"] for each in ours.nights()] == [2, 3, 4]
    assert [ours.claim_fitting(6), ours.claim_fitting(5), ours.claim_fitting(5)] == [False, True, False]
    ours.keep_model(b"\0model")
    assert [(each["runs"], each["has_model"]) for each in list_baselines(store)] == [(1, False), (5, True)]
    assert ours.model() == b"\0model"
    ours.forget()
    assert (ours.nights(), ours.model(), other.nights()) == ([], None, [{"phash": 2**64 - 1}])


def test_the_migrations_arrive_at_the_schema_and_lose_nothing(address):
    engine = create_engine(address.replace("postgresql", "postgresql+psycopg"))
    with engine.begin() as connection:
        migrate(connection, "0001")
        connection.exec_driver_sql("INSERT INTO counts VALUES ('kept', 3)")
    with closing(Store(address)) as store:
        assert store.counts() == {"kept": 3}
    with engine.begin() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()


def test_only_the_latest_claim_can_write(store):
    first, second = (LeasedLedger(store, "job", Redactor()) for _ in range(2))
    first.claim()
    Ledger(first).arm("/1", "click Pay", 1, before=2)
    second.claim()
    for refused in (first.check, lambda: Ledger(first).done("/1", "click Pay", 1), lambda: first.keep_file("a", b"")):
        with pytest.raises(LeaseLost):
            refused()
    second.discard()
    assert [(entry.in_doubt, entry.data) for entry in second.read()] == [(True, {"before": 2})]


def test_a_job_has_one_run_at_a_time(store, address):
    with closing(Store(address)) as other:
        with store.lock_job("job"), other.lock_job("another"):
            for rival in (store, other):
                with pytest.raises(AlreadyRunning), rival.lock_job("job"):
                    pass
        with other.lock_job("job"):
            assert other.counts() == {}


def test_any_text_can_be_a_key(store):
    step = "\0\ud800" + "".join(chr(0x4E00 + n * 7) for n in range(2000))
    StoredElements(store, Redactor()).remember("site", step, "/", Element(name="a\0"))
    assert StoredElements(store, Redactor()).recall("site", step)[0][1].name == "a\0"


def test_a_dropped_connection_is_made_again(postgres):
    with closing(Store(address := new_database(postgres))) as store, psycopg.connect(postgres) as admin:
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
            [address.rpartition("/")[2]],
        )
        store.add_counts({"after": 1})
        assert store.counts() == {"after": 1}
    with pytest.raises(SetupError, match="Make the database or the role") as refusal:
        Store(postgres.replace("unstuck@", "stranger:kelp-forest@"))
    assert "kelp" not in str(refusal.value)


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
    book = StoredLedger(store, "job", Redactor({"KEY": "hunter2hunter2"}))
    ledger = Ledger(book)
    ledger.arm("/a", "click Pay hunter2hunter2", 1)
    ledger.arm("/b", "fill Name", 2, harmless=True)
    ledger.arm("/c", "click Send", 3)
    ledger.done("/c", "click Send", 3)
    assert [entry.action for entry in Ledger(book).in_doubt()] == ["click Pay •••"]
    assert Ledger(StoredLedger(store, "other", Redactor())).in_doubt() == []


def test_elements_are_recalled_by_later_runs_unless_their_row_varies(store):
    memory, edit = StoredElements(store, Redactor()), Element(role="link", name="Edit", record="A")
    memory.remember("site", "fixed", "/", edit)
    memory.remember("site", "top row", "/", edit)
    memory.remember("site", "top row", "/", Element(role="link", name="Edit", record="B"))
    later = StoredElements(store, Redactor())
    assert not memory.recall("site", "fixed")
    assert later.recall("site", "fixed") == [("/", edit)] and not later.recall("site", "top row")


def test_a_job_stays_locked_when_the_connection_is_lost(postgres):
    address = new_database(postgres)
    cut = text("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory' AND database = :id")
    with closing(Store(address)) as store, closing(Store(address)) as other, store.lock_job("job"):
        database = other.execute(text("SELECT oid FROM pg_database WHERE datname = current_database()")).scalar()
        other.execute(cut, {"id": database})
        assert store.counts() == {}
        with pytest.raises(AlreadyRunning), other.lock_job("job"):
            pass
        other.execute(cut, {"id": database})
        with other.lock_job("job"), pytest.raises(AlreadyRunning):
            store.counts()


def test_behind_a_pooler_a_job_runs_once_and_writes_nothing_after_losing_its_lock(postgres):
    cut = text("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory' AND database = :id")
    with (
        pgbouncer(new_database(postgres)) as address,
        closing(Store(address)) as store,
        closing(Store(address)) as other,
    ):
        ledger = Ledger(StoredLedger(store, "job", Redactor()))
        with store.lock_job("job"):
            ledger.arm("/1", "click Pay", 1)
            with pytest.raises(AlreadyRunning), other.lock_job("job"):
                pass
            database = other.execute(text("SELECT oid FROM pg_database WHERE datname = current_database()")).scalar()
            other.execute(cut, {"id": database})
            with pytest.raises(SetupError, match="lock was lost"):
                ledger.arm("/2", "click Pay", 2)
        with other.lock_job("job"):
            assert [each.path for each in StoredLedger(other, "job", Redactor()).read()] == ["/1"]
        with store.lock_job("job"):
            store.add_counts({"after": 1})


def test_workers_take_turns_to_start_a_queues_jobs(address):
    with closing(Store(address)) as one, closing(Store(address)) as two:
        asks = [
            (one, "a", 1000),
            (two, "a", 1000.5),
            (two, "b", 1000.5),
            (two, "a", 1002),
            (one, "a", 1003),
            (one, "a", 5),
        ]
        assert [take_turn(store, queue, now, 2) for store, queue, now in asks] == [0, 1.5, 0, 0, 1, 0]


def test_a_lock_timeout_leaves_the_connection_usable(postgres):
    address = new_database(postgres)
    with closing(Store(address)) as store, closing(Store(address)) as other:
        store.backend.begin = store.backend.begin.replace("15s", "50ms")
        with other.transaction(), pytest.raises(SetupError):
            store.add_counts({"seen": 1})
        assert store.counts() == {}


def test_a_glance_clears_only_what_the_store_would(tmp_path):
    path = str(tmp_path / "cases.db")
    assert is_plainly_clear(path, "ab") and not is_plainly_clear(f"{path}/below.db", "ab")
    with closing(Store(path)) as store:
        ledger = Ledger(StoredLedger(store, "ab01", Redactor()))
        assert is_plainly_clear(path, "ab")
        ledger.arm("/1", "click Pay", 1)
        assert (is_plainly_clear(path, "ab"), is_plainly_clear(path, "ac")) == (False, True)
        ledger.done("/1", "click Pay", 1)
        assert is_plainly_clear(path, "ab")
    sql(path, "UPDATE alembic_version SET version_num = '9999'")
    (tmp_path / "notes.db").write_text("no database")
    for unsure in (path, str(tmp_path / "notes.db"), f"sqlite:///{tmp_path}/new.db"):
        assert not is_plainly_clear(unsure, "ab")
