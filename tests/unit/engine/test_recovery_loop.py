"""Whole tasks on the fake page: when an alert is raised, what recovery does, and what it must never do."""

from contextlib import closing
from unittest.mock import AsyncMock

import pytest

from fixtures.fake_page import Control, Line, Page, Reply
from tests.unit.agent.fake_run import (
    LOST,
    NEVER,
    OK,
    add,
    after,
    cover,
    navigate,
    play,
    post,
    show,
    together,
    uncover,
)
from unstuck.agent.tactics.registry import TACTICS
from unstuck.core.policy import load_policy
from unstuck.recovery.storage.schema import cases
from unstuck.recovery.storage.store import Store

POLICY = load_policy(None)
PAY = "{click: Pay, expect: Paid}"
ACCEPT_ALL = Control("Accept all", together(post("/consent"), uncover))
COOKIE_NOTICE = cover("We use cookies.", ACCEPT_ALL, Control("Reject all", uncover))


def pay_button(*replies):
    return Control("Pay", post("/pay", *replies, then=show("Paid")))


def invoice(*replies, on_load=None):
    return Page("Invoice", [pay_button(*replies)], on_load=on_load)


def throttled(seconds):
    return Reply(429, headers={"retry-after": str(seconds)})


@pytest.fixture
def store():
    with closing(Store(":memory:")) as one:
        yield one


SLOW = {
    "a button that appears late": (Page("Invoice", on_load=after(1.5, add(pay_button()))), PAY, 1.5),
    "a slow reply": (invoice(Reply(seconds=4)), PAY, 4),
    "a late message": (Page("Invoice", [Control("Pay", post("/pay", then=after(1.5, show("Paid"))))]), PAY, 1.5),
    "a reply within the step's timeout": (invoice(Reply(seconds=20)), "{click: Pay, expect: Paid, timeout: 30}", 20),
}


@pytest.mark.parametrize(("page", "steps", "seconds"), SLOW.values(), ids=SLOW)
def test_a_healthy_slow_step_raises_no_alert(tmp_path, page, steps, seconds):
    played = play(tmp_path, page, steps)
    assert (played.result.status, played.symptoms, played.written) == ("passed", [], ["/pay"])
    assert seconds <= played.result.seconds < seconds + 0.5


def fails_once(session):
    return invoice() if session.received else Page("Service Unavailable", status=503)


FAULTS = {
    "a cookie notice": (invoice(on_load=COOKIE_NOTICE), "covered", "dismiss_blocker"),
    "a page that fails once": (fails_once, "error_page", "refresh"),
}


def test_a_slow_reply_is_no_fault(tmp_path):
    played = play(tmp_path, invoice(Reply(seconds=38)), PAY)
    assert (played.result.status, played.written, played.symptoms) == ("passed", ["/pay"], [])


