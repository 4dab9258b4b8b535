"""Diagnoses another agent's failure from its error message and page text, since there is no browser to probe."""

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
_MAX_CHARS = 400


def diagnose(step: Observed, effect: Effect) -> Diagnosis:
    error, page = step.error[:_MAX_CHARS].lower(), step.observation[:_MAX_CHARS]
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
    # Only the start of the page is read, so finding nothing is not evidence of absence.
    for probe, evidence in found.items():
        inquiry.note(Finding(probe, True, evidence))
    return inquiry.conclude()
