"""Hands a stuck goal to a person, and checks for itself what came of that."""

from __future__ import annotations

import contextlib
import time
from dataclasses import asdict

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import withdraw
from unstuck.core import lexicon
from unstuck.core.errors import TaskError
from unstuck.core.incident import Incident, Stop, Trial
from unstuck.core.ports import Question
from unstuck.core.task import Step
from unstuck.core.trace import Symptom
from unstuck.engine.diagnosis import site_of
from unstuck.engine.doubt import close_entry
from unstuck.engine.lessons import effect_shows, hide_codes, is_tied_to_row, keep_lesson, take_step
from unstuck.engine.pursuit import enter, pursue
from unstuck.engine.run import Run, Stuck
from unstuck.metacog.explain import explain, trial_words
from unstuck.recovery import escalation
from unstuck.tasks.loader import parse_answer

_NOT_FOR_ANSWERS = ("for_each", "repeat", "paginate", "if", "include", "ask", "reach", "extract")


async def ask(run: Run, question: Question) -> str | None:
    if not run.options.operator:
        return None
    told = run.world.redactor.clean(asdict(question))
    run.record.add("question", question=told)
    answer = await run.options.operator.ask(
        Question(told["text"], told["kind"], tuple(told["tried"]), tuple(map(tuple, told["choices"])))
    )
    run.record.add("answered", answered=answer is not None)
    return answer


async def achieve(run: Run, goal: Goal) -> bool:
    """True when the goal is met, with a person's help if need be, and False when it is skipped. Raises Stop."""
    handover: _Handover | None = None
    while True:
        try:
            met = await pursue(run, goal)
        except Stuck as stuck:
            handover = handover or _Handover(run, goal, stuck.incident)
            if (settled := await handover.consult(stuck.incident)) is None:
                continue
            enter(run, goal, skipped=not settled)
            return settled
        if not met:
            enter(run, goal, skipped=True)
        if handover:
            handover.conclude(instead=False)
        return met


class _Handover:
    def __init__(self, run: Run, goal: Goal, incident: Incident) -> None:
        self._run, self._goal, self._incident = run, goal, incident
        self._scene = Scene(run.world, goal, goal.trouble or Trouble(Symptom.MISSING, ""))
        self._site, self._taught = site_of(self._scene), list[Step]()
        self._reusable = True

    async def consult(self, incident: Incident) -> bool | None:
        """True when the goal is met, False to skip it, None to pursue it again."""
        run, goal, reason = self._run, self._goal, escalation.reason_for(incident)
        in_doubt = close_entry(run.world, goal, reason)
        if goal.step.optional and not run.world.ledger.in_doubt():
            goal.dispatch = None
            return False
        operator = None if run.options.strict else run.options.operator
        if not operator:
            status = escalation.status_for(incident, in_doubt=bool(run.world.ledger.in_doubt()))
            raise Stop("failed" if run.options.strict and not in_doubt else status, reason)
        tried = [trial_words(trial) for trial in incident.tried]
        question = (
            escalation.doubt_question(reason, tried)
            if in_doubt
            else escalation.stuck_question(reason, tried, await self._likely())
        )
        showed_before = await self._effect_shows()
        while (answer := await ask(run, question)) is not None:
            word = answer.strip().lower()
            if word == "abort":
                raise Stop("failed", f"the operator ended the run at {reason}", final=True)
            if word == "skip" or (word == "done" and in_doubt):
                self.conclude(instead=True)
                goal.dispatch = goal.dispatch if in_doubt else None
                return word == "done" or bool(self._taught)
            if word != "retry" and not await self._follow(answer):
                continue
            if word != "retry" and await operator.has_more():
                continue
            if not showed_before and await self._effect_shows():
                self.conclude(instead=True)
                goal.dispatch = goal.dispatch if in_doubt else None
                return True
            if word == "retry" or (not in_doubt and await self._is_unblocked()):
                self._again(incident, in_doubt=in_doubt)
                return None
        raise Stop("needs_human", reason)

    async def _follow(self, answer: str) -> bool:
        run = self._run
        try:
            step = parse_answer(answer)
            if step.verb in _NOT_FOR_ANSWERS:
                raise TaskError(f"`{step.verb}` cannot be an answer", "Give one action, such as `click: Save`.")
            hide_codes(run, step)
            taught = await take_step(run, self._goal, step, len(self._taught), pursue, timeout=6)
            self._reusable &= not is_tied_to_row(self._goal, taught)
        except TaskError as error:
            run.record.add("note", text=str(error))
        except Stuck as stuck:
            if any(entry.path.endswith("~taught") for entry in run.world.ledger.in_doubt()):
                raise Stop("needs_human", escalation.reason_for(stuck.incident)) from None
            run.record.add("note", text=f"That step could not be done: {stuck.incident.seen}")
        else:
            self._taught.append(step)
            return True
        return False

    def _again(self, incident: Incident, *, in_doubt: bool) -> None:
        world, goal = self._run.world, self._goal
        goal.began, goal.withheld, dispatch = time.monotonic(), [], goal.dispatch
        goal.passed_over.clear()
        if not dispatch:
            return
        # A person's word, or the site's own refusal, shows that it did not take effect.
        dispatch.disproved = in_doubt or incident.symptom != Symptom.UNMET or not dispatch.wrote
        # What the person entered may differ from what was first sent.
        goal.earlier.clear()
        if withdraw(world, goal):
            if self._taught:
                goal.earlier.clear()
            elif goal.view.doc != dispatch.before.doc:
                self._run.mind.give_up([world.journey.leg.fact])

    def conclude(self, *, instead: bool) -> None:
        incident = self._incident
        incident.tried.append(Trial("ask_operator", True, "; ".join(map(str, self._taught)) or "ask the operator"))
        incident.resolved, incident.explanation = True, explain(incident)
        if self._reusable:
            keep_lesson(self._run, self._goal, self._site, incident, self._taught, instead=instead)

    async def _effect_shows(self) -> bool:
        with contextlib.suppress(Interrupted, Unresponsive):
            return await effect_shows(self._run, self._goal)
        return False

    async def _is_unblocked(self) -> bool:
        """An action that the site turned down is made again only when the person has said all they will."""
        operator = self._run.options.operator
        if self._goal.dispatch:
            return bool(operator and operator.is_finished)
        with contextlib.suppress(Interrupted, Unresponsive):
            return await self._scene.clears() or bool(operator and operator.is_finished)
        return False

    async def _likely(self) -> list[str]:
        """The page's own controls, those of a dialog first, as answers."""
        with contextlib.suppress(Interrupted, Unresponsive):
            scene = self._scene.anew()
            wanting = [f"fill: {each.name}, with: …" for each in (await scene.survey())["wanting"] if each.name]
            controls = [
                each
                for each in await scene.controls()
                if each.enabled and not each.is_field and 0 < len(each.name) < 40
            ]
            controls = [
                each
                for each in controls
                if not each.in_nav and not lexicon.says(each.name, "destructive", "paying", "sign_out")
            ]
            controls.sort(key=lambda each: (not each.in_modal, bool(each.record), bool(each.href)))
            steps = [
                f"{'check' if each.is_toggle else 'click'}: {each.name}"
                for each in controls
                if each.name != self._goal.name
            ]
            return list(dict.fromkeys(wanting + steps))[:4]
        return []
