"""Runs a person's typed steps and live-page gestures at a step of the task, and keeps track of what they did."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace

from unstuck.agent import permits
from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.gestures import GestureReader, ManualAction
from unstuck.agent.history import Arrival
from unstuck.agent.locate.advice import nearest_targets
from unstuck.agent.locate.resolver import Match, resolve
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start, traits_of
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.errors import TaskError
from unstuck.core.ports import Gesture
from unstuck.core.safety.replies import Outcome, Verdict, judge_all
from unstuck.core.safety.write_states import UNSETTLED, WriteEvent, WriteState
from unstuck.core.task import Step
from unstuck.core.templates import as_written
from unstuck.core.trace import Symptom
from unstuck.engine.bookkeeping import record_failure
from unstuck.engine.by_hand import adopt_page
from unstuck.engine.replay import nested
from unstuck.engine.rows import row_names, stuck_element
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_ids import taught_path
from unstuck.engine.step_runner import run_step
from unstuck.human.coverage import Coverage, Targets
from unstuck.human.lessons import in_stuck_row, is_tied_to_row, mask_codes, taught_progress
from unstuck.human.remote_view import RemoteView
from unstuck.tasks.data import step_from_data, step_to_data

# Seconds for which the target of a typed step may be missing from a page that is still changing.
_TARGET_PATIENCE = 2.0
_LANDED = (Outcome.ACCEPTED, Outcome.UNKNOWN, Outcome.PENDING)


def only_expect_failed(progress: Progress) -> bool:
    is_unmet = progress.trouble and progress.trouble.symptom is Symptom.UNMET
    return bool(is_unmet and progress.dispatch and progress.step.expect)


async def _run_typed(run: Run, taught: Progress, *, may_drop_expect: bool) -> None:
    try:
        await run_step(run, taught)
    except Stuck:
        if not (may_drop_expect and only_expect_failed(taught)):
            raise
        # The action has been made, so it is only judged again.
        taught.expect(None, taught.step.timeout, taught.upcoming)
        await run_step(run, taught)


class Takeover:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self._progress, self._gestures = run, progress, GestureReader(run.world)
        self.view, self.coverage = RemoteView(run), Coverage(run, progress)
        # An earlier handover, or a lesson, may have written under a number already.
        self._paths = filter(self._is_unused, (taught_path(progress.goal.path, n) for n in itertools.count()))
        # Read now, since a retry looks at the page anew.
        self._stuck, self.row = stuck_element(progress), row_names(progress)
        self._checkpoint = run.world.history.checkpoint.copy()
        self.steps: list[Step] = []
        self.acted = False
        # False after an action that no step can repeat, or that applies only to this row.
        self.reusable = True
        # The operator performed the stuck step's action, and that sent a write.
        self.sent_write = False
        # Why the outcome of that write is unknown, if it is.
        self.doubt = ""
        # Gestures have been made that the run's history knows nothing of.
        self._is_ahead = False
        # Told of each gesture that amounts to an action, and whether that wrote.
        self.on_gesture: Callable[[ManualAction, bool], None] = lambda manual, wrote: None

    async def publish_controls(self) -> None:
        await self.view.publish_controls()

    def close_dialog(self, answer: str | None) -> None:
        self.view.close_dialog(answer)

    def next_path(self) -> str:
        return next(self._paths)

    def _is_unused(self, path: str) -> bool:
        return self._run.world.ledger.state(path) not in (*UNSETTLED, WriteState.DONE)

    async def run_answer(self, answer: str) -> bool:
        """Runs an answer as a step, and returns whether it succeeded."""
        from unstuck.tasks.loader import parse_answer

        try:
            step = parse_answer(answer)
            if not traits_of(step.verb).operator_may_use:
                raise TaskError(f"`{step.verb}` cannot be an answer", "Give one action, such as `click: Save`.")
            await self.run_typed(step, await self.start_typed(step, timeout=6))
        except TaskError as error:
            self._run.record.add("refused", text=str(error))
        except Stuck as stuck:
            self._run.record.add("refused", text=f"That step could not be done: {stuck.incident.seen}")
        else:
            return True
        return False

    async def start_typed(self, step: Step, timeout: float, number: int | None = None) -> Progress:
        """Raises TaskError for a target that the page lacks. That is a typo, and nothing for recovery to look for."""
        run, world = self._run, self._run.world
        taught = taught_progress(run, self._progress, step, self.next_path(), timeout=timeout)
        taught = start(replace(taught.goal, number=number or taught.goal.number, is_from_person=True))
        mask_codes(run, step)
        world.frame, deadline = step.frame, time.monotonic() + (step.timeout or _TARGET_PATIENCE)
        with contextlib.suppress(Interrupted, Unresponsive):
            while step.target and not step.optional and not isinstance(found := await resolve(world, taught), Match):
                if found.symptom not in (Symptom.MISSING, Symptom.AMBIGUOUS):
                    break
                if taught.view.idle or (time.monotonic() > deadline and not taught.view.busy):
                    advice = await nearest_targets(world, taught) if found.symptom is Symptom.MISSING else ""
                    raise TaskError(found.seen + advice, "Nothing was done.")
                await world.session.pause(0.2)
            if step.target and step.value and not step.optional and isinstance(found, Match):
                await self._mask_if_code_box(found)
        return taught

    async def _mask_if_code_box(self, match: Match) -> None:
        world, field = self._run.world, match.element
        if field.is_field and await world.session.call(field.frame, "boxesOf", ref=field.ref):
            world.has_typed_code, self.reusable = True, False

    async def run_typed(self, step: Step, taught: Progress, *, may_drop_expect: bool = False) -> None:
        """With the same ledger and checks as any other step. Raises Stuck."""
        run, path = self._run, taught.goal.path
        self.stop_gestures()
        await adopt_page(run, has_gestures=self._is_ahead)
        targets, self._is_ahead = await self.coverage.look(), False
        with self._step_in_doubt(targets), nested(run):
            try:
                await _run_typed(run, taught, may_drop_expect=may_drop_expect)
            except Stuck as stuck:
                if not record_failure(run.world, taught, f"{taught.step}: {stuck.incident.seen}"):
                    run.world.ledger.manual.drop(path)
                raise
            self._note(ManualAction(step, taught.element), targets, path if taught.wrote else "")

    async def gesture(self, gesture: Gesture) -> None:
        """Whatever it sends goes through the firewall and the ledger, like any other action."""
        world, progress, path = self._run.world, self._progress, self.next_path()
        may_write = gesture.kind in ("click", "drag", "choose") or gesture.text in ("Enter", " ")
        words, mark, made = f"a person's {gesture.kind} during {progress.step}", world.session.network.count, []
        world.session.ask_about_dialog, self.view.accepted = self.view.ask_about, None
        self._is_ahead |= gesture.kind != "scroll"
        targets = await self.coverage.look() if may_write else {}
        with self._step_in_doubt(targets):
            with contextlib.suppress(Interrupted, Unresponsive):
                actuator = await self._arm(path, words) if may_write else self._actuator(path, words)
                made = await self._gestures.make(gesture, actuator)
                if self._gestures.open_list:
                    await self.view.show_options(self._gestures.open_list)
                if may_write or world.session.network.awaits_write:
                    await world.settled(world.policy.step_timeout, timers=100)
            verdict = judge_all(world.session.network.since(mark))
            # A control whose write was held or refused has not done its step.
            is_void = verdict.outcome in (Outcome.FAILED, Outcome.RETRYABLE) or world.session.firewall.permit.held
            targets = {} if is_void and verdict.outcome not in _LANDED else targets
            for manual in made:
                is_last = manual is made[-1]
                written_at = path if is_last and verdict.outcome in _LANDED else ""
                self._note_gesture(self._with_dialog(manual) if is_last else manual, targets, written_at)
        self._close(path, words, verdict)

    async def _arm(self, path: str, words: str) -> Actuator:
        world, progress = self._run.world, self._progress
        view, log = await world.look(), self._run.step_log
        if typed := self._gestures.typed_so_far:
            mask_codes(self._run, typed)
        options = log.request(progress, is_needed=True)
        picture = options and await log.keep(progress, await world.session.call_all("drawSafely", **options))
        actuator = self._actuator(path, words, picture or None, signs_in=view.asks_for_password)
        world.ledger.arm(path, words, progress.goal.number, **actuator.permit.step.details)
        return actuator

    def _actuator(self, path: str, words: str, picture: str | None = None, *, signs_in: bool = False) -> Actuator:
        permit = permits.for_operator(self._run.world, self._progress, path, words, picture)
        permit.signs_in = signs_in and self._gestures.is_at_password
        return Actuator(self._run.world.session, permit)

    def _with_dialog(self, manual: ManualAction) -> ManualAction:
        if not (manual.step and self.view.accepted):
            return manual
        dialog, answer = self.view.accepted
        return replace(
            manual, step=replace(manual.step, dialog="accept", answer=answer if dialog.kind == "prompt" else None)
        )

    def _close(self, path: str, words: str, verdict: Verdict) -> None:
        ledger, number = self._run.world.ledger, self._progress.goal.number
        is_unknown = verdict.outcome in (Outcome.UNKNOWN, Outcome.PENDING)
        if verdict.outcome is Outcome.ACCEPTED:
            ledger.done(path, words, number, arrival=asdict(Arrival("", "", wrote=True)))
            ledger.settle_late()
        elif is_unknown and not (self.sent_write and path in self.coverage.writes[:1]):
            ledger.doubt(path, f"step {number}, {words}: {verdict.reason}", words, number)
        else:
            # If it is unknown, the doubt is the stuck step's own.
            ledger.settle(path, WriteEvent.DISPROVE)
            ledger.manual.drop(path)
            self.doubt = verdict.reason if is_unknown else self.doubt
        if is_unknown or verdict.outcome in (Outcome.FAILED, Outcome.RETRYABLE):
            self.reusable = False
            self._run.record.add("note", text=f"The write may not have gone through: {verdict.reason}.")

    @contextlib.contextmanager
    def _step_in_doubt(self, targets: Targets) -> Iterator[None]:
        """The operator may perform the stuck step's action, so that step is in doubt until this is ruled out."""
        ledger, progress = self._run.world.ledger, self._progress
        opens = bool(targets.get(0)) and all(entry.path != progress.goal.path for entry in ledger.in_doubt())
        if opens:
            ledger.reopen(progress.goal.path, str(progress.step), progress.goal.number, item=progress.goal.item)
        try:
            yield
        except (Stuck, TaskError, WriteHeld):
            if opens:
                ledger.settle(progress.goal.path, WriteEvent.DISPROVE)
            raise
        if opens and not self.sent_write:
            ledger.settle(progress.goal.path, WriteEvent.DISPROVE)

    def stop_gestures(self) -> None:
        """Whatever becomes of the run, a code that was typed is a secret from here on."""
        self._run.world.session.ask_about_dialog = None
        for manual in self._gestures.finish_typing():
            self._note_gesture(manual, {}, "")

    async def hand_back(self) -> None:
        """Goes on from the page as it is, so that recovery does not undo what the person did to it."""
        world, step = self._run.world, self._progress.step
        self.stop_gestures()
        with contextlib.suppress(Interrupted, Unresponsive):
            view = await world.settled(world.policy.busy_patience)
            for action in world.history.held:
                if (reading := view.held.get(action.key)) is not None and not action.accepts(reading):
                    action.reading = reading
            # Someone who has only signed in again leaves it to the run to find its way back.
            if not self.coverage.writes and (not step.target or await self.finds_stuck_target()):
                await self.adopt()

    async def adopt(self) -> None:
        if self._is_ahead:
            await adopt_page(self._run, has_gestures=True, wrote=bool(self.coverage.writes))
        self._is_ahead = False

    def go_back(self) -> None:
        """What the person did does not count, so the run returns to the page that it was stuck on."""
        history, self._is_ahead, self.reusable = self._run.world.history, False, False
        self.coverage.release_writes()
        self.coverage.start_over()
        history.return_to(self._checkpoint)
        self._run.tracker.give_up([history.checkpoint.fact])

    async def finds_stuck_target(self) -> bool:
        with contextlib.suppress(Interrupted, Unresponsive):
            return bool(await self._run.world.shown(self._progress.step.target, self._progress.traits.finds))
        return False

    def _note_gesture(self, manual: ManualAction, targets: Targets, written_at: str) -> None:
        if manual.step:
            mask_codes(self._run, manual.step)
        literal = manual.step and step_from_data(as_written(step_to_data(manual.step), {}))
        self._note(manual := replace(manual, step=literal), targets, written_at)
        self.on_gesture(manual, bool(written_at))

    def _note(self, manual: ManualAction, targets: Targets, written_at: str) -> None:
        self.acted, step, element = True, manual.step, manual.element
        self.sent_write |= self.coverage.note(manual, targets, written_at) == 0 and bool(written_at)
        if not step or (step.target and (step.target.nth or step.target.xpath) and self._is_ahead):
            self.reusable = False
        if not step:
            return
        reusable = in_stuck_row(self._progress, self._stuck, step, element)
        self.reusable &= not is_tied_to_row(self._progress, reusable, element, self.row)
        self.steps.append(reusable)
        is_digit = self._run.world.has_typed_code and len(step.value or "") == 1
        shown = replace(step, value="•") if is_digit else step
        self._run.record.add("taught", step=self._progress.goal.number, action=str(shown))