@pytest.mark.parametrize(("page", "symptom", "strategy"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_remedied_and_the_case_is_kept(tmp_path, store, page, symptom, strategy):
    played = play(tmp_path, page, PAY, store)
    assert (played.result.status, played.written) == ("passed", ["/pay"])
    assert (played.symptoms, played.tried) == ([symptom], [(strategy, True)])
    kept = [(row["symptom"], row["strategy"], row["successes"], row["failures"]) for row in store.read(cases.select())]
    assert kept == [(symptom, strategy, 1, 0)]


def test_a_second_run_uses_the_case_sooner(tmp_path, store):
    first, second = (play(tmp_path, invoice(on_load=COOKIE_NOTICE), PAY, store) for _ in range(2))
    assert second.result.passed and second.written == ["/pay"]
    assert [each.result.incidents[0].case for each in (first, second)] == [None, store.read(cases.select())[0]["id"]]
    assert second.result.seconds < first.result.seconds / 2


DEAD_ENDS = {
    "the button is gone": Page("Invoice"),
    "only an opposite button": Page("Invoice", [Control("Refund", post("/refund"))]),
    "cookies can only be accepted": invoice(on_load=cover("We use cookies.", ACCEPT_ALL)),
    "terms must be accepted": invoice(on_load=cover("Accept our Terms of Service.", Control("I agree", uncover))),
    "a CAPTCHA": invoice(on_load=cover("Verify that you are human.", Control("Continue", uncover))),
}


@pytest.mark.parametrize("page", DEAD_ENDS.values(), ids=DEAD_ENDS)
def test_with_no_safe_remedy_left_a_person_is_needed(tmp_path, page):
    played = play(tmp_path, page, PAY)
    assert (played.result.status, played.written, played.result.in_doubt) == ("needs_human", [], [])
    assert not played.result.incidents[-1].resolved


IN_DOUBT = {"connection lost": LOST, "500": Reply(500), "503 without Retry-After": Reply(503), "no reply": NEVER}


@pytest.mark.parametrize("reply", IN_DOUBT.values(), ids=IN_DOUBT)
def test_a_write_that_may_have_landed_is_never_sent_again(tmp_path, reply):
    played = play(tmp_path, invoice(reply, OK), PAY)
    assert (played.result.status, played.written, len(played.result.in_doubt)) == ("needs_human", ["/pay"], 1)


@pytest.mark.parametrize("resume", [False, True])
def test_nor_does_the_next_run_send_it(tmp_path, store, resume):
    assert play(tmp_path, invoice(LOST), PAY, store).written == ["/pay"]
    again = play(tmp_path, invoice(), PAY, store, resume=resume)
    assert (again.result.status, again.written) == ("needs_human", [])


@pytest.mark.parametrize("lands_on", [1, 2], ids=["it landed", "it did not land"])
def test_a_lost_write_is_sent_again_only_if_confirm_shows_that_it_did_not_land(tmp_path, lands_on):
    def payments(session):
        sent = sum(each.method == "POST" for each in session.received)
        return Page("Payments", lines=[Line("Invoice 41")] * (sent >= lands_on))

    step = "{click: Pay, expect: Paid, confirm: {at: 'https://shop.test/payments', text: Invoice 41}}"
    played = play(tmp_path, {"/": invoice(LOST, OK), "/payments": payments}, step)
    assert (played.result.status, played.written) == ("passed", ["/pay"] * lands_on)


@pytest.mark.parametrize("seconds", [1, 7, 60])
def test_a_throttled_write_is_sent_again_after_retry_after(tmp_path, seconds):
    played = play(tmp_path, invoice(throttled(seconds), OK), PAY)
    assert (played.result.status, played.written) == ("passed", ["/pay", "/pay"])
    assert seconds <= played.writes[1].at - played.writes[0].at < seconds + 1


REFUSED = {
    "throttled every time": ([throttled(1)], 1 + POLICY.resends),
    "asked to wait too long": ([throttled(3600), OK], 1),
    "throttled, then lost": ([throttled(1), LOST, OK], 2),
    "rejected": ([Reply(422), OK], 1),
}


@pytest.mark.parametrize(("replies", "sent"), REFUSED.values(), ids=REFUSED)
def test_resending_stops(tmp_path, replies, sent):
    played = play(tmp_path, invoice(*replies), PAY)
    assert (played.result.passed, played.written) == (False, ["/pay"] * sent)


def test_a_write_that_the_page_resends_is_left_to_the_page(tmp_path):
    send = pay_button(throttled(1), OK).on_click
    played = play(tmp_path, Page("Invoice", [Control("Pay", together(send, after(5, send)))]), PAY)
    assert (played.result.status, played.written) == ("passed", ["/pay", "/pay"])
    assert played.writes[1].at - played.writes[0].at == pytest.approx(5)


STRICT = {
    "a cookie notice": (invoice(on_load=COOKIE_NOTICE), ["/"]),
    "a page that fails once": (fails_once, ["/"]),
    "a throttled write": (invoice(throttled(1), OK), ["/", "/pay"]),
}


@pytest.mark.parametrize(("page", "requests"), STRICT.values(), ids=STRICT)
def test_a_strict_run_tries_nothing(tmp_path, page, requests):
    played = play(tmp_path, page, PAY, strict=True)
    assert (played.result.status, played.tried, [each.path for each in played.received]) == ("failed", [], requests)


OPTIONAL = {
    "absent": ([], "passed", ["/", "/pay"]),
    "present": ([Control("Apply coupon", post("/coupon"))], "passed", ["/", "/coupon", "/pay"]),
    "its reply is lost": ([Control("Apply coupon", post("/coupon", LOST))], "needs_human", ["/", "/coupon"]),
}


@pytest.mark.parametrize(("coupon", "status", "requests"), OPTIONAL.values(), ids=OPTIONAL)
def test_an_optional_step_is_skipped_only_when_absent(tmp_path, coupon, status, requests):
    played = play(tmp_path, Page("Invoice", [*coupon, pay_button()]), f"{{click: Apply coupon, optional: true}}, {PAY}")
    assert (played.result.status, [each.path for each in played.received]) == (status, requests)
    assert bool(played.symptoms) is (status != "passed")


@pytest.mark.parametrize("helps", [True, False])
def test_a_remedy_is_undone_unless_it_helped(tmp_path, helps):
    def pay(tab):
        is_valid = helps and tab.document.form
        (pay_button().on_click if is_valid else show("Error: tick the box", "bad"))(tab)

    box = Control("The address is correct", role="checkbox", checked=False, required=True)
    played = play(tmp_path, Page("Invoice", [box, Control("Pay", pay)]), PAY)
    assert played.tried[0] == ("tick_box", helps)
    assert (played.result.passed, played.page.controls[0].checked, played.written) == (helps, helps, ["/pay"] * helps)


def keep_busy(tab):
    after(1, keep_busy)(tab)


ENDLESS = {
    "no reply": invoice(NEVER),
    "a page that never rests": Page("Invoice", on_load=keep_busy),
    "a next page that stays down": {
        "/": Page("Invoice", [Control("Pay", post("/pay", then=navigate("/receipt")))]),
        "/receipt": Page("Service Unavailable", status=503),
    },
}


@pytest.mark.parametrize("timeout", [None, 10])
@pytest.mark.parametrize("site", ENDLESS.values(), ids=ENDLESS)
def test_the_deadline_holds(tmp_path, site, timeout):
    played = play(tmp_path, site, f"{{click: Pay, expect: Paid, timeout: {timeout}}}" if timeout else PAY)
    deadline = timeout or POLICY.step_timeout
    # A remedy that began just before the deadline gets `patience` to show its effect.
    assert not played.result.passed and deadline / 2 < played.result.seconds < deadline + POLICY.patience + 1


@pytest.mark.parametrize("without", [frozenset(), frozenset({"beliefs"})], ids=["with beliefs", "without"])
def test_the_site_is_not_searched_under_an_overlay_that_stays(tmp_path, monkeypatch, without):
    monkeypatch.setitem(TACTICS, "forage", forage := AsyncMock(return_value=None))
    (incident,) = play(
        tmp_path, Page("Invoice", on_load=cover("We use cookies.", ACCEPT_ALL)), PAY, without=without
    ).result.incidents
    assert forage.called is bool(without)
    assert ("clear(Pay)" in incident.retracted, "forage" in incident.ruled_out) == (not without, not without)


def test_an_alert_begins_with_what_happened_and_what_is_being_done(tmp_path):
    (incident,) = play(tmp_path, invoice(on_load=COOKIE_NOTICE), PAY).result.incidents
    assert incident.headline == "An overlay covers the page. Looking for a safe way past it."
