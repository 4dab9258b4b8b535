"""The recovery of one step: its incidents, and the remedies tried for each."""

from __future__ import annotations

import contextlib
import time
from dataclasses import asdict, replace

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.history import SIGNED_IN
from unstuck.agent.locate.advice import nearest_targets
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.core.incident import Alarm, Diagnosis, Hypothesis, Incident, Trial
from unstuck.core.ports import Fact
from unstuck.core.templates import specialise
from unstuck.core.trace import Event, Symptom
from unstuck.engine.choosing import Chooser, Shortlist
from unstuck.engine.diagnosis import diagnose, note_diagnosis, problem_of, site_of
from unstuck.engine.incidents import close_incident, new_incident, raise_alert
from unstuck.engine.learning import AppliedRemedy, learn
from unstuck.engine.rows import row_names
from unstuck.engine.run import Run, Stuck
from unstuck.metacog.abduction import knowledge, no_diagnosis
from unstuck.metacog.consensus import is_vote
from unstuck.recovery.cases import Problem
from unstuck.recovery.controller import Option, cause_cured_by
from unstuck.recovery.strategies import strategies

_WAITING = (Symptom.UNMET, Symptom.BUSY, Symptom.WRITE_PENDING)
_SETBACKS = (Symptom.ERROR_PAGE, Symptom.UNRESPONSIVE, Symptom.BUSY, Symptom.LOGIN_PAGE)
# Seconds before an alert, for a fault that the step has had before and that is cheap to fix.
SHORT_PATIENCE = 0.1


