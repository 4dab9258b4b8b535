"""Runs the operator's typed steps and live-page gestures for a stuck step, and records them for a lesson."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import asdict

from unstuck.agent import permits
from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.gestures import GestureReader, ManualAction
from unstuck.agent.history import Arrival
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import traits_of
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.incident import Stop
from unstuck.core.ports import Gesture
from unstuck.core.safety.ledger import UNSETTLED
from unstuck.core.safety.replies import Outcome, judge_all
from unstuck.core.safety.write_states import WriteEvent, WriteState
from unstuck.core.task import Step
from unstuck.engine.rows import row_names, stuck_element
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_ids import is_taught, taught_path
from unstuck.human.lessons import in_stuck_row, is_tied_to_row, mask_codes, run_taught_step
from unstuck.recovery import escalation
from unstuck.tasks.loader import parse_answer


class Takeover:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self._progress, self._gestures = run, progress, GestureReader(run.world)
        # An earlier handover, or a lesson, may have written under a number already.
        self._numbers = (number for number in itertools.count() if self._is_unused(number))
        # Read now, since a retry looks at the page anew.
        self._stuck, self.row = stuck_element(progress), row_names(progress)
        self.steps: list[Step] = []
        self.acted = False
        # False after an action that no step can repeat, or that applies only to this row.
        self.reusable = True
        # The operator performed the stuck step's action, and that sent a write.
        self.sent_write = False
        # Why the outcome of that write is unknown, if it is.
        self.doubt = ""

    def _is_unused(self, number: int) -> bool:
        state = self._run.world.ledger.state(taught_path(self._progress.goal.path, number))
        return state not in (*UNSETTLED, WriteState.DONE)

    async def run_answer(self, answer: str) -> bool:
        """Runs an answer as a step, and returns whether it succeeded."""
        run = self._run
        try:
            step = parse_answer(answer)
            if not traits_of(step.verb).answers:
                raise TaskError(f"`{step.verb}` cannot be an answer", "Give one action, such as `click: Save`.")
            mask_codes(run, step)
            targets = await self._step_targets()
            with self._step_in_doubt(targets):
                taught = await run_taught_step(run, self._progress, step, next(self._numbers), timeout=6)
                self._note(ManualAction(step, taught.element), targets, wrote=taught.wrote)
        except TaskError as error:
            run.record.add("note", text=str(error))
        except Stuck as stuck:
            if any(is_taught(entry.path) for entry in run.world.ledger.in_doubt()):
                raise Stop("needs_human", escalation.reason_for(stuck.incident)) from None
            run.record.add("note", text=f"That step could not be done: {stuck.incident.seen}")
        else:
            return True
        return False

    async def gesture(self, gesture: Gesture) -> None:
        """A click or a key may write, so it goes through the ledger like any other action."""
        world, progress = self._run.world, self._progress
        path = taught_path(progress.goal.path, next(self._numbers))
        words = f"a person's {gesture.kind} during {progress.step}"
        may_write = gesture.kind == "click" or gesture.text in ("Enter", " ")
        mark, manual_actions = world.session.network.count, []
        actuator = Actuator(world.session, permits.for_operator(world, progress, path))
        targets = await self._step_targets() if may_write else []
        with self._step_in_doubt(targets):
            if may_write:
                world.ledger.arm(path, words, progress.goal.number, item=progress.goal.item)
            with contextlib.suppress(Interrupted, Unresponsive):
                manual_actions = await self._gestures.make(gesture, actuator)
                if may_write:
                    await world.settled(world.policy.step_timeout, timers=100)
            verdict = judge_all(world.session.network.since(mark) if may_write else [])
            unknown = verdict.outcome in (Outcome.UNKNOWN, Outcome.PENDING)
            for manual in manual_actions:
                self._note(manual, targets, wrote=unknown or verdict.outcome is Outcome.ACCEPTED)
        if unknown and not self.sent_write:
            world.ledger.doubt(path, verdict.reason)
            raise Stop("needs_human", f"step {progress.goal.number}, {words}: {verdict.reason}")
        if unknown:
            self.doubt, self.reusable = verdict.reason, False
        if verdict.outcome is Outcome.ACCEPTED:
            world.ledger.done(path, words, progress.goal.number, arrival=asdict(Arrival("", "", wrote=True)))
        else:
            world.ledger.settle(path, WriteEvent.DISPROVE)

    @contextlib.contextmanager
    def _step_in_doubt(self, targets: list[Element]) -> Iterator[None]:
        """The operator may perform the stuck step's action, so that step is in doubt until this is ruled out."""
        ledger, progress = self._run.world.ledger, self._progress
        opens = bool(targets) and all(entry.path != progress.goal.path for entry in ledger.in_doubt())
        if opens:
            ledger.reopen(progress.goal.path, str(progress.step), progress.goal.number, item=progress.goal.item)
        try:
            yield
        except (Stuck, TaskError):
            if opens and len(ledger.in_doubt()) == 1:
                ledger.settle(progress.goal.path, WriteEvent.DISPROVE)
            raise
        if opens and not self.sent_write:
            ledger.settle(progress.goal.path, WriteEvent.DISPROVE)

    async def hand_back(self) -> None:
        """Accepts the operator's edits to fields, so that recovery does not restore the old values."""
        world = self._run.world
        for manual in await self._gestures.finish_typing():
            self._note(manual, [], wrote=False)
        with contextlib.suppress(Interrupted, Unresponsive):
            view = await world.settled(world.policy.busy_patience)
            for action in world.history.held:
                if (reading := view.held.get(action.key)) is not None and not action.accepts(reading):
                    action.reading = reading

    def _note(self, manual: ManualAction, targets: list[Element], *, wrote: bool) -> None:
        self.acted, step, element = True, manual.step, manual.element
        by_enter = bool(
            step
            and traits_of(step.verb).presses_key
            and step.value == "Enter"
            and any(each.submits for each in targets)
        )
        on_target = bool(element and any((each.frame, each.ref) == (element.frame, element.ref) for each in targets))
        self.sent_write |= wrote and (on_target or by_enter)
        if not step:
            self.reusable = False
            return
        mask_codes(self._run, step)
        reusable = in_stuck_row(self._progress, self._stuck, step, element)
        self.reusable &= not is_tied_to_row(self._progress, reusable, element, self.row)
        self.steps.append(reusable)
        self._run.record.add("taught", step=self._progress.goal.number, action=str(step))

    async def _step_targets(self) -> list[Element]:
        """The elements on which an action would count as the stuck step's own."""
        step = self._progress.step
        if not step.target or not self._progress.traits.triggers:
            return []
        with contextlib.suppress(Interrupted, Unresponsive):
            found = await self._run.world.shown(step.target, self._progress.traits.finds)
            return found + [each for each in (self._progress.element, self._progress.substitute) if each]
        return []
