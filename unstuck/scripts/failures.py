"""Adds the diagnosis to Playwright's own exceptions, and builds one where unstuck stops a call that would have run."""

from __future__ import annotations

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PlaywrightTimeout

from unstuck.core.incident import Incident
from unstuck.scripts.calls import Action, Call, Wait
from unstuck.terminal import printable


def diagnosed(error: Exception, incident: Incident | None, status: str = "failed") -> Exception:
    """Its type and its message stay as they are."""
    if incident:
        error.add_note(f"unstuck: {printable(incident.explanation)}")
    vars(error).update(incident=incident, status=status)
    return error


def stopped(call: Call, reason: str, incident: Incident | None, status: str) -> Exception:
    message, error = f"{call.title if call.owner else 'unstuck'}: {printable(reason)}", Exception()
    if isinstance(call, Action) and call.error:
        error = call.error
    elif isinstance(call, Wait) and call.is_assertion:
        error = AssertionError(message)
    elif incident and incident.place == str(call.place) and call.finder:
        error = PlaywrightTimeout(message)
    else:
        error = Error(message)
    return diagnosed(error, incident, status)
