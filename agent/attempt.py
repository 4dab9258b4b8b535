"""One attempt at a step: resolve, act, settle, verify."""

from __future__ import annotations

import time
from dataclasses import replace

from unstuck.agent.browser.session import Interrupted, PageScriptError, Unresponsive
from unstuck.agent.progress import Progress
from unstuck.agent.settle import settle
from unstuck.agent.trouble import NAVIGATING, Trouble, interrupted, own_fault
from unstuck.agent.verbs import ACTIONS
from unstuck.agent.verify.failures import failure
from unstuck.agent.verify.inspection import ScriptFailed
from unstuck.agent.verify.read_back import not_kept
from unstuck.agent.verify.remembered import unlike_before
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language.words import tokens
from unstuck.core.trace import Event, Symptom

_POLL = 0.05


async def attempt(world: World, progress: Progress, seconds: float) -> Event:
    """Tries until the step is done, plainly fails, or `seconds` are over. Leaves the outcome in `progress.trouble`."""
    began, before, caller = time.monotonic(), progress.view, progress.caller
    world.frame = progress.step.frame
    world.session.allow(progress.step.timeout)
    while True:
        trouble = await _try_once(world, progress)
        trouble = await caller.review(progress, trouble) if caller else trouble
        progress.note_trouble(trouble)
        if not before.doc:
            before = progress.dispatch.before if progress.dispatch else progress.view
        left = began + seconds - time.monotonic()
        if trouble is None or trouble.definite or left <= 0 or (caller and caller.is_kept_waiting()):
            break
        await world.session.pause(min(left, _POLL))
    busy = world.session.network.busy
    progress.note_view(replace(progress.view, busy=busy, idle=progress.view.idle and not busy))
    return _event(progress, before, time.monotonic() - began)


async def _try_once(world: World, progress: Progress) -> Trouble | None:
    try:
        return await _resolve_act_settle_verify(world, progress)
    except PageScriptError as error:
        return own_fault(str(error))
    except Interrupted as interruption:
        return interrupted(str(interruption))
    except ScriptFailed as error:
        # A condition may come true later, as when it reads an element that is yet to appear.
        return Trouble(Symptom.UNMET, str(error))
    except Unresponsive as reason:
        return Trouble(Symptom.UNRESPONSIVE, str(reason), definite=True)


async def _resolve_act_settle_verify(world: World, progress: Progress) -> Trouble | None:
    action = ACTIONS[progress.step.verb](world, progress)
    if not progress.dispatch:
        if world.session.network.navigating and not progress.traits.navigates:
            return NAVIGATING
        trouble = await action.resolve() or await action.perform()
        # A step that only reads dispatches nothing, and is done here.
        if trouble or not progress.dispatch:
            return trouble
    if (trouble := await settle(world, progress)) or progress.made.confirmed:
        return trouble
    trouble = failure(world, progress) or await action.verify()
    return trouble or await not_kept(world, progress) or unlike_before(world, progress)


def _event(progress: Progress, before: View, seconds: float) -> Event:
    step, trouble = progress.step, progress.trouble
    return Event(
        progress.goal.number,
        step.verb,
        str(step.target or step.condition or step.expect or step.value or ""),
        before.state,
        progress.view.state,
        seconds,
        trouble.symptom if trouble else None,
        trouble.seen if trouble else "",
        definite=bool(trouble and trouble.definite),
        wrote=progress.wrote,
        proximity=_proximity(progress) if trouble else 1.0,
        working=bool(trouble and (trouble.working or progress.view.busy or progress.view.computing)),
    )


def _proximity(progress: Progress) -> float:
    """The share of the wanted words that the page shows."""
    expect, view = progress.step.expect, progress.view
    wanted = set(tokens(expect.text or "" if progress.dispatch and expect else progress.name))
    shown = set(tokens(" ".join([view.words, *view.added])))
    return len(wanted & shown) / len(wanted) if wanted else 0.0
