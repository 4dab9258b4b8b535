"""Finds a native dialog saying no: an alert that refuses, or a question that no step answers."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.verify.messages import negated, tolerates
from unstuck.agent.verify.page_errors import Complaint
from unstuck.agent.world import World
from unstuck.core.language import lexicon


def in_dialogs(world: World, progress: Progress) -> Complaint | None:
    if progress.view.declined:
        clicked, named = progress.view.declined
        return Complaint(
            named, f'the click was on "{clicked}", and the page asked about "{named}", so the answer was no'
        )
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
    if tolerates(progress, alert):
        return True
    if alert and alert in f"{progress.next_asserts} {(expect and expect.alert) or ''}":
        return True
    text = expect.text if expect else None
    return bool(text and text.casefold() in alert.casefold() and not negated(text, alert))


def _alert_refuses(progress: Progress, alert: str) -> bool:
    dispatch, step = progress.made, progress.step
    is_only_effect = not (dispatch.wrote or dispatch.changed or step.dialog or step.expect)
    return lexicon.says(alert, "refusal") or (is_only_effect and not lexicon.says(alert, "success"))
