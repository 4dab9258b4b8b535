"""Builds Playwright's own exception types, with the diagnosis in the message and as `incident`."""

from __future__ import annotations

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PlaywrightTimeout

from unstuck.core.incident import Incident
from unstuck.core.trace import Symptom
from unstuck.scripts.calls import Action, Call, Wait
from unstuck.terminal import printable

# For these, Playwright would have raised a timeout.
_WAITED_FOR = (Symptom.MISSING, Symptom.HIDDEN, Symptom.DISABLED, Symptom.COVERED, Symptom.BUSY, Symptom.VALUE_REFUSED)


def diagnosed(error: Exception, incident: Incident | None) -> Exception:
    if not incident or type(error) not in (Error, PlaywrightTimeout, AssertionError):
        return error
    explained = type(error)(f"{error}\nunstuck: {printable(incident.explanation)}")
    vars(explained).update(incident=incident)
    return explained


def stopped(call: Call, reason: str, incident: Incident | None, status: str) -> Exception:
    message, error = f"{call.title if call.owner else 'unstuck'}: {printable(reason)}", Exception()
    if isinstance(call, Action) and call.error:
        error = call.error
    elif isinstance(call, Wait) and call.is_assertion:
        error = AssertionError(message)
    elif incident and (incident.symptom in _WAITED_FOR or incident.place == str(call.place)) and call.finder:
        limit = f"Timeout {call.timeout * 1000:.0f}ms exceeded" if call.timeout else "Timeout"
        error = PlaywrightTimeout(f"{call.title}: {limit}: {printable(reason)}")
    else:
        error = Error(message)
    error = diagnosed(error, incident)
    vars(error).update(status=status)
    return error
