"""The moment before an action: the page notes what it shows, and the ledger gets its entry."""

from __future__ import annotations

import time
from typing import Any

from unstuck.agent.browser.pointer import Aim
from unstuck.agent.progress import Dispatch, Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.writes import may_be_login
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts
from unstuck.core.trace import Symptom

Form = tuple[tuple[Any, ...], ...]


async def begin(
    world: World, progress: Progress, *, submits: bool = False, guarded: bool = False, aim: Aim | None = None
) -> Trouble | None:
    """With `guarded`, the page swallows a click that lands on any other element."""
    step, session, aim = progress.step, world.session, aim or {}
    was_visible = bool(step.expect and step.expect.visible and await world.is_visible(step.expect.visible))
    form = await _start_watching(world, progress, submits=submits, guarded=guarded)
    if form is None:
        return Trouble(Symptom.BUSY, f"{progress.element} was redrawn")
    if progress.earlier and (missing := _dropped(progress.earlier[0].form, form)):
        await world.look(after_action=True)
        seen = f"the form no longer holds what it first sent in: {', '.join(missing)}"
        return Trouble(Symptom.VALUE_LOST, seen, definite=True)
    if progress.traits.may_write:
        _open_ledger_entry(world, progress)
    session.accept_dialogs, session.dialog_answer = step.dialog == "accept", step.answer
    session.dialogs.clear()
    session.downloads.clear()
    progress.note_dispatch(
        Dispatch(
            progress.view,
            session.network.mark(),
            progress.element,
            time.monotonic(),
            tabs=session.tabs_opened,
            handlers=aim.get("handlers", 0),
            native=aim.get("native", True),
            was_visible=was_visible,
            form=form,
        )
    )
    return None


async def _start_watching(world: World, progress: Progress, *, submits: bool, guarded: bool) -> Form | None:
    """The fields of the form that is about to be submitted. None when the element has left the page."""
    element, expect, sets_value = progress.element, progress.step.expect, progress.traits.sets_value
    ref = element.ref if element and (guarded or sets_value) else None
    started = await world.session.call_all(
        "start",
        text=expect and expect.text,
        submits=submits,
        ref=ref,
        guarded=guarded,
        key=progress.goal.path if sets_value else None,
    )
    if ref and not any(each["ready"] for _, each in started):
        return None
    return tuple(tuple(field) for _, each in started for field in each["form"])


def _dropped(first: Form, now: Form) -> list[str]:
    values = {(name, value) for name, value, _ in now}
    return [name for name, value, changed in first if changed and (name, value) not in values]


def _open_ledger_entry(world: World, progress: Progress) -> None:
    goal, element = progress.goal, progress.element
    follows_link = bool(element and element.href and not acts(element.name))
    is_repeatable = progress.traits.sets_value or progress.step.repeatable or bool(goal.replays)
    harmless = is_repeatable or follows_link or may_be_login(world, progress)
    before = progress.confirm_before[0] if progress.confirm_before else None
    world.ledger.open(goal.path, str(progress.step), goal.number, harmless=harmless, confirm_before=before)
