"""Runs a `do` step: from a stored skill if one works, else from a model's proposals, each checked first."""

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
from unstuck.llm.client import SETTING, Model, ModelMisconfigured, ModelUnavailable
from unstuck.llm.executor import Executor
from unstuck.llm.page_summary import summarize
from unstuck.llm.proposals import propose, question
from unstuck.llm.skill_cache import SkillCache, looks_like_injection
from unstuck.recovery.reflections import Reflections
from unstuck.recovery.skills import Skills

_MAX_FAILED_PROPOSALS = 4
_NO_PROGRESS = Alarm((Signal("progress", 1, "no proposal makes progress"),))


def do_verb(model: Model | None) -> ControlVerb:
    return ControlVerb(partial(_do, model), expects_afterwards=False)


def require_skills(run: Run, task: Task) -> None:
    """Raises TaskError if a `do` has no stored skill. Without a model, this check precedes the first step."""
    for step in (each for each in walk(task.steps) if each.verb == "do"):
        if not (run.learns and Skills(run.store).cards(wording(step))):
            fix = (
                f"Set {SETTING}, or write the steps out, or state the goal with `reach:` and its values with `using:`."
            )
            raise TaskError("`do` needs a language model, and none is set", fix, step.place)


async def _do(model: Model | None, interpreter: Interpreter, step: Step, at: Position) -> None:
    run, executor = interpreter.run, Executor(interpreter, step, at)
    progress = executor.progress
    if await was_reached(interpreter, progress):
        return
    # Any page step restores the page after a resume or an expired login, and this one has no side effects.
    await interpreter.test(
        replace(step, condition=step.expect, timeout=0.01), Position(f"{at.path}/{run.record.id}", at.upcoming, True)
    )
    await executor.begin()
    skills = SkillCache(executor, step)
    if await skills.try_skill():
        failure = ""
    elif model:
        failure = await _ModelLoop(executor, model, skills, step).run()
    else:
        failure = f"no stored skill works, and {SETTING} is not set"
    if failure:
        if wrote := executor.last_write:
            doubt_last_write(run.world, progress, wrote)
        stop = await stop_for(run, progress, Trouble(Symptom.NO_PLAN, failure), _NO_PROGRESS)
        if wrote or not run.questions.is_staffed:
            raise stop
        progress.amend(
            replace(progress.step, verb="expect", expect=progress.step.condition, condition=None), traits_of("expect")
        )
        await run.escalation.delegate(run, progress, run.incidents[-1])
    run.world.ledger.done(at.path, str(progress.step), progress.goal.number)


class _ModelLoop:
    def __init__(self, executor: Executor, model: Model, skills: SkillCache, written: Step) -> None:
        # The critic imports numpy, which a run from a skill does not need.
        from unstuck.llm.critic import Critic

        self._executor, self._model, self._skill_cache, self._run = executor, model, skills, executor.run
        self._critic = Critic(executor.run, model, executor.progress, executor.instruction)
        self._memory = Reflections(executor.run.store)
        self._scope = f"{origin_of(executor.progress.view.url)} {wording(written)}"
        lessons = self._memory.latest("lesson", self._scope, 2) if self._run.learns else []
        self._lessons = "".join(f"\nAn earlier attempt: {each.words}" for each in lessons)
        self._history = [f"{each.step}: done" for each in executor.executed]
        self._saw_injection = False

    async def run(self) -> str:
        """Returns why the step's `expect` was not met, or an empty string if it was."""
        met = False
        if self._lessons:
            self._run.think(f"the prompt includes {self._lessons.strip().lower()[:300]}")
        try:
            failure = await self._propose_and_act()
            met = not failure
        except ModelUnavailable as reason:
            # After a write, the step must first be recorded as in doubt.
            if isinstance(reason, ModelMisconfigured) and not self._executor.last_write:
                raise reason.error from None
            return str(reason)
        except Stop as stop:
            self._remember_failure(stop.reason)
            raise
        finally:
            self._critic.conclude(met=met)
        if met:
            self._skill_cache.keep(self._model.name, saw_injection=self._saw_injection)
        else:
            self._remember_failure(failure)
        return failure

    async def _propose_and_act(self) -> str:
        executor, limit, failed = self._executor, self._run.world.policy.do_actions, 0
        for _ in range(limit):
            with contextlib.suppress(Interrupted):
                executed, wrote = len(executor.executed), executor.last_write
                if ending := await self._one_proposal():
                    return ending
                if await executor.is_met(patiently=executor.last_write is not wrote):
                    return ""
                if (failed := 0 if len(executor.executed) > executed else failed + 1) >= _MAX_FAILED_PROPOSALS:
                    return f"{failed} proposals in a row failed, the last being {self._history[-1]}"
        return f"{limit} proposals did not complete the step; `do_actions` in the policy sets the limit"

    async def _one_proposal(self) -> str:
        """Gets, checks and executes one proposal. Returns a reason to give up, if there is one."""
        executor, run, critic = self._executor, self._run, self._critic
        page = await summarize(run.world, executor.instruction)
        self._saw_injection |= looks_like_injection(page.text)
        condition = executor.progress.step.condition
        goal = f"{executor.instruction}\nIt is done when the page shows {condition}.{self._lessons}"
        operation = await propose(self._model, request := question(goal, self._history, page), page)
        run.record.add("plan", step=executor.progress.goal.number, operators=[operation.subgoal, str(operation)])
        if operation.verb == "give_up":
            return f"the model gave up: {operation.subgoal}"
        if await critic.repeats(operation, page) >= 2:
            return f"the model keeps proposing {operation}"
        if operation.verb == "done":
            outcome = "" if await executor.is_met(patiently=True) else "not so: the page does not show it"
        elif outcome := executor.objection(operation, page) or "":
            critic.alert("gate", "beyond_mandate", operation, outcome)
        else:
            writes = operation.verb in ("click", "enter") and executor.may_write(operation, page)
            rejection = await critic.review(operation, request, page, writes=writes)
            outcome = rejection or await executor.execute(operation, page)
        self._history.append(f"{operation}: {outcome or 'done'}")
        return ""

    def _remember_failure(self, reason: str) -> None:
        if self._run.learns:
            lesson = self._run.world.redactor.clean(f"{'; '.join(self._history[-5:])}. It failed: {reason}")
            self._memory.add("lesson", self._scope, lesson[-900:])
