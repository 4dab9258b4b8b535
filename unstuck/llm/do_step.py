"""Runs a `do` step: from a skill if one serves, else with a model that proposes and is never in charge."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from functools import partial

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.trouble import Trouble
from unstuck.agent.verbs import traits_of
from unstuck.core.errors import TaskError
from unstuck.core.incident import Alarm, Signal, Stop
from unstuck.core.safety.gate import origin_of
from unstuck.core.task import Step, Task, walk
from unstuck.core.trace import Symptom
from unstuck.engine.incidents import stop_for
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.open_ended import doubt_last_write, was_reached
from unstuck.engine.run import Run
from unstuck.engine.step_ids import Position, wording
from unstuck.llm.client import SETTING, Model, ModelUnavailable
from unstuck.llm.executor import Executor
from unstuck.llm.page_summary import summarize
from unstuck.llm.proposals import propose, question
from unstuck.llm.skill_cache import SkillCache, addresses_a_model
from unstuck.recovery.reflections import Reflections
from unstuck.recovery.skills import Skills

_MOST_SETBACKS = 4
_NO_WAY = Alarm((Signal("progress", 1, "no proposal brings the goal nearer"),))


def do_verb(model: Model | None) -> ControlVerb:
    return ControlVerb(partial(_do, model), expects_afterwards=False)


def require_skills(run: Run, task: Task) -> None:
    """For a run without a model. It is called before the first step, so that no run stops half way."""
    for step in (each for each in walk(task.steps) if each.verb == "do"):
        if not (run.learns and Skills(run.store).cards(wording(step))):
            fix = (
                f"Set {SETTING}, or write the steps out, or state the goal with `reach:` and its values with `using:`."
            )
            raise TaskError("`do` needs a language model, and none is set", fix, step.place)


async def _do(model: Model | None, interpreter: Interpreter, step: Step, at: Position) -> None:
    run, attempt = interpreter.run, Executor(interpreter, step, at)
    whole = attempt.whole
    if await was_reached(interpreter, whole):
        return
    # This finds the place again after a resumption or a lapsed login.
    await interpreter.test(
        replace(step, condition=step.expect, timeout=0.01), Position(f"{at.path}/{run.record.id}", at.upcoming, True)
    )
    await attempt.begin()
    skills = SkillCache(attempt, step)
    if await skills.try_skill():
        lacks = ""
    elif model:
        lacks = await _Planning(attempt, model, skills, step).carry_out()
    else:
        lacks = f"no kept skill serves, and {SETTING} is not set"
    if lacks:
        if wrote := attempt.last_write:
            doubt_last_write(run.world, whole, wrote)
        stop = await stop_for(run, whole, Trouble(Symptom.NO_PLAN, lacks), _NO_WAY)
        if wrote or not run.questions.is_staffed:
            raise stop
        whole.amend(
            replace(whole.step, verb="expect", expect=whole.step.condition, condition=None), traits_of("expect")
        )
        await run.escalation.delegate(run, whole, run.incidents[-1])
    run.world.ledger.done(at.path, str(whole.step), whole.goal.number)


class _Planning:
    def __init__(self, attempt: Executor, model: Model, skills: SkillCache, written: Step) -> None:
        # It brings numpy, which a run from a skill does without.
        from unstuck.llm.critic import Critic

        self._attempt, self._model, self._skill_cache, self._run = attempt, model, skills, attempt.run
        self._critic = Critic(attempt.run, model, attempt.whole, attempt.aim)
        self._memory, self._scope = (
            Reflections(attempt.run.store),
            f"{origin_of(attempt.whole.view.url)} {wording(written)}",
        )
        lessons = self._memory.latest("lesson", self._scope, 2) if self._run.learns else []
        self._lessons = "".join(f"\nAn earlier attempt: {each.words}" for each in lessons)
        self._history = [f"{each.step}: done" for each in attempt.made]
        self._was_addressed = False

    async def carry_out(self) -> str:
        """Why the goal was not met, or nothing."""
        met = False
        if self._lessons:
            self._run.think(f"the model is told of {self._lessons.strip().lower()[:300]}")
        try:
            lacks = await self._propose_and_act()
            met = not lacks
        except ModelUnavailable as reason:
            return str(reason)
        except Stop as stop:
            self._leave_lesson(stop.reason)
            raise
        finally:
            self._critic.conclude(met=met)
        if met:
            self._skill_cache.keep(self._model.name, was_addressed=self._was_addressed)
        else:
            self._leave_lesson(lacks)
        return lacks

    async def _propose_and_act(self) -> str:
        attempt, most, setbacks = self._attempt, self._run.world.policy.do_actions, 0
        for _ in range(most):
            with contextlib.suppress(Interrupted):
                made, wrote = len(attempt.made), attempt.last_write
                if ending := await self._one_proposal():
                    return ending
                if await attempt.is_met(patiently=attempt.last_write is not wrote):
                    return ""
                if (setbacks := 0 if len(attempt.made) > made else setbacks + 1) >= _MOST_SETBACKS:
                    return f"{setbacks} proposals running came to nothing, the last being {self._history[-1]}"
        return f"{most} proposals did not lead there; `do_actions` in the policy sets that"

    async def _one_proposal(self) -> str:
        """Returns a reason to end, if there is one."""
        attempt, run, critic = self._attempt, self._run, self._critic
        page = await summarize(run.world, attempt.aim)
        self._was_addressed |= addresses_a_model(page.text)
        goal = f"{attempt.aim}\nIt is done when the page shows {attempt.whole.step.condition}.{self._lessons}"
        operation = await propose(self._model, asked := question(goal, self._history, page), page)
        run.record.add("plan", step=attempt.whole.goal.number, operators=[operation.subgoal, str(operation)])
        if operation.verb == "give_up":
            return f"the model gave up: {operation.subgoal}"
        if await critic.repeats(operation, page) >= 2:
            return f"the model keeps proposing {operation}"
        if operation.verb == "done":
            outcome = "" if await attempt.is_met(patiently=True) else "not so: the page does not show it"
        elif outcome := attempt.objection(operation, page) or "":
            critic.alert("gate", "beyond_mandate", operation, outcome)
        else:
            writes = operation.verb in ("click", "enter") and attempt.may_write(operation, page)
            outcome = await critic.review(operation, asked, page, writes=writes) or await attempt.take(operation, page)
        self._history.append(f"{operation}: {outcome or 'done'}")
        return ""

    def _leave_lesson(self, reason: str) -> None:
        if self._run.learns:
            lesson = self._run.world.redactor.clean(f"{'; '.join(self._history[-5:])}. It failed: {reason}")
            self._memory.add("lesson", self._scope, lesson[-900:])
