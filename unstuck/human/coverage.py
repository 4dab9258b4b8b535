"""Works out which of the task's next steps a person has done, from the elements that they used."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.gestures import ManualAction
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import ACTIONS, traits_of
from unstuck.agent.verify.conditions import holds, holds_now
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.task import Step
from unstuck.core.values import same_value, shows_option
from unstuck.engine.run import Run
from unstuck.tasks.variables import expand_step

# By the index of a step, the elements on which an action would be that step's own.
Targets = Mapping[int, list[Element]]
_CHANGES_NOTHING = ("hover", "scroll", "wait")


@dataclass(slots=True)
class _Ahead:
    step: Step
    path: str
    is_done: bool = False
    # The ledger's entry of the person's action for it, if that wrote.
    written_at: str = ""
    # Its control submits a form, and the person's use of it sent nothing.
    is_unsent: bool = False
    # What the field held instead of the task's value.
    instead: str | None = None


class Coverage:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self._progress = run, progress
        self._ahead = [_Ahead(progress.step, progress.goal.path), *_following(run, progress)]
        # The index of the last step that the person has set off. The stuck one is 0.
        self.reached = -1

    @property
    def writes(self) -> list[str]:
        return [each.written_at for each in self._covered if each.written_at]

    @property
    def has_set_stuck_value(self) -> bool:
        return self._progress.traits.sets_value and self._ahead[0].is_done

    @property
    def _covered(self) -> list[_Ahead]:
        return self._ahead[: self.reached + 1]

    @property
    def words(self) -> str:
        first, last = self._progress.goal.number, self._ahead[self.reached].step
        return f"steps {first} to {first + self.reached}, up to {last}"

    async def look(self) -> Targets:
        """Before an action of the person's, after which the page may be gone."""
        targets = {}
        with contextlib.suppress(Interrupted, Unresponsive):
            for index, ahead in list(enumerate(self._ahead))[self.reached + 1 :]:
                if shown := await self._look_at(ahead):
                    targets[index] = shown
        if self._progress.step.target and self._progress.traits.triggers:
            known = [each for each in (self._progress.element, self._progress.substitute) if each]
            targets[0] = targets.get(0, []) + known
        return dict(sorted(targets.items()))

    async def _look_at(self, ahead: _Ahead) -> list[Element]:
        world, step, traits = self._run.world, ahead.step, traits_of(ahead.step.verb)
        if traits.asserts:
            ahead.is_done |= await holds_now(world, step.expect)
        if not (step.target and traits.may_write):
            return []
        shown = await world.shown(step.target, traits.finds)
        shown = shown[step.target.nth - 1 : step.target.nth] if step.target.nth else shown
        if traits.sets_value and len(shown) == 1:
            reading = await world.session.call(shown[0].frame, "reading", ref=shown[0].ref) or ""
            ahead.is_done = _is_value_of(step, reading)
            ahead.instead = None if ahead.is_done or shown[0].type == "password" else reading
        # Of several matches, a later step might have meant another.
        is_clear = len(shown) == 1 or ahead is self._ahead[0] or len({each.effect or each.ref for each in shown}) == 1
        return shown if traits.triggers and is_clear else []

    def note(self, manual: ManualAction, targets: Targets, written_at: str) -> int | None:
        """Returns the index of the step that the action has set off, if any."""
        step, element = manual.step, manual.element
        traits = traits_of(step.verb if step else "")
        if step and traits.sets_value:
            self._note_value(step)
        # Enter may only have picked from a list, unless it sent something.
        is_enter = bool(step and traits.presses_key and step.value == "Enter")
        used = {index for index, own in targets.items() if element and any(_is_same(each, element) for each in own)}
        used = used if not step or traits.may_write else set()
        for index, ahead in enumerate(self._ahead if is_enter else ()):
            is_same_key = (ahead.step.verb, ahead.step.value) == ("press", "Enter")
            if is_same_key or (written_at and any(each.submits for each in targets.get(index, ()))):
                used.add(index)
        # The stuck step may be done a second time, as after a refusal.
        first = min((each for each in used if each > self.reached), default=0 if 0 in used else None)
        if first is not None:
            ahead, self.reached = self._ahead[first], max(first, self.reached)
            ahead.is_done, ahead.written_at = True, written_at
            ahead.is_unsent = not written_at and any(each.submits.startswith("post") for each in targets.get(first, ()))
        return first

    def _note_value(self, step: Step) -> None:
        """The field may have another name than the task gives it."""
        alike = (each for each in self._ahead[self.reached + 1 :] if each.step.verb == step.verb and step.value)
        unmatched = (each for each in alike if not each.is_done and each.instead is None)
        if ahead := next((each for each in unmatched if _is_value_of(each.step, step.value or "")), None):
            ahead.is_done = True

    async def doubts(self, *, is_settled: bool) -> list[str]:
        """What speaks against taking the steps up to the last one reached as done.

        With `is_settled`, the person has said that their write took effect, whatever the page shows.
        """
        first, found = self._progress.goal.number, []
        for number, ahead in enumerate(self._covered, first):
            if ahead.instead is not None:
                found.append(f'step {number}, {ahead.step}: the field held "{ahead.instead[:80]}"')
            elif ahead.is_unsent:
                found.append(f"step {number}, {ahead.step}: its form was not sent")
            elif not ahead.is_done and ahead.step.verb not in _CHANGES_NOTHING:
                found.append(f"step {number}, {ahead.step}: it was not seen to be done")
        objection = "" if is_settled or self._ahead[self.reached].is_unsent else await self.objection()
        return found + [f"step {first + self.reached}: {objection}"] * bool(objection)

    async def objection(self) -> str:
        """How the page speaks against the last step reached."""
        world, expect = self._run.world, self._ahead[self.reached].step.expect
        if self._ahead[self.reached].is_unsent and not expect:
            return "its form was not sent"
        try:
            view = await world.look(expect)
            if expect:
                return "" if await holds(world, expect, view) else f"the page does not show {expect}"
        except (Interrupted, Unresponsive):
            return "the page cannot be read"
        return view.error or next((f'the page says "{each}"' for each in view.messages if each.tone == "bad"), "")

    def accept(self) -> None:
        """The interpreter will pass over the later steps. The stuck one is the caller's to close."""
        for ahead in self._covered[1:]:
            self._run.done_by_hand[ahead.path] = bool(ahead.written_at)
        self.release_writes()

    def release_writes(self, *, of_stuck_step: bool = False) -> None:
        """The firewall no longer holds a write for being like one of these."""
        for path in [self._ahead[0].written_at] if of_stuck_step else self.writes:
            self._run.world.ledger.manual.drop(path)

    def forget_unwritten(self) -> None:
        """The page has been put back, which undoes all but a write."""
        if not self.writes:
            self.start_over()

    def start_over(self) -> None:
        self.reached = -1
        for ahead in self._ahead:
            ahead.is_done, ahead.written_at, ahead.instead, ahead.is_unsent = False, "", None, False


def _following(run: Run, progress: Progress) -> Iterator[_Ahead]:
    """Up to a step that steers the run or needs a value that is yet to be read. The firewall guards the rest."""
    with contextlib.suppress(TaskError):
        for step, path in progress.goal.rest:
            if step.verb not in ACTIONS:
                return
            yield _Ahead(expand_step(step, run.names), path)


def _is_same(one: Element, other: Element) -> bool:
    return (one.frame, one.ref) == (other.frame, other.ref)


def _is_value_of(step: Step, reading: str) -> bool:
    traits, value = traits_of(step.verb), step.value or ""
    if traits.toggles:
        return bool(reading) == (step.verb == "check")
    if traits.selects:
        return shows_option(value, reading)
    return same_value(value, reading) if traits.fills else bool(reading) and reading.endswith(value.rpartition("/")[2])
