"""Guards one page and its pop-ups, as a run whose steps are the script's calls."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
import threading
import time
import warnings
from collections.abc import Container
from dataclasses import replace
from functools import partial
from typing import Any

from playwright.async_api import Error, Response

from unstuck.agent.browser.borrowed import BorrowedSession
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Goal
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start, traits_of
from unstuck.agent.verify.wholeness import read_in_vain
from unstuck.agent.verify.writes import judge_writes
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.errors import UnstuckError
from unstuck.core.incident import Incident, Result, Stop
from unstuck.core.safety.replies import Outcome
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.task import Condition, Place, Step
from unstuck.engine.bookkeeping import record_failure
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.open_ended import MORE_TO_COME
from unstuck.scripts import catching_up, failures, internals, selector_engine
from unstuck.scripts.bridge import awaitable, inside, real
from unstuck.scripts.calls import Action, Call, End, Wait
from unstuck.scripts.checks import Check, found_nothing
from unstuck.scripts.failure_handler import FailureHandler
from unstuck.scripts.finder import Unguardable
from unstuck.scripts.outcome_tracker import HEALTHY_WAIT, OutcomeTracker
from unstuck.scripts.script import Script
from unstuck.scripts.sighting import sight_ahead


class Guard:
    world: World

    def __init__(self, page: Any, script: Script, intercepting: Container[Any]) -> None:
        self.page, self._script, self._intercepting = page, script, intercepting
        self.thread = threading.get_ident()
        self.session: BorrowedSession | None = None
        # Whether the script is in a guarded call. Any other that it makes meanwhile goes straight to Playwright.
        self.is_busy = False
        # What the script has read since its last action, and whether it waits for that action's response.
        self.reads: list[Check] = []
        self._waits: list[Wait] = []
        self.reads_replies = self.has_read_body = self._asked_for_reply = False
        # Playwright runs `add_locator_handler` handlers only during actions that it performs itself.
        self.has_own_handlers = False
        self.last_reply: Any = None
        self._task: asyncio.Task[Result] | None = None
        self._calls: asyncio.Queue[Call] = asyncio.Queue()
        self._unguarded: set[str] = set()
        self._numbers = itertools.count(1)
        self._is_serving = False
        self._places: set[Place] = set()
        self._incidents_before = 0
        self._next_step: tuple[OutcomeTracker, Progress] | None = None
        # The script has run code of its own in the page since its last action.
        self._has_evaluated = False

    def owns(self, page: Any) -> bool:
        return page is self.page or bool(self.session and awaitable(page) in self.session.tabs)

    async def handle(self, call: Call) -> Any:
        __tracebackhide__ = True
        if isinstance(call, End) and (self.is_busy or not self._task):
            # Another task of the script may be in a call that only the closing of the page will end.
            if self._task:
                self._task.cancel()
            return None
        self._task = self._task or asyncio.ensure_future(self._run())
        self.is_busy, call.reply = True, asyncio.get_running_loop().create_future()
        try:
            self._calls.put_nowait(call)
            await asyncio.wait([call.reply, self._task], return_when=asyncio.FIRST_COMPLETED)
            if call.reply.done():
                return call.reply.result()
            return await self._after_run(call)
        except asyncio.CancelledError:
            # Recovery must not go on acting for a call that the script has given up.
            self._task.cancel()
            if isinstance(call, Wait):
                call.cancel()
            raise
        finally:
            self.is_busy = False

    async def end(self, failure: str) -> None:
        __tracebackhide__ = True
        await self.handle(End(self.page, failure=failure))

    async def _after_run(self, call: Call) -> Any:
        """The run ends with the script's use of the page, and before that only by a fault of ours or the browser's."""
        __tracebackhide__ = True
        assert self._task
        if self._task.cancelled():
            if isinstance(call, Action):
                raise Error(f"{call.title}: Target page, context or browser has been closed")
            return await call.outcome() if isinstance(call, Wait) else None
        if isinstance(error := self._task.exception(), UnstuckError):
            raise error
        if error:
            warnings.warn(f"unstuck no longer guards this page, after its own error: {error!r}", stacklevel=1)
        if not isinstance(call, End):
            if isinstance(call, Action) and call.is_made:
                return call.result
            return await call.in_time_left() if isinstance(call, Action | Wait) else None
        if error or (result := self._task.result()).passed or call.failure or self._has_told_script:
            return None
        raise failures.stopped(call, result.reason or "", next(reversed(result.incidents), None), result.status)

    @property
    def _has_told_script(self) -> bool:
        return self._is_serving and self._failures.has_told_script

    @property
    def intercepts(self) -> bool:
        """Whether the script has routes of its own, which may be holding a request."""
        return self.page in self._intercepting or self.page.context in self._intercepting

    @property
    def has_ended(self) -> bool:
        return bool(self._task and (self._task.done() or self._task.cancelling()))

    def successor(self) -> Guard | None:
        """A script that has cancelled a call may go on with the page."""
        was_cancelled = self._task and self._task.cancelling()
        return Guard(self.page, self._script, self._intercepting) if was_cancelled else None

    async def make_unguarded(self, call: Call) -> Any:
        """Playwright makes it unchecked, once the action before it has been verified."""
        if not self.is_busy:
            await self.handle(call)
        self.note_unguarded(call.name)
        held = self._is_serving and self._failures.held_repeat
        try:
            return await call.as_written()
        except Error:
            if not self._is_serving or (stop := self._failures.held_repeat) is held or not stop:
                raise
            self._failures.has_told_script = True
            raise failures.stopped(call, self.world.redactor.clean(str(stop)), None, stop.status) from None

    def note_unguarded(self, name: str) -> None:
        self._unguarded.add(name)

    async def next_call(self) -> Call:
        call = await self._calls.get()
        if isinstance(call, Action):
            self._script.hide_secrets(call.step)
        elif isinstance(call, Wait):
            self._waits = [*self._waits[-9:], call]
        return call

    async def answer(self, call: Call, *, was_stuck: bool) -> None:
        if isinstance(call, Wait):
            await self._failures.deliver(call)
            is_healed = call.was_restarted and call.has_passed
        else:
            self.reads, self.reads_replies = [], self.reads_replies and self._asked_for_reply
            self._asked_for_reply = self.has_read_body = self._has_evaluated = False
            self._waits = []
            call.reply.set_result(call.result if isinstance(call, Action) else None)
            is_healed = was_stuck and isinstance(call, Action) and (not call.is_made or call.time_left < 0)
        if is_healed and len(self._interpreter.run.incidents) == self._incidents_before:
            self._script.heals_without_alert.append(
                said := f"{call.title} at {call.place} would have failed as written"
            )
            self._interpreter.run.warn(said)

    def note_read(self, call: Call, result: Any) -> None:
        self.reads = [*self.reads[-9:], Check.of_read(call, result)]
        if call.name.startswith("evaluate") and self._is_serving:
            self._has_evaluated = True
            catching_up.forget_readings(self.world)

    def note_asking_for_reply(self) -> None:
        self.reads_replies = self._asked_for_reply = True

    async def _run(self) -> Result:
        inside.set(True)
        page = awaitable(self.page)
        session = self.session = BorrowedSession(self._script.policy, lambda tab: internals.dialog_listeners(real(tab)))
        session.network.ignores = self._is_from_other_page
        session.network.on_document = self._on_document
        try:
            await asyncio.gather(session.open(page), selector_engine.register(page))
            return await self._script.run(session, self._serve)
        finally:
            session.close()

    def _is_from_other_page(self, request: Any) -> bool:
        if len(self.page.context.pages) == 1:
            return False
        with contextlib.suppress(Error):
            return not self.owns(real(request.frame.page))
        return False

    def _on_document(self, reply: Response) -> None:
        # A new tab's first reply has no frame yet.
        with contextlib.suppress(Error):
            if real(reply.frame) is self.page.main_frame:
                self.last_reply = real(reply)

    async def _serve(self, interpreter: Interpreter) -> None:
        self._interpreter, self.world, self._is_serving = interpreter, interpreter.run.world, True
        self._failures = FailureHandler(interpreter, self._script, partial(self.answer, was_stuck=False))
        self.world.session.firewall.repeats = self._failures
        catching_up.restore_login(self.world, self.page, self._script)
        call: Call | None = None
        while not isinstance(call := call or await self.next_call(), End):
            call = await self._process(call)
        catching_up.keep_login(self.world, self.page)
        if not call.failure:
            self._failures.accept_unconfirmed()
        if self._failures.failure or call.failure:
            raise self._failures.failure or Stop("failed", call.failure)
        with contextlib.suppress(Unresponsive, Interrupted):
            await self._refuse_missing_data("the run fails")
        with contextlib.suppress(Unresponsive):
            await interpreter.finish()

    async def _process(self, call: Call) -> Call | None:
        """Handles one call. Returns the script's next call, if that arrived meanwhile and is not handled yet."""
        await self._failures.intercept_repeats()
        if not isinstance(call, Action | Wait):
            call.reply.set_result(None)
            return None
        if isinstance(call, Wait) and (call.is_left_alone or await call.has_come(HEALTHY_WAIT) or call.has_failed):
            await self._failures.deliver(call)
            return None
        return await self._run_as_step(call)

    async def _run_as_step(self, call: Action | Wait) -> Call | None:
        (tracker, progress), incidents = self._step_for(call), self._interpreter.run.incidents
        self._incidents_before, self._next_step = len(incidents), None
        if isinstance(call, Action) and not call.given_up:
            # The time that went on verifying the action before it is not the script's.
            call.began, call.is_repeat = time.monotonic(), call.place in self._places
            self._places.add(call.place)
        try:
            unguarded, self._unguarded = self._unguarded, set()
            await catching_up.catch_up(self._interpreter, call.page, unguarded)
            self._failures.refuse_repeat(progress)
            if progress.traits.fills:
                await self._refuse_missing_data(f"{progress.step} is not made")
            await self._interpreter.achieve(progress)
        except Stop as stop:
            incident = self._masked(incidents[-1]) if len(incidents) > self._incidents_before else None
            return await self._failures.give_up(progress, tracker, stop, incident)
        except (Unguardable, Error, UnstuckError, Unresponsive, Interrupted) as error:
            return await self._hand_back(progress, tracker, error)
        await self._failures.note_passed(progress)
        if tracker.is_reading_back:
            if self._has_evaluated:
                catching_up.forget_readings(self.world)
            return tracker.retire()
        if isinstance(last := tracker.retire(), Wait) and len(incidents) > self._incidents_before:
            # It may have passed on a page that recovery has since left.
            last.start()
        if last is not call and not isinstance(last, Wait):
            return last
        await self.answer(last, was_stuck=tracker.stuck_at is not None)
        return None

    async def _refuse_missing_data(self, what: str) -> None:
        """A script that has found no rows, and has not looked for an error, takes that for an answer."""
        checks = [*self.reads, *(Check.of_wait(each) for each in self._waits if each.has_passed)]
        if found_nothing(checks) and (why := await read_in_vain(self.world)):
            raise Stop("failed", f"{what}, as the script has read no data: {why}", final=True)

    async def _hand_back(self, progress: Progress, tracker: OutcomeTracker, error: Exception) -> Call | None:
        """Playwright has raised its own error, or unstuck cannot judge the call."""
        call, world = tracker.call, self.world
        if progress.dispatch and judge_writes(world, progress).outcome is not Outcome.NONE:
            record_failure(world, progress, f"{progress.step} was cut short")
            await self._failures.track_if_in_doubt(progress)
        else:
            world.ledger.settle(progress.goal.path, WriteEvent.DISPROVE)
        if tracker.action and call is not tracker.action:
            return call
        if isinstance(call, Wait):
            await self._failures.deliver(call)
        elif isinstance(error, Error):
            await self._failures.deliver(call, error)
        elif isinstance(call, Action) and call.is_made:
            call.reply.set_result(call.result)
        elif isinstance(call, Action) and not (call.may_act or call.given_up):
            self._failures.raise_in_script(
                call, Stop("failed", f"{progress.step} matches another element than it names"), None
            )
        else:
            self._interpreter.disown_writes()
            await self._failures.deliver(call)
            self._unguarded |= set() if call.reply.exception() else {call.name}
        return None

    async def look_ahead(self, action: Action, earlier: Progress) -> View | None:
        session = self.world.session
        if not action.finder or awaitable(action.page) is not session.page or len(session.frames()) > 1:
            return None
        return await sight_ahead(self.world, self._step_for(action)[1], action, earlier)

    def _step_for(self, call: Action | Wait) -> tuple[OutcomeTracker, Progress]:
        if not self._next_step or self._next_step[0].call is not call:
            self._next_step = (tracker := OutcomeTracker(self, call)), self._start(call, tracker)
        return self._next_step

    def _start(self, call: Action | Wait, tracker: OutcomeTracker) -> Progress:
        number = next(self._numbers)
        step = (
            call.step if isinstance(call, Action) else Step("expect", expect=Condition(awaited=call), place=call.place)
        )
        if self.world.policy.step_timeout < call.time_allowed < math.inf:
            step = replace(step, timeout=call.time_allowed)
        key, row = self._script.key_of(call, step)
        # Pages from `set_content` all have the same URL, so nothing is remembered for them.
        key = key if call.page.url.startswith(("http", "file")) or traits_of(step.verb).navigates else ""
        return start(Goal(step, f"/{number}", number, key, row, upcoming=MORE_TO_COME, written=step), tracker)

    def _masked(self, incident: Incident) -> Incident:
        return incident.masked(self.world.redactor)
