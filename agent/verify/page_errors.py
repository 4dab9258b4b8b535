"""Finds the page saying no: an error message, an alert that refuses, a dialog that no step answers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.view import Message
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.trace import Symptom


@dataclass(frozen=True, slots=True)
class Complaint:
    # The page's own words, and our sentence around them.
    quote: str
    sentence: str
    # It came from the browser's form validation.
    by_validation: bool = False

    @classmethod
    def in_page(cls, quote: str) -> Complaint:
        return cls(quote, f'the page says "{quote}"')

    def as_trouble(self, *, definite: bool = False) -> Trouble:
        return Trouble(Symptom.OBJECTION, self.sentence, definite=definite, quote=self.quote)

    def __str__(self) -> str:
        return self.sentence


def in_page(world: World, progress: Progress) -> Complaint | None:
    dispatch, unsubmitted = progress.made, world.history.unsubmitted
    is_link = bool(dispatch.element and dispatch.element.href)
    submitted = dispatch.wrote or bool(unsubmitted and not is_link)
    if not (progress.traits.triggers or dispatch.wrote) or not (submitted or acts(progress.name)):
        return None
    if _failed_validation(progress):
        invalid = progress.view.invalid[0]
        return Complaint(invalid, f"the form is not valid: {invalid}", by_validation=True)
    typed = [action.step.value for action in unsubmitted if action.step.value]
    words = _error_message(progress, typed, submitted=submitted) or (submitted and _error_line(progress, typed))
    return Complaint.in_page(words) if words else None


def _failed_validation(progress: Progress) -> bool:
    dispatch = progress.made
    may_submit = not dispatch.element or bool(dispatch.element.submits) or not dispatch.changed
    return bool(progress.view.invalid) and not dispatch.wrote and progress.on_same_page and may_submit


def _refuses(text: str, typed: list[str]) -> bool:
    """A record named "Login failed" is no error message, so what the task typed is taken out first."""
    for value in typed:
        text = text.replace(value, " ") if len(value) > 3 else text
    return lexicon.says(text, "refusal")


def _reports_success(progress: Progress) -> bool:
    return any(message.tone == "good" for message in progress.view.messages)


def _error_message(progress: Progress, typed: list[str], *, submitted: bool) -> str:
    """A new message that is styled or worded as an error."""
    if _reports_success(progress):
        return ""
    style_counts = submitted and _stayed_after_submit(progress)
    for message in progress.view.messages:
        is_error = (style_counts and message.tone == "bad") or _refuses(message.text, typed)
        if is_error and not _is_old(progress, message):
            return message.text
    return ""


def _stayed_after_submit(progress: Progress) -> bool:
    dispatch, view = progress.made, progress.view
    moved_on = urlsplit(view.url).path != urlsplit(dispatch.before.url).path and not view.posted
    submits = dispatch.wrote or acts(progress.name) or bool(dispatch.element and dispatch.element.submits)
    return submits and not moved_on


def _is_old(progress: Progress, message: Message) -> bool:
    """A banner that every page shows."""
    is_form_error = progress.view.posted and message.tone == "bad"
    return not progress.on_same_page and message.text in progress.made.before.notices and not is_form_error


def _error_line(progress: Progress, typed: list[str]) -> str:
    """Unstyled text counts only where little else is new."""
    view = progress.view
    little_is_new = len(view.added) <= 2 if progress.on_same_page else view.posted and len(view.added) <= 3
    if _reports_success(progress) or not little_is_new:
        return ""
    errors = (line for line in view.added if len(line) < 160 and _refuses(line, typed))
    return next((line for line in errors if not lexicon.says(line, "asks_to_confirm")), "")


def in_dialogs(world: World, progress: Progress) -> Complaint | None:
    for dialog in world.session.dialogs:
        text = dialog.text
        if dialog.kind != "alert" and not progress.step.dialog:
            fix = "the step has no `dialog: accept` or `dialog: dismiss`"
            return Complaint(text, f'the page asked "{text}", and {fix}')
        if dialog.kind == "alert" and not _is_expected(progress, text) and _alert_refuses(progress, text):
            return Complaint(text, f'an alert says "{text}"')
    return None


def _is_expected(progress: Progress, alert: str) -> bool:
    expect = progress.step.expect
    if alert and alert in f"{progress.next_asserts} {(expect and expect.alert) or ''}":
        return True
    text = expect.text if expect else None
    return bool(text and text.casefold() in alert.casefold() and not negated(text, alert))


def _alert_refuses(progress: Progress, alert: str) -> bool:
    dispatch, step = progress.made, progress.step
    is_only_effect = not (dispatch.wrote or dispatch.changed or step.dialog or step.expect)
    return lexicon.says(alert, "refusal") or (is_only_effect and not lexicon.says(alert, "success"))


def negated(wanted: str, line: str) -> bool:
    """Whether the line holds the wanted words only to deny them: "Unsaved", "could not be saved"."""
    lead, found, _ = line.casefold().partition(" ".join(wanted.casefold().split()))
    if not found:
        return False
    last_words = lexicon.plain(re.split(r"[.!;:]\s", lead)[-1]).split()[-3:]
    has_prefix = bool(re.search(r"\b(un|in|dis|de)$", lead))
    return has_prefix or last_words[-1:] == ["no"] or lexicon.says(" ".join(last_words), "negation")
