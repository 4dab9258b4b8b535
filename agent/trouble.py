"""Why an attempt at a step fell short."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.core.element import Element
from unstuck.core.trace import Symptom


@dataclass(frozen=True, slots=True)
class Trouble:
    symptom: Symptom
    # For people only. Code reads the other fields.
    seen: str
    # Waiting will not change it.
    definite: bool = False
    # The elements concerned: hidden matches, rivals, or what a selector matches now.
    elements: tuple[Element, ...] = ()
    # What covers the target, as (frame, ref).
    cover: tuple[int, int] | None = None
    # The page's own words about it.
    quote: str = ""
    # One document is giving way to another.
    in_transition: bool = False
    # The site could not be reached, or said that it is overloaded or down.
    outage: bool = False
    # The page is visibly at work on the step, so only the timeout ends the wait.
    working: bool = False
    # The page's objection does not show that the write failed.
    is_unsure: bool = False
    # The page still shows what it did before the action, so the next one would work on the wrong data.
    stale: bool = False
    # The fault is in unstuck, so no remedy applies.
    is_internal_error: bool = False
    # Only a setting of the browser can mend it, so no remedy applies either.
    needs_setting: bool = False


NAVIGATING = Trouble(Symptom.BUSY, "a page is loading", in_transition=True, working=True)
STILL_LOADING = Trouble(Symptom.BUSY, "the page is still loading", in_transition=True, working=True)
REQUEST_PENDING = Trouble(Symptom.BUSY, "a request is under way", working=True)
LOGIN_PAGE = Trouble(Symptom.LOGIN_PAGE, "the page asks for a login", definite=True)


def own_fault(detail: str, *, definite: bool = False) -> Trouble:
    return Trouble(
        Symptom.BUSY, f"unstuck's own script failed in the page, at {detail}", definite, is_internal_error=True
    )


def interrupted(detail: str = "") -> Trouble:
    return Trouble(Symptom.BUSY, "the page was changing" + (f" ({detail})" if detail else ""), in_transition=True)
