"""Diagnoses another agent's trouble. With no browser to probe, its error and its page's text are the evidence."""

from __future__ import annotations

import re

from unstuck.core.incident import Diagnosis, Finding
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom
from unstuck.metacog.abduction import Inquiry
from unstuck.metacog.sentinel.effects import Effect, Observed

_IN_ERRORS = {
    Symptom.COVERED: r"intercept|obscur|covered|overlay",
    Symptom.DISABLED: r"disabled|not enabled|not editable",
    Symptom.HIDDEN: r"not visible|hidden|not interactable|outside of the viewport",
    Symptom.AMBIGUOUS: r"strict mode|resolved to \d+ elements|ambiguous",
    Symptom.UNRESPONSIVE: r"crash|has been closed|disconnected",
    Symptom.ERROR_PAGE: r"net::err|\b5\d\d\b|\b429\b",
    Symptom.MISSING: r"not found|no such element|not available|does not exist|could not find"
    r"|^(?!.*resolved to).*waiting for",
}
_IN_PAGES = {
    "challenge": "challenge",
    "login_prompt": "signed_out",
    "error_page": "error_page",
    "spinner": "loading",
    "blocker": "cookies",
}
_READ = 400


def diagnose(step: Observed, effect: Effect) -> Diagnosis:
    error, page = step.error[:_READ].lower(), step.observation[:_READ]
    found = {probe: lexicon.quote(page, kind) for probe, kind in _IN_PAGES.items()}
    found = {probe: f'the page says "{words}"' for probe, words in found.items() if words}
    symptom = next((each for each, words in _IN_ERRORS.items() if re.search(words, error, re.DOTALL)), None)
    if symptom in (Symptom.COVERED, Symptom.ERROR_PAGE):
        found["blocker" if symptom is Symptom.COVERED else "error_page"] = step.error[:160]
    if not symptom:
        shown = {
            "login_prompt": Symptom.LOGIN_PAGE,
            "error_page": Symptom.ERROR_PAGE,
            "challenge": Symptom.COVERED,
            "spinner": Symptom.BUSY,
        }
        symptom = next(
            (shown[probe] for probe in shown if probe in found), Symptom.NO_EFFECT if effect.still else Symptom.LOOP
        )
    inquiry = Inquiry(symptom, {})
    # What the start of a page does not show may be there all the same, so only findings count.
    for probe, evidence in found.items():
        inquiry.note(Finding(probe, True, evidence))
    return inquiry.conclude()
