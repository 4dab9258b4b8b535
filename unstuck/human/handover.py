"""Hands a stuck goal to a person, and checks for itself what came of that."""

from __future__ import annotations

import contextlib
import json

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import authorize_retry
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.conditions import holds_now
from unstuck.core.incident import Incident, Stop, Trial
from unstuck.core.language import lexicon
from unstuck.core.ports import Question
from unstuck.core.shared_operator import SharedAnswer
from unstuck.core.trace import Symptom
from unstuck.engine.bookkeeping import record_failure, record_step
from unstuck.engine.diagnosis import site_of
from unstuck.engine.incidents import close_incident
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_runner import run_step
from unstuck.human.lessons import keep_lesson
from unstuck.human.questions import QuestionRouter
from unstuck.human.takeover import Takeover
from unstuck.metacog.explain import trial_words
from unstuck.recovery import escalation

HAND_BACK = "hand back"


class OperatorEscalation:
    """The engine's `Escalation`: a person is asked, if the run has one."""

    def __init__(self, questions: QuestionRouter) -> None:
        self._questions = questions

    async def resolve(self, run: Run, progress: Progress, incident: Incident) -> bool:
        handover = _Handover(run, self._questions, progress, incident)
        try:
            while (done := await handover.consult(incident)) is None:
                try:
                    return await handover.try_again()
                except Stuck as stuck:
                    incident = stuck.incident
            record_step(run, progress, skipped=not done)
            return done
        finally:
            self._questions.hang_up()

    async def delegate(self, run: Run, progress: Progress, incident: Incident) -> None:
        handover = _Handover(run, self._questions, progress, incident)
        try:
            while await handover.consult(incident) is None:
                with contextlib.suppress(Stuck):
                    await run_step(run, progress)
                    handover.conclude(instead=False)
                    return
        finally:
            self._questions.hang_up()


