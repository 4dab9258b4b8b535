"""The recovery of one goal: its incidents, the remedies tried for each, and what is learned from them."""

from __future__ import annotations

import contextlib
import time
from dataclasses import asdict, dataclass

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.registry import TACTICS
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.core.incident import Alarm, Diagnosis, Hypothesis, Incident, Trial
from unstuck.core.templates import generalise, specialise
from unstuck.core.trace import Symptom
from unstuck.engine.diagnosis import diagnose, note_diagnosis, problem_of, site_of
from unstuck.engine.heals import note_heal
from unstuck.engine.incidents import close_incident, open_incident
from unstuck.engine.replay import RunStep
from unstuck.engine.run import Run, Stuck
from unstuck.human.lessons import replay_lesson, telling_words
from unstuck.llm.recovery import ask_model
from unstuck.metacog.abduction import knowledge, lessons_of
from unstuck.metacog.consensus import is_vote
from unstuck.recovery.cases import Problem
from unstuck.recovery.controller import Controller, Option, cause_cured_by
from unstuck.recovery.strategies import ASK_MODEL, LESSON, strategies

_WAITING = (Symptom.UNMET, Symptom.BUSY, Symptom.WRITE_PENDING)
_SETBACKS = (Symptom.ERROR_PAGE, Symptom.UNRESPONSIVE, Symptom.BUSY, Symptom.LOGIN_PAGE)
_FINDING_ANOTHER = ("relocate", "forage", "move_on", "vision", ASK_MODEL)
HASTE = 0.1


@dataclass(slots=True)
class _Attempt:
    option: Option
    remedy: Remedy
    trial: Trial
    problem: Problem
    # The incident's first diagnosis, which the outcome will judge, and the one that this remedy was chosen by.
    first: Diagnosis
    latest: Diagnosis
    began: float
    until: float
    was_busy: bool
    had_acted: bool


