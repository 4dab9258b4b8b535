from contextlib import closing
from dataclasses import replace

import pytest

from unstuck.core.errors import AlreadyRunning
from unstuck.core.items import ItemScope, ItemStatus, WorkItem, root_path
from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Ledger
from unstuck.core.safety.write_states import WriteEvent
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.items import StoredItems, doubts_of_job
from unstuck.recovery.storage.lease import LeasedLedger, LeaseLost
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.store import Store

SCOPE = ItemScope("Pay", "https://shop.test")
ITEM = WorkItem(SCOPE.id_of("A1"), "A1", SCOPE, inputs={"pin": "s3cret-pin"})
PAY = f"{root_path(ITEM.id)}/pay", "click Pay", 3


def items_for(store, job):
    ledger = job if isinstance(job, StoredLedger) else StoredLedger(store, job, Redactor())
    return StoredItems(Databases(store), ledger, Redactor({"PIN": "s3cret-pin"}))


def test_an_item_is_its_jobs_until_that_job_ends_or_dies(store):
    first, second = items_for(store, "first"), items_for(store, "second")
    with store.lock_job("first"):
        assert first.claim(ITEM) is None
        Ledger(first).arm(*PAY)
        with pytest.raises(AlreadyRunning):
            second.claim(ITEM)
    assert [each.action for each in doubts_of_job(store, "first")] == ["click Pay"] and not first.read()
    earlier = second.claim(ITEM)
    assert earlier.status is ItemStatus.IN_DOUBT and "s3cret" not in str(earlier)


def test_a_late_write_that_is_refused_undoes_a_done_item(store):
    ledger = Ledger(items := items_for(store, "job"))
    items.claim(ITEM)
    items.release(replace(ITEM, status=ItemStatus.DONE))
    ledger.reopen(*PAY)
    assert items.find(ITEM.id).status is ItemStatus.IN_DOUBT
    ledger.settle(PAY[0], WriteEvent.REJECT)
    assert items.find(ITEM.id).status is ItemStatus.FAILED


def test_a_write_after_its_item_has_failed_is_in_doubt_for_that_item_alone(store):
    ledger = Ledger(items := items_for(store, "job"))
    items.claim(ITEM)
    assert not ledger.set_aside(root_path(ITEM.id), is_done=False)
    ledger.send(*PAY)
    ledger.settle_late()
    assert items.find(ITEM.id).status is ItemStatus.IN_DOUBT and ledger.all_in_doubt() and not ledger.in_doubt()


def test_an_attempt_that_lost_its_lease_cannot_touch_its_item(store):
    (old := LeasedLedger(store, "job", Redactor())).claim()
    (items := items_for(store, old)).claim(ITEM)
    with pytest.raises(AlreadyRunning):
        items_for(store, "other").claim(ITEM)
    LeasedLedger(store, "job", Redactor()).claim()
    for change in (lambda: Ledger(items).arm(*PAY), lambda: items.release(ITEM), items.ledger_of(ITEM.id).clear):
        with pytest.raises(LeaseLost):
            change()


def test_a_task_file_finds_its_other_databases_and_names_one_that_is_broken(tmp_path):
    for name in ("gone.db", "broken.db", "good.db"):
        with closing(Store(tmp_path / name)) as store:
            Databases(store, tmp_path / "task.yaml").register()
    (tmp_path / "gone.db").unlink()
    (tmp_path / "broken.db").write_text("not a database " * 100)
    with closing(Store(":memory:")) as own, closing(Databases(own, tmp_path / "task.yaml")) as databases:
        assert [each.name for each in databases.all()] == [":memory:", str(tmp_path / "good.db")]
        assert ["broken.db" in str(each) for each in databases.unreadable] == [True]
        assert Databases(own, tmp_path / "other.yaml").all() == [own]
