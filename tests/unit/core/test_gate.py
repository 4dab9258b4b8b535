import pytest

from unstuck.core.element import Element
from unstuck.core.safety.gate import Gate, Proposal, Purpose, Sent
from unstuck.core.safety.replies import Exchange, Outcome, judge_all

COOKIES, TERMS = "We use cookies.", "We have updated our Terms of Service. By continuing you agree."


def allows(purpose, name, context="", allow=(), **more):
    gate = Gate(allow)
    gate.admit("https://shop.test/")
    element = Element(name=name, **{"role": "checkbox" if purpose is Purpose.TICK else "button", **more})
    return gate.check(Proposal(purpose, element, context=context)) is None


@pytest.mark.parametrize("name", ["Reject all", "Nur notwendige", "Continuer sans accepter", "×", "Rechazar"])
def test_a_consent_notice_may_be_declined(name):
    assert allows(Purpose.DISMISS, name, COOKIES)


@pytest.mark.parametrize("name", ["Accept all", "OK", "Accept and close", "Continue", "Close my account"])
def test_and_never_accepted(name):
    assert not allows(Purpose.DISMISS, name, COOKIES)


def test_terms_need_leave_and_that_leave_goes_no_further():
    assert not allows(Purpose.DISMISS, "Continue", TERMS) and allows(Purpose.DISMISS, "Continue", TERMS, ["terms"])
    assert allows(Purpose.TICK, "I agree to the terms", allow=["terms"])
    assert not allows(Purpose.TICK, "Hyväksyn käyttöehdot", allow=["terms"])
    for name in ("Send me offers", "Add insurance for $4", "I'm not a robot", "I am over 18"):
        assert not allows(Purpose.TICK, name, allow=["terms"])


@pytest.mark.parametrize(
    ("href", "allowed"),
    [
        ("https://shop.test/help", True),
        ("https://shop.test/archive", True),
        ("https://shop.test/orders/7/archive", False),
        ("https://shop.test/logout", False),
        ("https://shop.test/?action=delete", False),
        ("https://other.test/help", False),
    ],
)
def test_only_read_only_links_are_followed(href, allowed):
    assert allows(Purpose.EXPLORE, "More", role="link", href=href) is allowed


@pytest.mark.parametrize(
    ("reply", "outcome", "may_repeat"),
    [
        ({"status": 200}, Outcome.ACCEPTED, False),
        ({"status": 429}, Outcome.RETRYABLE, True),
        ({"status": 503, "retry_after": 1}, Outcome.RETRYABLE, True),
        ({"status": 503}, Outcome.UNKNOWN, False),
        ({"status": 302, "location": "https://shop.test/login?next=/"}, Outcome.ACCEPTED, False),
        ({"status": 403, "reply": "CSRF token missing"}, Outcome.RETRYABLE, True),
        ({"status": 403}, Outcome.FAILED, False),
        ({"status": 200, "reply": '{"ok": false}'}, Outcome.FAILED, False),
        ({"error": "net::ERR_EMPTY_RESPONSE"}, Outcome.UNKNOWN, False),
        ({"finished": False}, Outcome.PENDING, False),
    ],
)
def test_a_write_is_repeated_only_after_a_plain_refusal(reply, outcome, may_repeat):
    verdict = judge_all([Exchange("POST", "https://shop.test/pay", "write", **{"finished": True, **reply})])
    assert verdict.outcome is outcome and (Gate().check_repeat(Sent(outcome)) is None) is may_repeat


def test_a_part_that_went_through_forbids_the_rest():
    parts = [Exchange("POST", f"https://shop.test/{n}", "write", status=n, finished=True) for n in (200, 429)]
    assert judge_all(parts).outcome is Outcome.UNKNOWN
