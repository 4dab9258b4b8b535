"""The verdict on a request. Only a plain refusal is retryable, and what is unknown is never accepted."""

from types import SimpleNamespace

import pytest

from unstuck.agent.goal import Goal
from unstuck.agent.history import History
from unstuck.agent.progress import Dispatch
from unstuck.agent.verbs import start
from unstuck.agent.verify.writes import judge_writes
from unstuck.agent.view import View
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.safety.replies import Exchange, Outcome, judge, judge_all
from unstuck.core.task import Step, Target

SITE = "https://shop.test"


def write(status=0, path="/pay", **more):
    return Exchange("POST", SITE + path, **{"kind": "write", "status": status, "finished": True, **more})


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
    "redirect to the login page": (write(302, location=f"{SITE}/login?next=/pay"), Outcome.RETRYABLE),
    "connection refused": (write(error="net::ERR_CONNECTION_REFUSED"), Outcome.RETRYABLE),
    "408": (write(408), Outcome.UNKNOWN),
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
    "the page resends after a 500": ([write(500), write(200)], Outcome.UNKNOWN),
}


@pytest.mark.parametrize(("requests", "outcome"), SEVERAL.values(), ids=SEVERAL)
def test_all_the_requests_of_an_action(requests, outcome):
    assert judge_all(requests).outcome is outcome


LOGIN_FORM = {"passwords": 1, "password_buttons": ("Sign in",)}
REDIRECTS = {
    "to the login page": ("Pay", "/login", LOGIN_FORM, Outcome.RETRYABLE),
    "to a login form at another address": ("Pay", "/", LOGIN_FORM, Outcome.RETRYABLE),
    "to an address that only sounds like a login": ("Save", "/settings/sso", {}, Outcome.ACCEPTED),
    "to the login page after signing out": ("Sign out", "/login", LOGIN_FORM, Outcome.ACCEPTED),
}


@pytest.mark.parametrize(("button", "path", "shows", "outcome"), REDIRECTS.values(), ids=REDIRECTS)
def test_a_redirected_write_is_judged_by_the_page_it_led_to(button, path, shows, outcome):
    history = History()
    history.login = SimpleNamespace(url=f"{SITE}/login", start=f"{SITE}/login")
    network = SimpleNamespace(since=lambda mark: [write(302, location=SITE + path)])
    world = SimpleNamespace(history=history, session=SimpleNamespace(network=network))
    progress = start(Goal(Step("click", Target(text=button)), "1"))
    progress.note_dispatch(Dispatch(View(), 0, Permit(Scope.ANYTHING), after=View(url=SITE + path, **shows)))
    assert judge_writes(world, progress).outcome is outcome
    assert progress.made.verdict.outcome is outcome
