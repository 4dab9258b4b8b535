"""What a person does for a stuck goal, by typed steps or by taking over, and what may be kept of it."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import asdict

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.gestures import GestureReader, ManualAction
from unstuck.agent.goal import TRIGGERS, Goal
from unstuck.agent.history import Arrival
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.incident import Stop
from unstuck.core.ports import Gesture
from unstuck.core.safety.replies import Fate, judge_all
from unstuck.core.task import Step
from unstuck.engine import settings
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_runner import run_step
from unstuck.human.lessons import hide_codes, is_tied_to_row, take_step
from unstuck.recovery import escalation
from unstuck.tasks.loader import parse_answer

_NOT_FOR_ANSWERS = (
    "for_each",
    "repeat",
    "paginate",
    "if",
    "include",
    "ask",
    "reach",
    "extract",
    "do",
    "script",
    *settings.VERBS,
)


class Takeover:
    def __init__(self, run: Run, goal: Goal) -> None:
        self._run, self._goal, self._gestures = run, goal, GestureReader(run.world)
        self._numbers = itertools.count()
        self.steps: list[Step] = []
        self.acted = False
        # False once something was done that no step could repeat, or that belongs to this row alone.
        self.reusable = True
        # The person made the goal's own action, and it wrote.
        self.made_it = False
        # Why nobody knows whether that write took effect.
        self.unsure = ""

    async def follow(self, answer: str) -> bool:
        run = self._run
        try:
            step = parse_answer(answer)
            if step.verb in _NOT_FOR_ANSWERS:
                raise TaskError(f"`{step.verb}` cannot be an answer", "Give one action, such as `click: Save`.")
            hide_codes(run, step)
            own = await self._own_targets()
            with self._on_behalf_of_goal(own):
                taught = await take_step(run, self._goal, step, next(self._numbers), run_step, timeout=6)
                self._note(
                    ManualAction(step, taught.element), own, wrote=bool(taught.dispatch and taught.dispatch.wrote)
                )
        except TaskError as error:
            run.record.add("note", text=str(error))
        except Stuck as stuck:
            if any(entry.path.endswith("~taught") for entry in run.world.ledger.in_doubt()):
                raise Stop("needs_human", escalation.reason_for(stuck.incident)) from None
            run.record.add("note", text=f"That step could not be done: {stuck.incident.seen}")
        else:
            return True
        return False

    async def gesture(self, gesture: Gesture) -> None:
        """It is entered in the ledger like any action, as a click or a key may write."""
        world, goal = self._run.world, self._goal
        path, words = f"{goal.path}.{next(self._numbers)}~taught", f"a person's {gesture.kind} during {goal.step}"
        acts = gesture.kind == "click" or gesture.text in ("Enter", " ")
        mark, manual_actions, own = world.session.network.count, [], await self._own_targets() if acts else []
        with self._on_behalf_of_goal(own):
            if acts:
                world.ledger.open(path, words, goal.number)
            with contextlib.suppress(Interrupted, Unresponsive):
                manual_actions = await self._gestures.make(gesture)
                if acts:
                    await world.settled(world.policy.step_timeout, timers=100)
            verdict = judge_all(world.session.network.since(mark) if acts else [])
            unknown = verdict.fate in (Fate.UNKNOWN, Fate.PENDING)
            for manual in manual_actions:
                self._note(manual, own, wrote=unknown or verdict.fate is Fate.ACCEPTED)
        if unknown and not self.made_it:
            world.ledger.doubt(path, verdict.reason)
            raise Stop("needs_human", f"step {goal.number}, {words}: {verdict.reason}")
        if unknown:
            self.unsure, self.reusable = verdict.reason, False
        if verdict.fate is Fate.ACCEPTED:
            world.ledger.done(path, words, goal.number, arrival=asdict(Arrival("", "", wrote=True)))
        else:
            world.ledger.void(path)

    @contextlib.contextmanager
    def _on_behalf_of_goal(self, own: list[Element]) -> Iterator[None]:
        """What a person does may be the goal's own action, so the goal is in doubt until that is ruled out."""
        ledger, goal = self._run.world.ledger, self._goal
        opens = bool(own) and all(entry.path != goal.path for entry in ledger.in_doubt())
        if opens:
            ledger.open(goal.path, str(goal.step), goal.number)
        try:
            yield
        except (Stuck, TaskError):
            if opens and len(ledger.in_doubt()) == 1:
                ledger.void(goal.path)
            raise
        if opens and not self.made_it:
            ledger.void(goal.path)

    async def hand_back(self) -> None:
        """What the person changed in a field stands, and is not put back."""
        world = self._run.world
        for manual in await self._gestures.finish_typing():
            self._note(manual, [], wrote=False)
        with contextlib.suppress(Interrupted, Unresponsive):
            view = await world.settled(world.policy.busy_patience)
            for move in world.history.held:
                if (reading := view.held.get(move.key)) is not None and not move.accepts(reading):
                    move.reading = reading

    def _note(self, manual: ManualAction, own: list[Element], *, wrote: bool) -> None:
        self.acted, step, element = True, manual.step, manual.element
        by_enter = bool(step and step.verb == "press" and step.value == "Enter" and any(each.submits for each in own))
        on_target = bool(element and any((each.frame, each.ref) == (element.frame, element.ref) for each in own))
        self.made_it |= wrote and (on_target or by_enter)
        if not step:
            self.reusable = False
            return
        hide_codes(self._run, step)
        self.reusable &= not is_tied_to_row(self._goal, step, element)
        self.steps.append(step)
        self._run.record.add("taught", step=self._goal.number, action=str(step))

    async def _own_targets(self) -> list[Element]:
        step = self._goal.step
        if not step.target or step.verb not in TRIGGERS:
            return []
        with contextlib.suppress(Interrupted, Unresponsive):
            found = (await self._run.world.find(step.target, step.verb))[0]
            return found + [each for each in (self._goal.element, self._goal.substitute) if each]
        return []
