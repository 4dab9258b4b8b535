"""The moment before an action: the page notes what it shows, and the ledger gets its entry."""

from __future__ import annotations

import itertools
import time
from typing import Any

from unstuck.agent import permits
from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.pointer import Aim
from unstuck.agent.progress import Dispatch, Form, Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.writes import names_record, sends_credentials
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.safety.permits import Permit
from unstuck.core.trace import Symptom

_ids = itertools.count(1)


async def begin(
    world: World, progress: Progress, *, submits: bool = False, guarded: bool = False, aim: Aim | None = None
) -> Trouble | None:
    """With `guarded`, the page swallows a click that lands on any other element."""
    step, session, aim = progress.step, world.session, aim or {}
    was_visible = bool(step.expect and step.expect.visible and await world.is_visible(step.expect.visible))
    if ahead := aim.pop("started", None):
        number, started = ahead["id"], [(session.id_of(session.page.main_frame), ahead)]
    else:
        options = start_options(world, progress, submits=submits, guarded=guarded)
        number, started = options["id"], await _start_watching(world, options)
    if not (frames := [each for _, each in started]):
        return Trouble(Symptom.BUSY, f"{progress.element} was redrawn")
    form = tuple(tuple(field) for each in frames for field in each["form"] if submits)
    if progress.earlier and (missing := _dropped(progress.earlier[0].form, form)):
        await world.look(after_action=True)
        seen = f"the form no longer holds what it first sent in: {', '.join(missing)}"
        return Trouble(Symptom.VALUE_LOST, seen, definite=True)
    drawings = [(frame, each.get("drawing")) for frame, each in started]
    picture = await world.step_pictures.keep(progress, drawings) if world.step_pictures else None
    permit = permits.for_step(world, progress, form, picture)
    if progress.traits.may_write or not step.resend:
        _arm(world, progress, permit)
    await Actuator(session, permit).claim()
    session.accept_dialogs, session.dialog_answer = step.dialog == "accept", step.answer
    session.dialogs.clear()
    session.downloads.clear()
    progress.note_dispatch(
        Dispatch(
            progress.view,
            session.network.mark(),
            permit,
            progress.element,
            time.monotonic(),
            number,
            tabs=session.tabs_opened,
            handlers=aim.get("handlers", 0),
            native=aim.get("native", True),
            was_visible=was_visible,
            form=form,
            fields=frozenset(key for each in frames for key in each["fields"]),
            lines=frames[0]["lines"] and tuple(line for each in frames for line in each["lines"] or ()),
            was="".join(each.get("was") or "" for each in frames),
        )
    )
    return None


def start_options(world: World, progress: Progress, *, submits: bool, guarded: bool = False) -> dict[str, Any]:
    """Those of `start` in calls.js."""
    element, expect, sets_value = progress.element, progress.step.expect, progress.traits.sets_value
    return {
        "id": next(_ids),
        "lines": submits,
        "text": expect and expect.text,
        "submits": submits,
        "ref": element.ref if element and (guarded or sets_value) else None,
        "guarded": guarded,
        "accepts": progress.step.dialog == "accept" and not (progress.step.call or progress.step.tolerate),
        "key": progress.goal.path if sets_value else None,
        "drawing": world.step_pictures and not progress.traits.navigates and world.step_pictures.request(progress),
    }


async def _start_watching(world: World, options: dict[str, Any]) -> list[tuple[int, Any]]:
    """Each frame's reply. There are none when the element has left the page."""
    started = await world.session.call_all("start", **options)
    return started if not options["ref"] or any(each["ready"] for _, each in started) else []


def _dropped(first: Form, now: Form) -> list[str]:
    values = {(name, value) for name, value, _ in now}
    return [name for name, value, changed in first if changed and (name, value) not in values]


def _arm(world: World, progress: Progress, permit: Permit) -> None:
    goal, step, element = progress.goal, progress.step, progress.element
    signs_in = sends_credentials(world, progress)
    repeatable = step.resend and (step.repeatable or bool(goal.replays) or signs_in)
    follows_link = bool(element and element.href and not acts(element.name))
    may_only_show = _may_only_show(progress)
    only_shows = may_only_show and permits.remembered(world, progress, progress.view.url) == []
    world.ledger.arm(
        goal.path,
        str(step),
        goal.number,
        # After a crash, it is in doubt only if the firewall saw a write.
        harmless=repeatable or (step.resend and (progress.traits.sets_value or follows_link or only_shows)),
        repeatable=repeatable,
        may_only_show=may_only_show,
        confirm_before=progress.confirm_before[0] if progress.confirm_before else None,
        **({"counted_at": time.time()} if progress.confirm_before else {}),
        **permit.step.details,
    )


def _may_only_show(progress: Progress) -> bool:
    """Whether it is enough that the step has been seen to send nothing. The firewall would enter a new write.

    It sees no script's requests, and no write by GET. So a control that names an action must lead to a field.
    """
    step, name, href = progress.step, progress.name, progress.element.href if progress.element else ""
    if step.call or step.confirm or not step.resend:
        return False
    opens_form = any(each.verb in ("fill", "type", "select") for each in progress.goal.upcoming[:1])
    is_risky = lexicon.says(name, "destructive", "paying") or names_record(href)
    return not acts(name) or (opens_form and not is_risky)
