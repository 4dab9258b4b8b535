"""Makes a goal's action, once everything that must be so beforehand has been checked."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import Error

from unstuck.agent.actions import _tabs
from unstuck.agent.browser import pointer
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.goal import CLICKS, READING, TRIGGERS, TYPING, Dispatch, Goal, Trouble
from unstuck.agent.locate.resolver import Match, resolve
from unstuck.agent.verify import conditions, inspection
from unstuck.agent.verify.readiness import another_subject, astray, unsettled, values_lost
from unstuck.agent.verify.writes import may_be_login
from unstuck.agent.widgets import fields
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.trace import Symptom


async def perform(world: World, goal: Goal) -> Trouble | None:
    """On return without trouble, either `goal.dispatch` is set and awaits verification, or the goal is met."""
    step = goal.step
    found: Match | Trouble | None = None
    if step.verb in _tabs.VERBS:
        return await _tabs.change(world, goal)
    if step.target:
        found = await resolve(world, goal)
    else:
        goal.view = await world.look(goal.condition)
    trouble = None if step.verb == "goto" else astray(world, goal, found=isinstance(found, Match))
    if trouble := trouble or unsettled(world, goal):
        return trouble
    if step.verb in READING:
        return await _read(world, goal, found)
    if isinstance(found, Trouble):
        return values_lost(world, goal, fields_too=False) or found
    if found is None:
        return await _without_target(world, goal)
    goal.element = found.element
    if step.verb == "scroll":
        await world.session.call(found.element.frame, "scrollPage", ref=found.element.ref, how="into")
        return await _begin(world, goal)
    return await _on_element(world, goal, found)


async def _read(world: World, goal: Goal, found: Match | Trouble | None) -> Trouble | None:
    step, view = goal.step, goal.view
    # Something may still be on its way, until the page rests or the time for a healthy wait is over.
    waited = time.monotonic() - goal.began > min(step.timeout or world.policy.patience, world.policy.patience) * 0.8
    final = view.idle or (waited and not view.busy) or (goal.in_loop and not view.timers and not view.busy)
    if step.verb == "peek":
        if isinstance(found, Trouble) and found.symptom not in (Symptom.MISSING, Symptom.HIDDEN):
            return found
        goal.value = found.element if isinstance(found, Match) and found.element.enabled else None
        return None if goal.value or final else Trouble(Symptom.BUSY, f"{step.target} may yet appear")
    if step.verb != "extract":
        assert goal.condition
        goal.value = await conditions.holds(world, goal.condition, view)
        # A script or a comparison answers for the moment at which it is asked.
        if goal.value or (step.verb == "test" and (final or not goal.condition.is_about_page)):
            return None
        return Trouble(
            Symptom.UNMET if step.verb == "expect" else Symptom.BUSY, f"the page does not show {goal.condition}"
        )
    if step.read:
        goal.value = (await inspection.read(world, step.target, [step.read])).get(step.read)
        return None if goal.value is not None else Trouble(Symptom.UNMET, f"{step.target} has no {step.read}")
    if isinstance(found, Match):
        return values_lost(world, goal, fields_too=False) or await conditions.extract(world, goal, found.element)
    if step.shape != "from" and final and lexicon.says(await world.session.call(None, "wholeText"), "empty_list"):
        goal.value = []
        return None
    return found


async def _on_element(world: World, goal: Goal, found: Match) -> Trouble | None:
    step, session, element = goal.step, world.session, found.element
    verb, known = ("hover" if step.verb == "mouse" else step.verb), None if step.at else found.aim
    spot = await pointer.aim(session, element, verb, known, at=step.at)
    if step.verb == "type" and not step.call:
        # As a `fill` of the whole, it can be read back and made again.
        held = await session.call(element.frame, "reading", ref=element.ref) if element.role != "file" else ""
        step = goal.step = replace(step, verb="fill", value=f"{held or ''}{step.value}")
        goal.keystrokes = True
    if spot["state"] == "gone":
        goal.substitute = None
    if step.verb in ("check", "uncheck") and element.checked == (step.verb == "check") and spot["state"] != "gone":
        return await _begin(world, goal)
    submits = step.verb in CLICKS and (not element.href or "#" in element.href) and element.role != "option"
    # A radio button has cleared its neighbour by the time that its click can be checked.
    submits &= not (element.is_toggle and element.tag == "input")
    submits |= step.verb == "press" and (step.value or "").endswith("Enter")
    if trouble := values_lost(world, goal, fields_too=submits) or pointer.obstacle(spot, element):
        return trouble
    unwired = step.verb in CLICKS and element.role in ("button", "link") and not spot["handlers"] and not spot["native"]
    if unwired and not goal.view.idle and time.monotonic() - goal.began < world.policy.busy_patience:
        return Trouble(Symptom.NO_EFFECT, f"{element} has no handler yet", elements=(element,))
    destination = None
    if step.destination:
        destination = await resolve(
            world, replace(goal, step=replace(step, verb="hover", target=step.destination), key="", substitute=None)
        )
        if isinstance(destination, Trouble):
            return Trouble(Symptom.UNMET, destination.seen)
    if trouble := another_subject(goal, element):
        return trouble
    if step.confirm and not goal.confirm_before:
        return await _read_before(world, goal)
    clicks = step.verb in CLICKS or step.verb in ("check", "uncheck")
    guarded = clicks and element.role != "pixels" and not step.button and not (step.call and step.call.aims_itself)
    if by_script := step.call and step.call.can_make(goal, element, spot):
        step.call.ask_for_handle(world, element)
    if trouble := await _begin(world, goal, guarded=guarded, submits=submits):
        return trouble
    assert goal.dispatch
    goal.dispatch.handlers, goal.dispatch.native = spot.get("handlers", 0), spot.get("native", True)
    if by_script:
        if trouble := await step.call.make(world, element):
            cancel_dispatch(world, goal)
    elif clicks:
        await pointer.press(session, spot, 2 if step.verb == "double_click" else 1, step.button, step.holding)
    elif step.verb in ("hover", "mouse"):
        await pointer.move(session, spot, step.value)
    elif step.verb == "press":
        await session.call(element.frame, "refocus", ref=element.ref)
        with contextlib.suppress(Interrupted):
            await session.bounded(session.page.keyboard.press(step.value or ""))
    elif isinstance(destination, Match):
        if not await pointer.drag(session, spot, destination.element):
            return Trouble(Symptom.NO_EFFECT, f"{destination.element} could not be reached", definite=True)
    elif trouble := await _enter(world, goal, element):
        cancel_dispatch(world, goal)
    return trouble


async def _enter(world: World, goal: Goal, element: Element) -> Trouble | None:
    step, value = goal.step, goal.step.value or ""
    assert goal.dispatch
    # A recorder has one word for entering a value, whatever the field.
    if step.verb == "fill" and not element.is_list and element.role != "file":
        keys = goal.keystrokes or (world.keystrokes and element.type in fields.KEYED)
        return await fields.fill(world.session, element, value, keystrokes=keys)
    if step.verb == "upload" or element.role == "file":
        if not (world.folder / value).is_file():
            cancel_dispatch(world, goal)
            raise TaskError(f"there is no file {value}", "Paths are relative to the task file.", step.place)
        return await fields.upload(world.session, element, world.folder / value)
    chosen = await fields.select(
        world.session, element, value, "value" if step.verb == "fill" else step.by, remove=step.remove
    )
    if isinstance(chosen, Trouble):
        return chosen
    goal.dispatch.label = chosen
    return None


async def _without_target(world: World, goal: Goal) -> Trouble | None:
    step, session, value = goal.step, world.session, goal.step.value or ""
    submits = step.verb == "press" and value.endswith("Enter")
    if step.verb == "press":
        if trouble := values_lost(world, goal, fields_too=submits) or await _focus_stolen(world, goal):
            return trouble
        if step.confirm and not goal.confirm_before:
            return await _read_before(world, goal)
    if step.verb == "script" and not await session.frame_at(step.frame):
        return Trouble(Symptom.MISSING, "its frame is not there")
    if step.verb == "screenshot":
        from unstuck.agent.pixels import save_picture

        await save_picture(world, world.folder / value)
        return None
    if step.verb == "wait":
        await asyncio.sleep(float(value))
        goal.began = time.monotonic()
        if not step.expect:
            return None
    if trouble := await _begin(world, goal, submits=submits):
        return trouble
    match step.verb:
        case _ if step.call:
            return await step.call.make(world, None)  # type: ignore[no-any-return]
        case "script":
            assert goal.dispatch
            try:
                goal.value = await inspection.run(world, value, step.timeout or world.policy.step_timeout)
            except inspection.ScriptFailed as failure:
                goal.dispatch.thrown = str(failure)
        case "goto":
            url = _address(goal.view.url, value)
            if not url.startswith(("http://", "https://", "file://")):
                cancel_dispatch(world, goal)
                raise TaskError(f"{value} is not a web address", "Start it with http:// or https://.", step.place)
            world.gate.admit(url)
            with contextlib.suppress(Error):
                await session.page.goto(url, wait_until="commit", timeout=1000)
        case "back":
            with contextlib.suppress(Error):
                await session.page.go_back(wait_until="commit", timeout=1000)
        case "press":
            with contextlib.suppress(Interrupted):
                await session.bounded(session.page.keyboard.press(value))
        case "scroll":
            await session.call(None, "scrollPage", how=value or "down")
    return None


def _address(here: str, written: str) -> str:
    try:
        urlsplit(written)
        return urljoin(here, written) if here.startswith(("http", "file")) else written
    except ValueError:
        return ""


async def _focus_stolen(world: World, goal: Goal) -> Trouble | None:
    """A key goes to whatever has the focus, which after typing must still be that field."""
    last = world.last
    if not (last and last.element and last.step.verb == "fill") or goal.step.value == "Escape":
        return None
    field = last.element
    now: dict[str, Any] | None = await world.session.call(field.frame, "focusedElement")
    if now and now["ref"] != field.ref and now["in_modal"] and not field.in_modal:
        spot = await pointer.aim(world.session, field, "fill")
        return pointer.obstacle(spot, field)
    if not now or (now["ref"] != field.ref and not Element.from_json(now).is_field):
        await world.session.call(field.frame, "refocus", ref=field.ref)
    return None


async def _read_before(world: World, goal: Goal) -> Trouble:
    assert goal.step.confirm
    world.gate.admit(goal.step.confirm.at)
    # A place that cannot be read now can prove nothing later.
    goal.confirm_before = await conditions.read_confirmation(world, goal.step.confirm) or (-1, "")
    return Trouble(Symptom.BUSY, "reading the place that confirms the write")


async def _begin(world: World, goal: Goal, *, guarded: bool = False, submits: bool = False) -> Trouble | None:
    """Enters the action in the ledger, and has every frame note what it shows beforehand."""
    step, session, element, expect = goal.step, world.session, goal.element, goal.step.expect
    was_visible = bool(expect and expect.visible and await world.is_visible(expect.visible))
    ref = element.ref if element and (guarded or step.verb in TYPING) else None
    options: dict[str, Any] = {"text": expect and expect.text, "submits": submits, "ref": ref, "guarded": guarded}
    started = await session.call_all("start", **options, key=goal.path if step.verb in TYPING else None)
    if element and ref and not any(each["ready"] for _, each in started):
        return Trouble(Symptom.BUSY, f"{element} was redrawn")
    form = [value for _, each in started for value in each["form"]]
    if goal.earlier and (missing := _dropped(goal.earlier[0].form, form)):
        await world.look(after_action=True)
        return Trouble(
            Symptom.VALUE_LOST, f"the form no longer holds what it first sent in: {', '.join(missing)}", definite=True
        )
    if step.verb in TRIGGERS | TYPING:
        follows_link = bool(element and element.href and not acts(element.name))
        harmless = (
            step.verb in TYPING or follows_link or step.repeatable or bool(goal.replays) or may_be_login(world, goal)
        )
        before = goal.confirm_before[0] if goal.confirm_before else None
        world.ledger.open(goal.path, str(step), goal.number, harmless=harmless, confirm_before=before)
    session.accept_dialogs, session.dialog_answer = step.dialog == "accept", step.answer
    session.dialogs.clear()
    session.downloads.clear()
    goal.dispatch = Dispatch(
        goal.view, session.network.mark(), element, tabs=session.tabs_opened, was_visible=was_visible, form=form
    )
    return None


def _dropped(first: list[list[Any]], now: list[list[Any]]) -> list[str]:
    values = {(name, value) for name, value, _ in now}
    return [name for name, value, changed in first if changed and (name, value) not in values]


def cancel_dispatch(world: World, goal: Goal) -> None:
    """The action turned out not to have been made."""
    goal.dispatch = None
    world.ledger.void(goal.path)
