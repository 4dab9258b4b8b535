"""Guards one page and its pop-ups, as a run whose steps are the script's calls."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import threading
import time
from collections.abc import Container
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from playwright.async_api import Error, Response

from unstuck.agent.browser.borrowed import BorrowedSession
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Goal
from unstuck.agent.history import Arrival
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start, traits_of
from unstuck.agent.world import World
from unstuck.core.errors import UnstuckError
from unstuck.core.incident import Incident, Result, Stop
from unstuck.core.safety.replies import Outcome
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.task import Condition, Step
from unstuck.core.trace import Symptom
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.open_ended import MORE_TO_COME
from unstuck.scripts import failures, internals
from unstuck.scripts.bridge import awaitable, is_sync, real
from unstuck.scripts.calls import Action, Call, End, Wait
from unstuck.scripts.finder import Finder, Unguardable
from unstuck.scripts.outcome_tracker import OutcomeTracker
from unstuck.scripts.script import Script
from unstuck.scripts.unconfirmed import UnconfirmedWrite

# True within the engine, whose own calls to Playwright are not guarded.
inside: ContextVar[bool] = ContextVar("inside", default=False)
_HEALTHY_WAIT = 0.3
_LOGIN = "_unstuck_login"
# With these symptoms, Playwright decides whether a wait passes.
_LEFT_TO_PLAYWRIGHT = (Symptom.UNMET, Symptom.NO_EFFECT, Symptom.BUSY, Symptom.WRITE_PENDING)
_LOADS = ("reload", "go_back", "go_forward", "set_content")


class Guard:
    world: World

    def __init__(self, page: Any, script: Script, intercepting: Container[Any]) -> None:
        self.page, self._script, self._intercepting = page, script, intercepting
        self.thread = threading.get_ident()
        self.session: BorrowedSession | None = None
        # Whether the script is in a guarded call. Any other that it makes meanwhile goes straight to Playwright.
        self.is_busy = False
        # What the script has read since its last action, and whether it waits for that action's response.
        self.reads: list[tuple[Finder | None, Any]] = []
        self.reads_replies = self._asked_for_reply = False
        # Playwright runs `add_locator_handler` handlers only during actions that it performs itself.
        self.has_own_handlers = False
        self.last_reply: Any = None
        self._task: asyncio.Task[Result] | None = None
        self._calls: asyncio.Queue[Call] = asyncio.Queue()
        self._unguarded: set[str] = set()
        self._numbers = itertools.count(1)
        self._failure: Stop | None = None
        self._unconfirmed: UnconfirmedWrite | None = None

    def owns(self, page: Any) -> bool:
        return page is self.page or bool(self.session and awaitable(page) in self.session.tabs)

    async def handle(self, call: Call) -> Any:
        __tracebackhide__ = True
        if not self._task:
            if isinstance(call, End):
                return None
            self._task = asyncio.ensure_future(self._run())
        self.is_busy, call.reply = True, asyncio.get_running_loop().create_future()
        try:
            self._calls.put_nowait(call)
            await asyncio.wait([call.reply, self._task], return_when=asyncio.FIRST_COMPLETED)
            if call.reply.done():
                return call.reply.result()
            result = self._task.result()
            if result.passed or (isinstance(call, End) and (call.failure or self._failure)):
                return None
            raise failures.stopped(call, result.reason or "", next(reversed(result.incidents), None), result.status)
        except asyncio.CancelledError:
            # Recovery must not go on acting for a call that the script has given up.
            self._task.cancel()
            raise
        finally:
            self.is_busy = False

    @property
    def intercepts(self) -> bool:
        """Whether the script has routes of its own, which may be holding a request."""
        return self.page in self._intercepting or self.page.context in self._intercepting

    @property
    def has_ended(self) -> bool:
        return bool(self._task and self._task.done())

    def note_unguarded(self, name: str) -> None:
        self._unguarded.add(name)

    async def next_call(self) -> Call:
        call = await self._calls.get()
        if isinstance(call, Action):
            self._script.hide_secrets(call.step)
        return call

    async def answer(self, call: Call) -> None:
        if isinstance(call, Action):
            self.reads, self.reads_replies = [], self.reads_replies and self._asked_for_reply
            self._asked_for_reply = False
        call.reply.set_result(await call.outcome() if isinstance(call, Wait) else getattr(call, "result", None))

    def note_asking_for_reply(self) -> None:
        self.reads_replies = self._asked_for_reply = True

    async def _run(self) -> Result:
        inside.set(True)
        page = awaitable(self.page)
        session = self.session = BorrowedSession(self._script.policy, lambda tab: internals.dialog_listeners(real(tab)))
        session.network.ignores = self._is_from_other_page
        page.on("response", self._on_reply)
        try:
            await session.open(page)
            return await self._script.run(session, self._serve)
        finally:
            page.remove_listener("response", self._on_reply)
            session.close()

    def _is_from_other_page(self, request: Any) -> bool:
        if len(self.page.context.pages) == 1:
            return False
        with contextlib.suppress(Error):
            return not self.owns(real(request.frame.page))
        return False

    def _on_reply(self, reply: Response) -> None:
        if reply.request.is_navigation_request() and not reply.frame.parent_frame:
            self.last_reply = real(reply)

    async def _serve(self, interpreter: Interpreter) -> None:
        self._interpreter, self.world = interpreter, interpreter.run.world
        self._restore_login()
        call: Call | None = None
        while not isinstance(call := call or await self.next_call(), End):
            call = await self._process(call)
        vars(self.page)[_LOGIN] = self.world.history.login
        if not call.failure:
            self._accept_unconfirmed()
        if self._failure or call.failure:
            raise self._failure or Stop("failed", call.failure)
        with contextlib.suppress(Unresponsive):
            await interpreter.finish()

    def _restore_login(self) -> None:
        """A page from a session-scoped fixture signs in once, but gets a new guard in each test."""
        if login := vars(self.page).get(_LOGIN):
            self.world.history.login = login
            self.world.gate.admit(login.start)
            for action in login.actions:
                self._script.hide_secrets(action.step)
                self.world.redactor.add((action.step.value or "") * (action.element.type == "password"))

    async def _process(self, call: Call) -> Call | None:
        """Handles one call. Returns the script's next call, if that arrived meanwhile and is not handled yet."""
        if not isinstance(call, Action | Wait):
            await self.answer(call)
            return None
        if isinstance(call, Wait) and (await call.has_come(_HEALTHY_WAIT) or call.has_failed):
            if not (call.has_failed or call.negative):
                self._accept_unconfirmed()
            await self._deliver(call, None)
            return None
        return await self._run_as_step(call)

    async def _run_as_step(self, call: Action | Wait) -> Call | None:
        tracker, incidents = OutcomeTracker(self, call), self._interpreter.run.incidents
        known, progress, began = len(incidents), self._start(call, tracker), time.monotonic()
        try:
            await self._catch_up(call)
            self._refuse_repeat(progress)
            await self._interpreter.achieve(progress)
        except (Stop, Unresponsive, Interrupted) as stop:
            if isinstance(tracker.call, End):
                self._failure = None
                raise
            if tracker.call is call and await self._appears_in_time(call, progress, began):
                return await self._process(call)
            await self._fail(progress, tracker.call, stop, incidents[-1] if len(incidents) > known else None)
            return None
        except (Unguardable, Error, UnstuckError) as error:
            self.world.ledger.settle(progress.goal.path, WriteEvent.DISPROVE)
            await self._deliver(tracker.call, None, error if not isinstance(error, Unguardable) else None)
            return None
        self._failure = None
        if isinstance(tracker.call, Wait) and len(incidents) > known:
            # It may have passed on a page that recovery has since left.
            tracker.call.start()
        if tracker.call is not call:
            return tracker.call
        if isinstance(call, Action):
            await self.answer(call)
        else:
            await self._deliver(call, None)
        return None

    def _start(self, call: Action | Wait, tracker: OutcomeTracker) -> Progress:
        number, policy = next(self._numbers), self.world.policy
        step = (
            call.step if isinstance(call, Action) else Step("expect", expect=Condition(awaited=call), place=call.place)
        )
        allowed = internals.default_timeout(call.page) if call.timeout is None else call.timeout
        if call.timeout or allowed > policy.step_timeout:
            step = replace(step, timeout=allowed)
        key, row = self._script.key_of(call, step)
        # Pages from `set_content` all have the same URL, so nothing is remembered for them.
        key = key if call.page.url.startswith(("http", "file")) or traits_of(step.verb).navigates else ""
        return start(Goal(step, f"/{number}", number, key, row, upcoming=MORE_TO_COME, written=step), tracker)

    async def _catch_up(self, call: Call) -> None:
        """Updates the history for a change of tab, and for whatever the script's unguarded calls did."""
        world, unguarded, self._unguarded = self.world, self._unguarded, set()
        is_elsewhere = world.session.tabs[-1:] != [awaitable(call.page)]
        world.session.switch_to(awaitable(call.page))
        if not world.history.checkpoint.url or unguarded:
            world.gate.admit(call.page.url)
        if not unguarded:
            with contextlib.suppress(Interrupted):
                if (
                    is_elsewhere
                    and not (view := await world.look()).loading
                    and view.doc != world.history.checkpoint.doc
                ):
                    world.history.follow(Arrival.at(view))
            return
        self._interpreter.disown_writes()
        if "clear_cookies" in unguarded:
            world.history.login = None
        with contextlib.suppress(Interrupted):
            view = await world.look()
            if view.doc != world.history.checkpoint.doc or unguarded & set(_LOADS):
                world.history.follow(replace(Arrival.at(view), doc=""))
                world.history.checkpoint.doc = view.doc
        for action in world.history.held:
            action.reading = None
        world.history.checkpoint.replayable &= unguarded <= set(_LOADS) - {"set_content"}

    def _refuse_repeat(self, progress: Progress) -> None:
        for write in self._script.unconfirmed:
            if write.is_repeated_by(self.world, progress):
                place = write.progress.step.place
                raise Stop("needs_human", f"{progress.step} is not made again, as its write at {place} is in doubt")

    def _accept_unconfirmed(self) -> None:
        """Marks the unconfirmed write as done if the site accepted it, since the script got past its failed wait."""
        if not self._unconfirmed:
            return
        progress = self._unconfirmed.progress
        if progress.dispatch and progress.dispatch.verdict.outcome is Outcome.ACCEPTED:
            self.world.ledger.done(progress.goal.path, str(progress.step), progress.goal.number)
            self._script.unconfirmed.remove(self._unconfirmed)
            self._unconfirmed = None

    def _track_if_in_doubt(self, progress: Progress) -> None:
        if any(entry.path == progress.goal.path for entry in self.world.ledger.in_doubt()):
            self._accept_unconfirmed()
            self._unconfirmed = UnconfirmedWrite.of(self.world, progress)
            self._script.unconfirmed.append(self._unconfirmed)

    async def _appears_in_time(self, call: Call, progress: Progress, began: float) -> bool:
        """An explicit `timeout` is honoured in full, even after recovery has given up on the target."""
        left = began + (call.timeout or 0) - time.monotonic()
        is_absent = (
            progress.trouble and progress.trouble.symptom in (Symptom.MISSING, Symptom.HIDDEN) and not progress.dispatch
        )
        if not (isinstance(call, Action) and call.finder and is_absent and left > 0):
            return False
        with contextlib.suppress(Error):
            # An element that is visible already was rejected, so waiting for it would not help.
            if not await call.finder.locator.is_visible():
                await call.finder.locator.wait_for(timeout=left * 1000)
                return True
        return False

    async def _fail(self, progress: Progress, call: Call, stop: Exception, incident: Incident | None) -> None:
        """Answers the call that the script is in, after recovery has given up on the step."""
        self._track_if_in_doubt(progress)
        self._interpreter.disown_writes()
        symptom, is_own = incident.symptom if incident else None, call is progress.step.call
        if is_own and isinstance(call, Action) and progress.traits.navigates and call.result:
            # As in Playwright, `goto` returns a response with an error status, and does not raise.
            call.result = self.last_reply
            await self.answer(call)
        elif isinstance(call, Wait) and (symptom in _LEFT_TO_PLAYWRIGHT or call.has_failed or not progress.dispatch):
            await self._finish_wait(progress, call, incident)
        elif is_own and not progress.dispatch and (call.page.is_closed() or symptom == Symptom.AMBIGUOUS):
            # Playwright acts in neither case, and has the best error message.
            await self._deliver(call, incident)
        else:
            self._raise_in_script(progress, call, stop, incident)

    async def _finish_wait(self, progress: Progress, wait: Wait, incident: Incident | None) -> None:
        if progress.view.idle and is_sync(wait.owner) and not wait.has_failed:
            # The page has nothing scheduled and the script is blocked, so a longer wait cannot pass.
            wait.start(timeout=200)
        await self._deliver(wait, incident)
        if not wait.has_failed:
            self._accept_unconfirmed()

    def _raise_in_script(self, progress: Progress, call: Call, stop: Exception, incident: Incident | None) -> None:
        status = stop.status if isinstance(stop, Stop) else "failed"
        if isinstance(call, Wait):
            call.cancel()
        self._failure = Stop(status, str(stop)) if progress.dispatch else None
        reason = self.world.redactor.clean(str(stop))
        call.reply.set_exception(failures.stopped(call, reason, self._masked(incident), status))

    async def _deliver(self, call: Call, incident: Incident | None, error: Exception | None = None) -> None:
        """Gives the script Playwright's own result or error."""
        try:
            if error:
                raise error
            call.reply.set_result(await (call.outcome() if isinstance(call, Wait) else call.as_written()))
        except Exception as own:  # noqa: BLE001 (the script gets it)
            call.reply.set_exception(failures.diagnosed(own, self._masked(incident)))

    def _masked(self, incident: Incident | None) -> Incident | None:
        return incident and incident.masked(self.world.redactor)