class RecoveryLoop:
    def __init__(self, run: Run, goal: Goal, run_step: RunStep) -> None:
        self._run, self._goal, self._run_step = run, goal, run_step
        self._controller = Controller(run.world.policy, run.options.without)
        self.start_clock()
        self._attempts: list[_Attempt] = []
        self._current: _Attempt | None = None
        self._first: Diagnosis | None = None
        self._opened_at = 0.0
        self._pictured: int | None = None
        self._in_vain: set[tuple[str, str, str]] = set()
        self._known: set[str] | None = None
        self.incident: Incident | None = None

    def start_clock(self) -> None:
        step = self._goal.step
        pause = float(step.value or 0) if step.verb == "wait" else 0
        self._deadline = time.monotonic() + pause + (step.timeout or self._run.world.policy.step_timeout)

    @property
    def overdue(self) -> bool:
        return time.monotonic() > self._deadline or bool(self._goal.caller and self._goal.caller.is_overdue)

    def patience(self) -> float | None:
        """The dead band: shorter for a fault that this step is known for, longer where the step asks for time."""
        goal, trouble = self._goal, self._goal.trouble
        if not trouble:
            return None
        if self._known is None and trouble.symptom not in _WAITING:
            cases = self._run.cases.of_step(site_of(self._run.world, goal), goal.key) if self._run.learns else []
            self._known = {
                c.problem.symptom for c in cases if c.successes > c.failures and strategies()[c.strategy].cost < 1
            }
        if trouble.symptom not in _WAITING and trouble.symptom in (self._known or ()) and not self.incident:
            return HASTE
        if goal.step.timeout and not self._attempts and trouble.symptom is not Symptom.COVERED:
            share = 1.0 if goal.step.optional else 0.75 if trouble.symptom in _WAITING else 0.5
            return max(goal.step.timeout * share, self._run.world.policy.patience)
        return None

    def is_due(self, alarm: Alarm | None) -> bool:
        """Whether it is time for a remedy, or the last one should still be given its chance."""
        current, goal = self._current, self._goal
        assert goal.trouble
        if not current or not self.incident or not current.remedy.patience:
            return alarm is not None or bool(current and not current.remedy.hopeful and not current.remedy.gives_up)
        now = time.monotonic()
        if current.was_busy and not goal.view.busy:
            current.until = min(current.until, now + self._run.world.policy.patience)
        if goal.trouble.symptom != self.incident.symptom and goal.trouble.symptom not in _WAITING:
            return alarm is not None
        return now > current.until or self.overdue or goal.trouble.definite or (goal.view.idle and alarm is not None)

    async def recover(self, alarm: Alarm | None) -> bool:
        """Applies the next remedy. True when that met the goal. Raises Stuck when there is none."""
        run, goal = self._run, self._goal
        assert goal.trouble
        if run.before_remedy:
            await run.before_remedy(goal)
        if await self._review():
            return False
        scene = Scene(run.world, goal, goal.trouble)
        diagnosis = await diagnose(run, scene, self._controller.doubts())
        if not (incident := self.incident):
            await self.picture_after()
            signals = alarm.signals if alarm else [each for each in run.monitor.signals if is_vote(each)]
            incident = self.incident = open_incident(run, goal, scene.trouble, diagnosis, signals)
            self._first, self._opened_at, self._pictured = diagnosis, time.monotonic(), incident.number - 1
            await run.screenshots.keep(self._pictured, "before", goal)
        problem = problem_of(run, scene, diagnosis)
        precedents = run.cases.retrieve(problem) if run.learns else []
        for option in self._controller.options(problem.symptom, diagnosis, precedents, overdue=self.overdue):
            if run.options.strict and (option.strategy.name != "wait" or diagnosis.best.cause != "loading"):
                continue
            if goal.caller and not goal.caller.permits(option.strategy.name):
                continue
            if goal.is_proposed and option.strategy.name in _FINDING_ANOTHER:
                continue
            began, situation = time.monotonic(), (option.strategy.name, problem.symptom, goal.view.content)
            if situation not in self._in_vain and (remedy := await self._apply(option, scene)):
                if not remedy.hopeful:
                    self._in_vain.add(situation)
                self._begin(incident, option, remedy, problem, diagnosis, began)
                return remedy.meets_goal
        raise Stuck(incident)

    async def picture_after(self) -> None:
        if self._pictured is not None:
            await self._run.screenshots.keep(self._pictured, "after", self._goal)
        self._pictured = None

    async def _review(self) -> bool:
        """Judges the last remedy by the trouble that there is now. True when it had to be undone first."""
        current, incident, goal = self._current, self.incident, self._goal
        assert goal.trouble
        if not current or not incident:
            return False
        self._current, symptom = None, goal.trouble.symptom
        acted_since = bool(goal.dispatch) and not current.had_acted
        gained = symptom != incident.symptom and (acted_since or symptom not in _SETBACKS)
        worked = current.remedy.hopeful and (gained or current.option.strategy.checks_itself)
        self._judge(incident, current, worked=worked)
        if worked or symptom != incident.symptom:
            self._close(incident)
            self._controller.moved_on()
        if worked or not current.remedy.undo or not authorize_retry(self._run.world, goal):
            return False
        await current.remedy.undo()
        self._run.tracker.give_up(fact for fact in current.remedy.gives_up if fact != SIGNED_IN)
        self._run.monitor.reset()
        return True

    async def _apply(self, option: Option, scene: Scene) -> Remedy | None:
        name, params = option.strategy.name, dict[str, object]()
        try:
            params = specialise(option.case.params, self._goal.row) if option.case else {}
        except KeyError:
            if name == LESSON:
                return None
        if name == LESSON:
            return await replay_lesson(self._run, scene, params, self._run_step)
        uses = self._controller.uses
        advice = Advice(params, uses[name], frozenset(uses), option.persistence, self._deadline - time.monotonic())
        try:
            if name == ASK_MODEL:
                return await ask_model(self._run, scene, advice)
            return await TACTICS[name](scene, advice)
        except (Interrupted, Unresponsive):
            # What it had done so far is unknown, so the page must be looked at again.
            return Remedy(f"{name.replace('_', ' ')}, during which the page changed")

    def _begin(
        self, incident: Incident, option: Option, remedy: Remedy, problem: Problem, diagnosis: Diagnosis, began: float
    ) -> None:
        run, goal, name = self._run, self._goal, option.strategy.name
        assert self._first
        self._controller.began(name)
        self._deadline += remedy.demanded
        if remedy.hopeful and not remedy.patience:
            # A remedy made at the last moment still gets the time to show its effect.
            self._deadline = max(self._deadline, time.monotonic() + run.world.policy.patience)
        given_up = [str(fact) for fact in run.tracker.give_up(remedy.gives_up)]
        incident.retracted += [fact for fact in given_up if fact not in incident.retracted][:8]
        if option.case and remedy.hopeful:
            incident.case = option.case.id
        trial = Trial(name, detail=remedy.detail)
        incident.tried.append(trial)
        until, acted = time.monotonic() + remedy.patience, goal.dispatch is not None
        self._current = _Attempt(
            option, remedy, trial, problem, self._first, diagnosis, began, until, goal.view.busy, acted
        )
        self._attempts.append(self._current)
        case = option.case.id if option.case else None
        run.record.add(
            "trying", step=goal.number, strategy=name, detail=remedy.detail, case=case, gives_up=given_up[:8]
        )
        run.monitor.reset()

    def _judge(self, incident: Incident, attempt: _Attempt, *, worked: bool) -> None:
        attempt.trial.worked, attempt.trial.seconds = worked, round(time.monotonic() - attempt.began, 3)
        incident.resolved = worked
        if not worked:
            self._controller.failed(attempt.trial.strategy)
        elif cause := attempt.remedy.cause:
            # The model's hypothesis counts once its remedy has worked.
            own = knowledge()[0][cause]
            incident.cause, incident.diagnosis = cause, own.family
            incident.hypotheses.insert(0, Hypothesis(cause, own.family, incident.confidence, own.words))
        elif attempt.latest.best.cause == cause_cured_by(attempt.trial.strategy, attempt.latest):
            note_diagnosis(incident, attempt.latest)
        self._run.record.add("tried", step=self._goal.number, **asdict(attempt.trial))

    def _close(self, incident: Incident) -> None:
        incident.seconds = round(time.monotonic() - self._opened_at, 3)
        self.incident = None
        close_incident(self._run, self._goal, incident)

    def end(self, *, met: bool) -> None:
        """Only now is a remedy known to have worked, and only now is it retained."""
        if self.incident:
            if self._current:
                self._judge(
                    self.incident,
                    self._current,
                    worked=met and (self._current.remedy.hopeful or self._current.remedy.meets_goal),
                )
            self.incident.resolved = met
            self._close(self.incident)
        run, words = self._run, telling_words(self._goal) if self._attempts else {}
        if met and (helped := [each.remedy for each in self._attempts if each.trial.worked]):
            note_heal(run, self._goal, helped)
        for attempt in self._attempts if run.learns and self._goal.key else ():
            trial = attempt.trial
            if trial.worked and not met:
                continue
            taught = attempt.option.case if trial.strategy == LESSON else None
            params = taught.params if taught else run.world.redactor.clean(generalise(attempt.remedy.params, words))
            run.cases.retain(
                taught.problem if taught else attempt.problem, trial.strategy, params, trial.worked, trial.seconds
            )
            if trial.worked and (cause := cause_cured_by(trial.strategy, attempt.latest)):
                run.store.add_counts(lessons_of(attempt.first, attempt.problem.symptom, cause))

    async def abandon(self, stuck: Stuck) -> Stuck:
        """Leaves the page as it was found, as far as that can be done, and names this goal's own incident."""
        current = self._current
        if current and current.remedy.undo:
            with contextlib.suppress(Interrupted, Unresponsive):
                await current.remedy.undo()
        own = self.incident
        if own and own is not stuck.incident:
            self._goal.withhold(f"on the way back, {stuck.incident.seen}")
        self.end(met=False)
        return Stuck(own or stuck.incident)
