"""Lets Playwright make a script's action as it was written, and says when that is stuck.

A call that Playwright has been given cannot be taken back, and could land in the middle of recovery. So it is given
only once its target is there to be used. Until then the page is only looked at.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PlaywrightTimeout

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.session import Interrupted, PageScriptError, Unresponsive
from unstuck.agent.locate.drift import drifted
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import NAVIGATING, Trouble
from unstuck.agent.verbs import ACTIONS
from unstuck.agent.verify.readiness import another_record, done_already, wrong_page
from unstuck.agent.verify.searches import acts_on_another
from unstuck.agent.verify.wholeness import record_not_loaded
from unstuck.agent.verify.writes import judge_writes
from unstuck.agent.view import View
from unstuck.agent.world import World, elements
from unstuck.core.incident import Stop
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Outcome
from unstuck.core.trace import Symptom
from unstuck.core.values import is_reformatted
from unstuck.scripts import playwright_errors
from unstuck.scripts.calls import SHORTEST_TRY, Action
from unstuck.scripts.finder import Unguardable
from unstuck.scripts.sighting import sight

_POLL = 0.1
# Seconds without a change or a request, before a still page counts as stuck, and before an error or a login page does.
_STILL, _STILL_WRONG = 0.15, 1.0
_BLANK = "about:blank"
WRONG_PAGE = (Symptom.ERROR_PAGE, Symptom.LOGIN_PAGE)
_STUCK_AT_ONCE = (Symptom.DRIFTED, Symptom.ASTRAY, Symptom.VALUE_LOST, Symptom.VALUE_REFUSED)
# The seconds that count for a call with no timeout.
_LONGEST = 3600.0
_NOT_READY = {
    "missing": Symptom.MISSING,
    "hidden": Symptom.HIDDEN,
    "disabled": Symptom.DISABLED,
    "covered": Symptom.COVERED,
}


def cannot_change(world: World, view: View, seconds: float) -> bool:
    """Whether nothing that the page has begun could change it within that time."""
    session = world.session
    has_company = len(session.context.pages) > 1
    return view.idle and view.due_in > min(seconds, _LONGEST) and not (session.network.has_open_request or has_company)


class FirstTry:
    def __init__(self, world: World, progress: Progress, action: Action, is_known: Callable[[Symptom], bool]) -> None:
        self._world, self._progress, self._action, self._is_known = world, progress, action, is_known
        self._state, self._changed_at = "", time.monotonic()

    async def make(self) -> bool:
        """False when the action is stuck, and has not been made. Raises Playwright's own errors, and Unguardable."""
        action = self._action
        while trouble := await self._try():
            self._progress.note_trouble(trouble)
            if trouble.symptom in _STUCK_AT_ONCE or action.error:
                return False
            if action.is_left_alone and action.time_left <= SHORTEST_TRY:
                raise Unguardable
            if not action.is_left_alone and self._is_stuck(trouble):
                return False
            await self._world.session.pause(_POLL)
        return True

    def _is_stuck(self, trouble: Trouble) -> bool:
        view, left = self._progress.view, self._action.time_left
        state = "" if view.busy else f"{view.doc} {view.digest} {trouble.symptom}"
        if view.busy or state != self._state:
            self._state, self._changed_at = state, time.monotonic()
        quiet = time.monotonic() - self._changed_at
        if left <= 0 or trouble.in_transition:
            return left <= 0
        if trouble.symptom in WRONG_PAGE and quiet > _STILL_WRONG:
            return True
        return quiet > _STILL and (cannot_change(self._world, view, left) or self._is_known(trouble.symptom))

    async def _try(self) -> Trouble | None:
        world, progress, action = self._world, self._progress, self._action
        try:
            trouble = await self._look() or await ACTIONS[progress.step.verb](world, progress).announce(action.spot)
        except (PageScriptError, Unresponsive):
            raise Unguardable from None
        except Interrupted:
            trouble = NAVIGATING
        if trouble and not trouble.definite and (action.needs_playwright or not action.finder):
            raise Unguardable
        return trouble or await self._act()

    async def _look(self) -> Trouble | None:
        world, progress, action = self._world, self._progress, self._action
        if progress.traits.navigates and action.page.url == _BLANK and not world.last:
            # A new tab has nothing to look at, and would first need the page script.
            progress.note_view(View(url=_BLANK))
            action.spot = {"started": {"id": 0, "form": [], "fields": [], "lines": None}}
            return None
        if not (finder := action.finder):
            view = progress.note_view(await world.look())
            if not progress.traits.navigates and not view.loading:
                wrong_page(world, progress, found=True, minds_errors=False)
            return None
        replies = await sight(world, progress, action)
        progress.note_view(View.merge([reply["look"] for _, reply in replies], world.session.network))
        frame, found = next((each for each in replies if each[1].get("state")), replies[0])
        state = await self._by_playwright(found.get("state") or "missing")
        if state == "several":
            raise Unguardable
        wrong = wrong_page(world, progress, found=state == "ready", minds_errors=state != "ready")
        if state in _NOT_READY:
            return wrong or Trouble(_NOT_READY[state], f"{finder.target} is {state}")
        if state == "misleading":
            return self._veto()
        action.spot = found["aim"]
        action.is_read_back_later &= bool(action.spot["started"])
        progress.note_element(element := elements(frame, found["shown"])[0])
        mistaken = another_record(progress, element) if acts(element.name) else None
        if (
            trouble := mistaken
            or done_already(world, progress, element)
            or await acts_on_another(world, progress, element)
        ):
            action.may_act = False
            return trouble
        if element.submits and not action.is_left_alone and (trouble := record_not_loaded(world, progress)):
            return trouble
        return (self._has_drifted() or self._value_lost()) if action.may_act else self._veto()

    async def _by_playwright(self, state: str) -> str:
        """Where the page script finds the target unusable, Playwright has the last word."""
        action = self._action
        if not action.finder or action.needs_playwright or action.time_left <= SHORTEST_TRY:
            return state
        locator = action.finder.locator
        try:
            if state == "disabled" and not self._progress.traits.fills:
                return "ready" if await locator.is_enabled(timeout=SHORTEST_TRY * 1000) else state
            if state == "covered" and action.is_handled:
                # No recovery will follow, and trials would scroll the page otherwise than the call's own retries do.
                return "ready"
            if state == "covered":
                actuator = Actuator(self._world.session, self._world.session.firewall.permit)
                seconds = min(0.5, action.time_left - SHORTEST_TRY / 2)
                await actuator.try_pointing(locator, action.arguments.get("position"), seconds)
                return "ready"
        except Error:
            pass
        return state

    def _veto(self) -> Trouble:
        self._action.may_act = False
        if self._action.given_up:
            raise Stop("failed", f"{self._progress.step} is not made, as its page has changed in recovery", final=True)
        return Trouble(Symptom.DRIFTED, "the locator matches another element than the one that it names", definite=True)

    def _has_drifted(self) -> Trouble | None:
        """A selector that found another control in earlier runs may not be used to write, or to enter a value."""
        progress, element = self._progress, self._progress.element
        assert element and progress.step.target
        may_harm = progress.traits.sets_value or acts(element.name) or element.submits
        if self._action.is_repeat or not may_harm or not drifted(self._world, progress, progress.step.target, element):
            return None
        return self._veto()

    def _value_lost(self) -> Trouble | None:
        progress, history = self._progress, self._world.history
        view, submits = progress.view, ACTIONS[progress.step.verb](self._world, progress).submits
        for each in history.lost(view, None):
            reading = view.held.get(each.key)
            if self._action.is_left_alone or (each.doc == view.doc and is_reformatted(each.reading, reading)):
                history.accept(each, view)
            elif submits or each.doc != view.doc:
                return Trouble(Symptom.VALUE_LOST, f"the page has lost: {each.step}", definite=True)
        return None

    async def _act(self) -> Trouble | None:
        world, progress, action = self._world, self._progress, self._action
        if progress.element and progress.element.type == "password" and progress.step.value:
            world.redactor.add(progress.step.value)
        if not action.finder:
            return await action.make(world, None)
        try:
            action.result, action.is_made = await action.in_time_left(), True
        except PlaywrightTimeout as error:
            has_written = judge_writes(world, progress).outcome is not Outcome.NONE
            if action.is_left_alone or has_written or playwright_errors.action_had_started(error):
                raise
            world.cancel_dispatch(progress)
            action.error = error
            return Trouble(Symptom.BUSY, f"{progress.element} did not become ready")
        except Error:
            if (
                action.is_left_alone
                or not (progress.traits.selects and progress.element)
                or progress.element.tag == "select"
            ):
                raise
            world.cancel_dispatch(progress)
            return Trouble(Symptom.VALUE_REFUSED, f"{progress.element} is no longer a native list")
        return None
