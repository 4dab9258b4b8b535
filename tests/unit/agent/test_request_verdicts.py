"""The verdict on a request. Only a plain refusal is retryable, and what is unknown is never accepted."""

import json
from itertools import pairwise
from types import SimpleNamespace

import pytest

from unstuck.agent.goal import Goal
from unstuck.agent.history import History
from unstuck.agent.progress import Dispatch
from unstuck.agent.verbs import start
from unstuck.agent.verify.writes import judge_writes
from unstuck.agent.view import View
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.safety.replies import Exchange, Outcome, judge, judge_all
from unstuck.core.task import Step, Target

SITE = "https://shop.test"


def write(status=0, path="/pay", **more):
    return Exchange("POST", SITE + path, **{"kind": "write", "status": status, "finished": True, **more})


def hop(path, status=200, **more):
    return Exchange("GET", SITE + path, **{"status": status, "finished": True, "is_hop": True, **more})


def sending(status, **fields):
    return write(status, request=Outgoing("POST", f"{SITE}/pay", json.dumps(fields).encode()))


ONE = {
    "200": (write(200, reply='{"id": 7, "errors": []}'), Outcome.ACCEPTED),
    "204": (write(204), Outcome.ACCEPTED),
    "redirect to the record": (write(303, location=f"{SITE}/orders/7"), Outcome.ACCEPTED),
    "error in the JSON of a 200": (write(200, reply='{"error": "no stock"}'), Outcome.FAILED),
    "error in the text of a 200": (write(200, reply="Error: no stock"), Outcome.FAILED),
    "GraphQL error in a 200": (write(200, reply='{"data": {"pay": {"userErrors": ["no"]}}}'), Outcome.FAILED),
    "422": (write(422), Outcome.FAILED),
    "401": (write(401), Outcome.RETRYABLE),
    "429": (write(429), Outcome.RETRYABLE),
    "an address is no login page": (write(302, location=f"{SITE}/login?next=/pay"), Outcome.ACCEPTED),
    "connection refused": (write(error="net::ERR_CONNECTION_REFUSED"), Outcome.RETRYABLE),
    "408": (write(408), Outcome.UNKNOWN),
    "a proxy gave up": (write(499), Outcome.UNKNOWN),
    "200 whose body was cut off": (write(200, error="net::ERR_INCOMPLETE_CHUNKED_ENCODING"), Outcome.UNKNOWN),
    "200 whose page then left": (write(200, error="net::ERR_ABORTED"), Outcome.ACCEPTED),
    "redirect still under way": (write(303, hop=hop("/orders/7", 0, finished=False)), Outcome.PENDING),
    "redirect that CORS blocked": (write(302, hop=hop("/sso", 0, error="net::ERR_FAILED")), Outcome.UNKNOWN),
    "redirect to a page that fails": (write(303, hop=hop("/orders/7", 503)), Outcome.ACCEPTED),
    "500": (write(500), Outcome.UNKNOWN),
    "500 that says to try again": (write(500, reply="Session expired, try again"), Outcome.UNKNOWN),
    "504": (write(504), Outcome.UNKNOWN),
    "connection reset": (write(error="net::ERR_CONNECTION_RESET"), Outcome.UNKNOWN),
    "no reply yet": (write(finished=False), Outcome.PENDING),
    "200 whose body is still to come": (write(200, finished=False), Outcome.PENDING),
}


@pytest.mark.parametrize(("request_", "outcome"), ONE.values(), ids=ONE)
def test_one_request(request_, outcome):
    assert judge(request_).outcome is outcome


SEVERAL = {
    "nothing sent": ([], Outcome.NONE),
    "a failed beacon beside the write": ([write(500, "/log", kind="beacon"), write(200)], Outcome.ACCEPTED),
    "one accepted, one rejected": ([write(200, "/order"), write(422)], Outcome.UNKNOWN),
    "one throttled, another accepted": ([write(429), write(200, "/order")], Outcome.UNKNOWN),
    "one accepted, one pending": ([write(200, "/order"), write(finished=False)], Outcome.PENDING),
    "one throttled, one lost": ([write(429, "/order"), write(error="net::ERR_FAILED")], Outcome.UNKNOWN),
    "the page resends after a 401": ([write(401), write(200)], Outcome.ACCEPTED),
    "the page resends and is refused again": ([write(429), write(429)], Outcome.RETRYABLE),
    "the page resends with a new token": (
        [sending(419, n=1, _token="a"), sending(200, n=1, _token="b")],
        Outcome.ACCEPTED,
    ),
    "the page resends with the whole query": ([sending(429, n=1), sending(200, n=1, query="…")], Outcome.ACCEPTED),
    "another record goes to the same address": ([sending(429, n=1), sending(200, n=2)], Outcome.UNKNOWN),
    "the page resends after a 500": ([write(500), write(200)], Outcome.UNKNOWN),
}