class _Handover:
    def __init__(self, run: Run, questions: QuestionRouter, progress: Progress, incident: Incident) -> None:
        self._questions = questions
        self._run, self._progress, self._incident, self._takeover = run, progress, incident, Takeover(run, progress)
        self._scene = Scene(run.world, progress, progress.trouble or Trouble(Symptom.MISSING, ""))
        self._site = site_of(run.world, progress)
        self._was_asked = False

    async def try_again(self) -> bool:
        if not (done := await run_step(self._run, self._progress)):
            record_step(self._run, self._progress, skipped=True)
        self.conclude(instead=False)
        return done

    async def consult(self, incident: Incident) -> bool | None:
        """True when the goal is met, False to skip it, None to pursue it again."""
        run, progress, takeover, reason = self._run, self._progress, self._takeover, escalation.reason_for(incident)
        in_doubt = record_failure(run.world, progress, reason)
        if progress.step.optional and not run.world.ledger.in_doubt():
            progress.drop_dispatch()
            return False
        # A proposal that fails goes back to the model, and a script's probe back to the script.
        is_own_affair = (progress.goal.is_proposed and not in_doubt) or (
            progress.caller and not progress.caller.permits("ask_operator")
        )
        status = escalation.status_for(incident, in_doubt=bool(run.world.ledger.in_doubt()))
        if (
            run.options.strict
            or not self._questions.is_staffed
            or is_own_affair
            or (run.options.in_fleet and status == "failed")
        ):
            raise Stop("failed" if run.options.strict and not in_doubt else status, reason, incident=incident)
        await self._questions.take_line()
        match None if in_doubt or progress.dispatch else self._told_to_another():
            case "helped":
                self._questions.hang_up()
                self._again(incident, in_doubt=False)
                return None
            case "skip":
                return self._settle(False, met=False)
            case "abort":
                raise Stop("failed", f"the operator ended another job at {reason}", final=True)
            case "unanswered":
                raise Stop("needs_human", reason)
        question, showed_before = await self._question(incident, reason, in_doubt), await self._effect_shows()
        while (answer := await self._questions.ask(question, takeover.gesture)) is not None:
            word = answer.strip().lower()
            self._share(word if word == "abort" or (word == "skip" and not takeover.acted) else "helped")
            if word == "abort":
                raise Stop("failed", f"the operator ended the run at {reason}", final=True)
            await takeover.hand_back()
            if word == "skip" or (word == "done" and in_doubt):
                return self._settle(in_doubt, met=word == "done" or takeover.acted)
            if word not in ("retry", HAND_BACK) and (
                not await takeover.follow(answer) or await self._questions.has_more()
            ):
                continue
            if takeover.unsure and not in_doubt and not await self._effect_shows():
                in_doubt, question = (
                    True,
                    escalation.doubt_question(
                        progress.goal.path, f"{progress.step} was made by hand, and {takeover.unsure}"
                    ),
                )
                continue
            # With no stated effect, the write of the goal's own action is all there is to check.
            if (not showed_before and await self._effect_shows()) or (
                takeover.made_it and not takeover.unsure and not progress.step.expect
            ):
                return self._settle(in_doubt, met=True)
            if takeover.made_it and word != "retry":
                run.record.add(
                    "note", text=f"The page does not show {progress.step.expect}. Answer skip if the step is done."
                )
            elif word == "retry" or (not in_doubt and await self._is_unblocked(handed_back=word == HAND_BACK)):
                self._again(incident, in_doubt=in_doubt)
                return None
            elif not in_doubt:
                run.record.add("note", text="The step still cannot go on. Do more, or answer retry or skip.")
        self._share("unanswered")
        raise Stop("needs_human", reason)

    def _told_to_another(self) -> str | None:
        board, progress = self._run.options.shared_operator, self._progress
        if not board or self._was_asked:
            return None
        return board.earlier(
            (self._site, progress.goal.key, self._incident.symptom), str(progress.step), progress.began
        )

    def _share(self, word: str) -> None:
        self._was_asked = True
        if board := self._run.options.shared_operator:
            board.outcomes[self._site, self._progress.goal.key, self._incident.symptom] = SharedAnswer(
                word, str(self._progress.step)
            )

    async def _question(self, incident: Incident, reason: str, in_doubt: bool) -> Question:
        tried, path = list(dict.fromkeys(trial_words(trial) for trial in incident.tried)), self._progress.goal.path
        if in_doubt:
            return escalation.doubt_question(path, reason, tried)
        return escalation.stuck_question(path, reason, tried, await self._likely())

    def _settle(self, in_doubt: bool, *, met: bool) -> bool:
        self.conclude(instead=True)
        if not in_doubt:
            self._progress.drop_dispatch()
        return met

    def _again(self, incident: Incident, *, in_doubt: bool) -> None:
        world, progress = self._run.world, self._progress
        dispatch = progress.dispatch
        progress.start_over()
        if self._takeover.made_it:
            world.ledger.void(progress.goal.path)
            if progress.view.doc and self._takeover.unsure:
                self._run.tracker.give_up([world.history.checkpoint.fact])
        self._takeover.made_it, self._takeover.unsure = False, ""
        if not dispatch:
            return
        # A person's word, or the site's own refusal, shows that it did not take effect.
        progress.note_disproved(in_doubt or incident.symptom != Symptom.UNMET or not dispatch.wrote)
        progress.forget_retries()
        if not authorize_retry(world, progress):
            return
        if self._takeover.acted:
            # What the person entered may differ from what was first sent.
            progress.forget_retries()
        elif progress.view.doc != dispatch.before.doc:
            self._run.tracker.give_up([world.history.checkpoint.fact])

    def conclude(self, *, instead: bool) -> None:
        run, incident, steps = self._run, self._incident, self._takeover.steps
        incident.tried.append(Trial("ask_operator", True, f"ask a person: {'; '.join(map(str, steps))}".rstrip(": ")))
        incident.resolved = True
        close_incident(run, self._progress, incident)
        if self._takeover.reusable:
            keep_lesson(run, self._progress, self._site, incident, steps, instead=instead)

    async def _effect_shows(self) -> bool:
        with contextlib.suppress(Interrupted, Unresponsive):
            return await holds_now(self._run.world, self._progress.step.expect)
        return False

    async def _is_unblocked(self, *, handed_back: bool) -> bool:
        """An action that the site turned down is made again only when the person has said all they will."""
        finished = handed_back or self._questions.is_finished
        with contextlib.suppress(Interrupted, Unresponsive):
            return finished or (not self._progress.dispatch and await self._scene.clears())
        return False

    async def _likely(self) -> list[str]:
        """The page's own controls, those of a dialog first, as answers."""
        with contextlib.suppress(Interrupted, Unresponsive):
            scene = self._scene.anew()
            wanting = [
                f"fill: {_quoted(each.name)}, with: …" for each in (await scene.survey())["wanting"] if each.name
            ]
            controls = [
                each
                for each in await scene.controls()
                if each.enabled and not (each.is_field or each.in_nav) and 0 < len(each.name) < 40
                if each.name != self._progress.name
                and not lexicon.says(each.name, "destructive", "paying", "sign_out", "challenge")
            ]
            controls.sort(key=lambda each: (not each.in_modal, bool(each.record), bool(each.href)))
            steps = [f"{'check' if each.is_toggle else 'click'}: {_quoted(each.name)}" for each in controls]
            return list(dict.fromkeys(wanting + steps))[:4]
        return []


def _quoted(name: str) -> str:
    """A label stays a label in an answer, whatever it holds."""
    plain = name[0].isalnum() and all(char.isalnum() or char in " -." for char in name)
    return name if plain else json.dumps(name.replace("${", "$${"), ensure_ascii=False)
