"""Finds the page saying no: an error message, a refusing alert, a question left unanswered."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from unstuck.agent.goal import TRIGGERS, Goal
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts


def in_page(world: World, goal: Goal, view: View) -> str:
    dispatch = goal.dispatch
    assert dispatch
    before, element = dispatch.before, dispatch.element
    typed = [move.step.value for move in world.history.unsubmitted if move.step.value]
    submitted = dispatch.wrote or bool(world.history.unsubmitted and not (element and element.href))
    if (goal.step.verb not in TRIGGERS and not dispatch.wrote) or not (submitted or acts(goal.name)):
        return ""
    if (
        view.invalid
        and not dispatch.wrote
        and view.doc == before.doc
        and (not element or element.submits or not dispatch.changed)
    ):
        return f"the form is not valid: {view.invalid[0]}"
    moved_on = urlsplit(view.url).path != urlsplit(before.url).path and not view.posted
    pleased = any(message.tone == "good" for message in view.messages)

    def own_words(text: str) -> str:
        # A record named "Login failed" is no complaint.
        for value in typed:
            text = text.replace(value, " ") if len(value) > 3 else text
        return text

    for message in view.messages:
        refuses = lexicon.says(own_words(message.text), "refusal")
        is_old = (
            view.doc != before.doc and message.text in before.notices and not (view.posted and message.tone == "bad")
        )
        marked = (
            message.tone == "bad"
            and submitted
            and not moved_on
            and not pleased
            and (dispatch.wrote or acts(goal.name) or bool(element and element.submits))
        )
        if not is_old and message.tone != "good" and (marked or (refuses and not pleased)):
            return f'the page says "{message.text}"'
    if submitted and not pleased and (view.posted if view.doc != before.doc else len(view.added) <= 2):
        for line in view.added:
            if (
                len(line) < 160
                and lexicon.says(own_words(line), "refusal")
                and not lexicon.says(line, "asks_to_confirm")
                and (view.doc == before.doc or len(view.added) <= 3)
            ):
                return f'the page says "{line}"'
    return ""


def in_dialogs(world: World, goal: Goal) -> str:
    dispatch, expect = goal.dispatch, goal.step.expect
    assert dispatch
    for dialog in world.session.dialogs:
        if dialog.kind != "alert":
            if not goal.step.dialog:
                return f'the page asked "{dialog.text}", and the step has no `dialog: accept` or `dialog: dismiss`'
        elif dialog.text and dialog.text in f"{goal.next_asserts} {expect and expect.alert}":
            continue
        elif not (
            expect
            and expect.text
            and expect.text.casefold() in dialog.text.casefold()
            and not negated(expect.text, dialog.text)
        ):
            silent = not dispatch.wrote and not dispatch.changed and not goal.step.dialog and not expect
            if lexicon.says(dialog.text, "refusal") or (silent and not lexicon.says(dialog.text, "success")):
                return f'an alert says "{dialog.text}"'
    return ""


def negated(wanted: str, line: str) -> bool:
    """Whether the line holds the wanted words only to deny them: "Unsaved", "could not be saved"."""
    lead, found, _ = line.casefold().partition(" ".join(wanted.casefold().split()))
    if not found:
        return False
    last_words = " ".join(lexicon.plain(re.split(r"[.!;:]\s", lead)[-1]).split()[-3:])
    return (
        bool(re.search(r"\b(un|in|dis|de)$", lead))
        or lexicon.says(last_words, "negation")
        or last_words.endswith(" no")
        or last_words == "no"
    )