@pytest.mark.parametrize(("requests", "outcome"), SEVERAL.values(), ids=SEVERAL)
def test_all_the_requests_of_an_action(requests, outcome):
    assert judge_all(requests).outcome is outcome


def redirected(*paths, document=True):
    """A write that is redirected through each path in turn."""
    hops = [hop(path, document=document) for path in paths]
    chain = [write(document=document), *hops]
    for earlier, later in pairwise(chain):
        earlier.status, earlier.location, earlier.hop = 302, later.url, later
    return chain[0]


def at(path, **shows):
    return View(doc="next", url=SITE + path, **shows)


def login_at(path, **shows):
    return at(path, passwords=1, password_buttons=("Sign in",), **shows)


def verdict_on(request, view, *, button="Pay", has_confirm=False, signed_in=True):
    history = History()
    history.login = SimpleNamespace(url=f"{SITE}/login", start=f"{SITE}/login") if signed_in else None
    network = SimpleNamespace(failed_on_load=lambda write: False, since=lambda mark: request.chain)
    world = SimpleNamespace(history=history, session=SimpleNamespace(network=network))
    progress = start(Goal(Step("click", Target(text=button)), "1"))
    progress.note_dispatch(Dispatch(View(doc="form"), 0, Permit(Scope.ANYTHING), after=view))
    if has_confirm:
        progress.note_confirm_before(0, "")
    assert judge_writes(world, progress) == progress.made.verdict
    return progress.made.verdict.outcome


FORM = View(doc="form", url=f"{SITE}/new")
LANDINGS = {
    "the login page": (redirected("/login"), login_at("/login"), Outcome.RETRYABLE),
    "a login form at another address": (redirected("/"), login_at("/"), Outcome.RETRYABLE),
    "a login form in place": (write(200, document=True), login_at("/pay"), Outcome.RETRYABLE),
    "a login form with a 404": (write(404, document=True), login_at("/pay"), Outcome.RETRYABLE),
    "a login form after a 500": (write(500, document=True), login_at("/pay"), Outcome.UNKNOWN),
    "an address that only sounds like a login": (redirected("/settings/sso"), at("/settings/sso"), Outcome.ACCEPTED),
    "a page at the login's own path": (redirected("/login?page=7"), at("/login?page=7"), Outcome.ACCEPTED),
    "a receipt, by way of the login": (redirected("/login", "/receipt"), at("/receipt"), Outcome.ACCEPTED),
    "the login, by way of a receipt": (redirected("/receipt", "/login"), login_at("/login"), Outcome.UNKNOWN),
    "the login, by a guard that names the write": (
        redirected("/gate?next=%2Fpay", "/login"),
        login_at("/login"),
        Outcome.RETRYABLE,
    ),
    "a login page that reports success": (redirected("/login"), login_at("/login", text_fresh=1), Outcome.UNKNOWN),
    "the login, after a reply of its own": (write(200, reply='{"id": 7}'), login_at("/login"), Outcome.ACCEPTED),
    "the login, after a reply that was not read": (write(200), login_at("/login"), Outcome.UNKNOWN),
    "a login page that only the script saw": (write(200, is_login_page=True, answered=-9), FORM, Outcome.RETRYABLE),
    "a password form that only the script saw": (write(200, is_password_form=True, answered=-9), FORM, Outcome.UNKNOWN),
    "a password form that the page shows": (
        write(200, document=True, answered=-9),
        at("/pay", passwords=1),
        Outcome.UNKNOWN,
    ),
    "a long page with a password field": (
        write(200, document=True, answered=-9),
        at("/pay", passwords=1, size=5000),
        Outcome.ACCEPTED,
    ),
    "a header that the page ignored": (write(200, location=f"{SITE}/login", answered=-9), FORM, Outcome.UNKNOWN),
}


@pytest.mark.parametrize(("request_", "view", "outcome"), LANDINGS.values(), ids=LANDINGS)
def test_a_write_is_judged_by_the_page_it_led_to(request_, view, outcome):
    assert verdict_on(request_, view) is outcome


def test_signing_out_leads_to_the_login_page_by_design():
    assert verdict_on(redirected("/login"), login_at("/login"), button="Sign out") is Outcome.ACCEPTED


@pytest.mark.parametrize("unsure", [{"has_confirm": True}, {"signed_in": False}], ids=str)
def test_a_login_page_is_not_always_taken_for_a_refusal(unsure):
    assert verdict_on(redirected("/login"), login_at("/login"), **unsure) is Outcome.UNKNOWN
