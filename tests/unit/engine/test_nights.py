"""The same job, run again and again on the fake page."""

from contextlib import closing

import pytest

from fixtures.fake_page import Control, Page
from tests.unit.agent.fake_run import add, after, cover, play, post, show, together, uncover
from unstuck.recovery.storage.store import Store

PAY = "{click: Pay, expect: Paid}"
PAY_BUTTON = Control("Pay", post("/pay", then=show("Paid")))
INVOICE = Page("Invoice", [PAY_BUTTON])
ALSO_MAILS = Page("Invoice", [Control("Pay", together(post("/mail"), PAY_BUTTON.on_click))])


@pytest.fixture
def nights(tmp_path):
    with closing(Store(":memory:")) as store:
        yield lambda page, times=1, **options: [play(tmp_path, page, PAY, store, **options) for _ in range(times)]


def test_an_extra_write_is_warned_of_until_it_has_lasted(nights):
    assert not any(each.result.warnings for each in nights(INVOICE, 12))
    results = [each.result for each in nights(ALSO_MAILS, 4)]
    assert [(each.status, len(each.warnings)) for each in results] == [("passed", 1)] * 3 + [("passed", 0)]
    assert results[0].warnings == ["step 1 also sent POST /mail, which it never has"]


@pytest.mark.parametrize("options", [{"dry_run": True}, {"without": frozenset({"baseline"})}], ids=str)
def test_some_runs_teach_nothing(nights, options):
    nights(INVOICE, 6, **options)
    assert nights(ALSO_MAILS)[0].result.warnings == []


def test_a_page_that_fills_in_late_is_measured_once_it_has(nights):
    rows = show("Parcel " * 100)
    nights(Page("Invoice", [PAY_BUTTON], on_load=rows), 6)
    slow = Page("Invoice", on_load=after(0.4, together(rows, add(PAY_BUTTON))))
    assert nights(slow)[0].result.warnings == []


def test_a_recovery_is_not_reported_a_second_time(nights):
    nights(INVOICE, 6)
    (played,) = nights(Page("Invoice", [PAY_BUTTON], on_load=cover("A survey", Control("Not now", uncover))))
    assert (played.symptoms, played.result.warnings) == (["covered"], [])


def ticks(times, then):
    """The page stays active, and gives no sign of how long it will take."""
    return after(1.7, ticks(times - 1, then) if times else then)


def test_a_step_that_is_usually_slow_raises_no_alert(nights):
    runs = nights(Page("Invoice", on_load=ticks(10, add(PAY_BUTTON))), 5)
    assert all(each.result.passed for each in runs)
    assert [bool(each.symptoms) for each in runs] == [True, True, True, False, False]


def test_a_step_that_is_usually_quick_is_looked_at_sooner(nights):
    late = Page("Invoice", on_load=ticks(10, add(PAY_BUTTON)))

    def alert_at(**options):
        events = []
        nights(late, listeners=[events.append], **options)
        return next(each["at"] for each in events if each["type"] == "alert")

    nights(INVOICE, 5)
    assert alert_at() < alert_at(without=frozenset({"cases"})) - 1