class RecoveryLoop:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self._progress, self._policy = run, progress, run.world.policy
        self._chooser = Chooser(run, progress)
        self._controller = self._chooser.controller
        self.start_clock()
        self._applied: list[AppliedRemedy] = []
        self._current: AppliedRemedy | None = None
        self._first_diagnosis: Diagnosis | None = None
        self._opened_at = self._waited = 0.0
        self._pictured: int | None = None
        self._known_symptoms: set[str] | None = None
        self.incident: Incident | None = None

    def start_clock(self) -> None:
        step = self._progress.step
        pause = float(step.value or 0) if self._progress.traits.pauses else 0
        self._timeout = step.timeout or self._policy.step_timeout
        self._deadline = time.monotonic() + pause + self._timeout

    def note(self, event: Event, alarm: Alarm | None) -> None:
        """Waiting for a page that was at work must not use up the time for its recovery, up to half a timeout."""
        if self._applied or event.symptom is Symptom.WRITE_PENDING:
            return
        self._waited += event.seconds * event.working
        if alarm:
            self._deadline += min(self._waited, self._timeout / 2)
            self._waited = 0.0
            if event.working and not event.definite:
                self._controller.began("wait")
                self._controller.failed("wait")

    @property
    def overdue(self) -> bool:
        caller = self._progress.caller
        return time.monotonic() > self._deadline or bool(caller and caller.is_overdue)

    def patience(self) -> float | None:
        """The monitor's dead band: short for a known fault, and else by the step's `timeout` or its usual time."""
        step, trouble = self._progress.step, self._progress.trouble
        if not trouble:
            return None
        caller = self._progress.caller
        if caller and caller.has_timed_out and not self._applied and trouble.symptom is not Symptom.WRITE_PENDING:
            return SHORT_PATIENCE
        if trouble.symptom not in _WAITING and self.is_known(trouble.symptom) and not self.incident:
            return SHORT_PATIENCE
        if step.timeout and not self._applied and trouble.symptom is not Symptom.COVERED:
            share = 1.0 if step.optional else 0.75 if trouble.symptom in _WAITING else 0.5
            return max(step.timeout * share, self._policy.patience)
        return None if self._applied or step.timeout else self._usual_patience()

    def _usual_patience(self) -> float | None:
        """By the job's baseline. It is never shortened where finding nothing is an answer, nor after a write."""
        progress, default = self._progress, self._policy.patience
        usual = self._run.baseline.patience(progress.goal.key, default)
        may_find_nothing = progress.step.optional or progress.traits.outputs or progress.goal.turns_page
        if usual == default or (usual < default and (may_find_nothing or progress.wrote)):
            return None
        return min(usual, max(default, 0.75 * self._timeout))

    def is_known(self, symptom: Symptom) -> bool:
        if self._known_symptoms is None:
            run, progress = self._run, self._progress
            cases = run.cases.of_step(site_of(run.world, progress), progress.goal.key) if run.learns else []
            cheap = {name for name, each in strategies().items() if each.cost < 1}
            proven = (case for case in cases if case.successes > case.failures and case.strategy in cheap)
            self._known_symptoms = {case.problem.symptom for case in proven}
        return symptom in self._known_symptoms

    def is_due(self, alarm: Alarm | None) -> bool:
        """Whether it is time for a remedy, or the last one should still be given its chance."""
        current = self._current
        if current and self.incident and current.remedy.patience:
            return self._is_wait_over(current, self.incident, alarm)
        return alarm is not None or bool(current and not current.remedy.hopeful and not current.remedy.gives_up)

    def _is_wait_over(self, current: AppliedRemedy, incident: Incident, alarm: Alarm | None) -> bool:
        view, trouble, now = self._progress.view, self._progress.trouble, time.monotonic()
        assert trouble
        if current.was_busy and not view.busy:
            current.until = min(current.until, now + self._policy.patience)
        if trouble.symptom != incident.symptom and trouble.symptom not in _WAITING:
            return alarm is not None
        return now > current.until or self.overdue or trouble.definite or (view.idle and alarm is not None)

    async def recover(self, alarm: Alarm | None) -> bool:
        """Applies the next remedy. True when that completed the step. Raises Stuck when there is none."""
        run, progress = self._run, self._progress
        assert progress.trouble
        if progress.trouble.is_internal_error or progress.trouble.needs_setting:
            raise Stuck(self.incident or self._report_without_remedy())
        if run.before_remedy:
            await run.before_remedy(progress)
        if await self._review(progress.trouble.symptom):
            return False
        scene, chooser = Scene(run.world, progress, progress.trouble), self._chooser
        diagnosis = await diagnose(run, scene, self._controller.doubts(), chooser.assumptions.probes)
        problem = problem_of(run, scene, diagnosis)
        precedents = chooser.precedents(problem)
        self._note_restored(chooser.revise(problem, diagnosis, precedents), "the evidence has changed")
        tried = set[str]()
        while True:
            shortlist = chooser.choose(problem, diagnosis, precedents, overdue=self.overdue)
            incident = self.incident or await self._open(scene, diagnosis, alarm, shortlist)
            shortlist.note_in(incident)
            for option in (each for each in shortlist.options if each.strategy.name not in tried):
                tried.add(option.strategy.name)
                began = time.monotonic()
                situation = (option.strategy.name, problem.symptom, progress.view.content)
                if remedy := await self._apply(option, scene):
                    if not remedy.hopeful:
                        chooser.in_vain.add(situation)
                    self._begin(incident, option, remedy, problem, diagnosis, began)
                    return remedy.meets_goal
            if not (shortlist.ruled_out and (restored := chooser.assumptions.disprove())):
                raise Stuck(incident)
            self._note_restored(restored, "nothing that would cure that cause helps")

    def _note_restored(self, restored: list[Fact], why: str) -> None:
        """What the incident had listed as given up, and what that ruled out, no longer is."""
        incident, names = self.incident, [str(fact) for fact in restored]
        if not incident or not (listed := [name for name in names if name in incident.retracted]):
            return
        still = self._chooser.assumptions.retracted
        incident.retracted = [each for each in incident.retracted if each not in listed]
        incident.ruled_out = [each for each in incident.ruled_out if still & set(strategies()[each].rests_on)]
        self._run.record.add("restored", step=self._progress.goal.number, beliefs=listed, why=why)

    def _report_without_remedy(self) -> Incident:
        assert self._progress.trouble
        is_internal_error = self._progress.trouble.is_internal_error
        why = (
            "the fault is in unstuck, and not in the site"
            if is_internal_error
            else "the browser lacks a setting for this site"
        )
        self._opened_at, diagnosis = time.monotonic(), no_diagnosis(why)
        self.incident = new_incident(self._progress, self._progress.trouble, diagnosis, [])
        raise_alert(self._run, self.incident)
        return self.incident

    async def picture_after(self) -> None:
        if self._pictured is not None:
            await self._run.screenshots.keep(self._pictured, "after", self._progress)
        self._pictured = None

    async def _open(self, scene: Scene, diagnosis: Diagnosis, alarm: Alarm | None, shortlist: Shortlist) -> Incident:
        run = self._run
        await self.picture_after()
        signals = alarm.signals if alarm else [each for each in run.monitor.signals if is_vote(each)]
        trouble = scene.trouble
        # A known fault has a known remedy, and needs no advice.
        if trouble.symptom is Symptom.MISSING and not self.is_known(trouble.symptom):
            with contextlib.suppress(Interrupted, Unresponsive):
                trouble = replace(trouble, seen=trouble.seen + await nearest_targets(run.world, self._progress))
        incident = self.incident = new_incident(self._progress, trouble, diagnosis, signals)
        shortlist.note_in(incident)
        raise_alert(run, incident, shortlist.doing)
        self._first_diagnosis, self._opened_at, self._pictured = diagnosis, time.monotonic(), incident.number - 1
        await run.screenshots.keep(self._pictured, "before", self._progress)
        return incident

    async def _review(self, symptom: Symptom) -> bool:
        """Judges the last remedy by the symptom that there is now. True when it had to be undone first."""
        current, incident, progress = self._current, self.incident, self._progress
        if not current or not incident:
            return False
        self._current, has_changed = None, symptom != incident.symptom
        acted_since = bool(progress.dispatch) and not current.had_acted
        gained = has_changed and (acted_since or symptom not in _SETBACKS)
        worked = current.remedy.hopeful and (gained or current.option.strategy.checks_itself)
        self._judge(incident, current, worked=worked)
        if worked or has_changed:
            self._close(incident)
            self._controller.moved_on()
        return not worked and await self._undo(current.remedy)

    async def _undo(self, remedy: Remedy) -> bool:
        if not remedy.undo or not authorize_retry(self._run.world, self._progress):
            return False
        await remedy.undo()
        self._run.tracker.give_up(fact for fact in remedy.gives_up if fact != SIGNED_IN)
        self._run.monitor.reset()
        return True

    async def _apply(self, option: Option, scene: Scene) -> Remedy | None:
        name, params, uses = option.strategy.name, dict[str, object](), self._controller.uses
        # The case may need a variable that this row lacks.
        with contextlib.suppress(KeyError):
            row = {**self._progress.goal.row, **row_names(self._progress)}
            params = specialise(option.case.params, row) if option.case else {}
        advice = Advice(params, uses[name], frozenset(uses), option.persistence, self._deadline - time.monotonic())
        try:
            return await self._run.tactics[name](scene, advice)
        except (Interrupted, Unresponsive):
            # What it had done so far is unknown, so the page must be looked at again.
            return Remedy(f"{name.replace('_', ' ')}, during which the page changed")

    def _begin(
        self, incident: Incident, option: Option, remedy: Remedy, problem: Problem, diagnosis: Diagnosis, began: float
    ) -> None:
        run, progress, name = self._run, self._progress, option.strategy.name
        assert self._first_diagnosis
        self._controller.began(name)
        self._deadline += remedy.demanded
        if remedy.hopeful and not remedy.patience:
            # A remedy made at the last moment still gets the time to show its effect.
            self._deadline = max(self._deadline, time.monotonic() + self._policy.patience)
        facts = run.tracker.give_up(remedy.gives_up)
        given_up = [] if "planner" in run.options.without else [str(fact) for fact in facts]
        incident.retracted += [fact for fact in given_up if fact not in incident.retracted][:8]
        case = option.case.id if option.case else None
        if option.case and remedy.hopeful:
            incident.case = case
        incident.tried.append(trial := Trial(name, detail=remedy.detail))
        self._current = AppliedRemedy(
            option,
            remedy,
            trial,
            problem,
            first=self._first_diagnosis,
            latest=diagnosis,
            began=began,
            until=time.monotonic() + remedy.patience,
            was_busy=progress.view.busy,
            had_acted=progress.dispatch is not None,
        )
        self._applied.append(self._current)
        step = progress.goal.number
        run.record.add("trying", step=step, strategy=name, detail=remedy.detail, case=case, gives_up=given_up[:8])
        run.monitor.reset()

    def _judge(self, incident: Incident, applied: AppliedRemedy, *, worked: bool) -> None:
        applied.trial.worked, applied.trial.seconds = worked, round(time.monotonic() - applied.began, 3)
        incident.resolved = worked
        if not worked:
            self._controller.failed(applied.trial.strategy)
        elif cause := applied.remedy.cause:
            # The model's hypothesis counts once its remedy has worked.
            own = knowledge()[0][cause]
            incident.cause, incident.diagnosis = cause, own.family
            incident.hypotheses.insert(0, Hypothesis(cause, own.family, incident.confidence, own.words))
        elif applied.latest.best.cause == cause_cured_by(applied.trial.strategy, applied.latest):
            note_diagnosis(incident, applied.latest)
        self._run.record.add("tried", step=self._progress.goal.number, **asdict(applied.trial))

    def _close(self, incident: Incident) -> None:
        incident.seconds = round(time.monotonic() - self._opened_at, 3)
        self.incident = None
        close_incident(self._run, self._progress, incident)

    def end(self, *, done: bool) -> None:
        """Only now is a remedy known to have worked, and only now is it remembered."""
        self._chooser.assumptions.forget()
        if incident := self.incident:
            if current := self._current:
                self._judge(incident, current, worked=done and (current.remedy.hopeful or current.remedy.meets_goal))
            incident.resolved = done
            self._close(incident)
        if self._applied:
            learn(self._run, self._progress, self._applied, done=done)

    async def abandon(self, stuck: Stuck) -> Stuck:
        """Leaves the page as it was found, as far as that can be done, and names this step's own incident."""
        current = self._current
        if current and current.remedy.undo:
            with contextlib.suppress(Interrupted, Unresponsive):
                await current.remedy.undo()
        own = self.incident
        if own and own is not stuck.incident:
            self._progress.withhold(f"on the way back, {stuck.incident.seen}")
        self.end(done=False)
        return Stuck(own or stuck.incident)
