"""`reach`: the planner chooses each action, and each is run as a step like any other."""

from __future__ import annotations

import contextlib

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.progress import Progress
from unstuck.agent.reach import Choice, ReachPlanner
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.blockers import dismiss_blocker
from unstuck.agent.tactics.remedy import Advice
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.conditions import holds
from unstuck.core.incident import Alarm, Signal, Stop
from unstuck.core.task import Step
from unstuck.core.trace import Symptom
from unstuck.engine.incidents import stop_for
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.open_ended import doubt_last_write, is_met, start_part, was_reached
from unstuck.engine.step_ids import Position

_MOST_ACTIONS = 200
_POLL = 0.2
_NO_WAY = Alarm((Signal("progress", 1, "no operator brings the goal nearer"),))


async def _reach(interpreter: Interpreter, step: Step, at: Position) -> None:
    run, whole = interpreter.run, interpreter.start(step, at)
    if "planner" in run.options.without:
        reason = f"step {whole.goal.number} at {step.place}: `reach` needs the planner, which is switched off"
        raise Stop("failed", reason)
    if await was_reached(interpreter, whole):
        return
    planner = ReachPlanner(whole.step)
    if not (lacks := await _Search(interpreter, planner, whole).run(step, at)):
        run.world.ledger.done(at.path, str(whole.step), whole.goal.number)
        return
    last = run.world.last
    if last and last.wrote and last.goal.path.startswith(at.path) and not planner.unused:
        doubt_last_write(run.world, whole, last)
    raise await stop_for(run, whole, Trouble(Symptom.NO_PLAN, lacks), _NO_WAY)


class _Search:
    def __init__(self, interpreter: Interpreter, planner: ReachPlanner, whole: Progress) -> None:
        self._interpreter, self._planner, self._whole = interpreter, planner, whole
        self._run, self._world = interpreter.run, interpreter.run.world
        # How often the page showed the wanted text before anything was done.
        self._stale = 0

    async def run(self, written: Step, at: Position) -> str:
        """Why the condition was not reached, or nothing."""
        whole = self._whole
        for number in range(_MOST_ACTIONS):
            path = f"{at.path}/{self._run.record.id}.{number}"
            # This also notices an error page or an expired login, and waits for a page that is still changing.
            test = await self._interpreter.test(written, Position(path, at.upcoming, in_loop=True))
            whole.note_view(test.view)
            if not number and whole.step.using and test.value:
                self._stale = test.view.text_count
            if is_met(whole, bool(test.value), self._stale, acted=number > 0):
                return ""
            if isinstance(choice := await self._choose(), str):
                return choice
            if choice:
                await self._interpreter.achieve(part := start_part(whole, choice.step, path, choice.element))
                self._planner.entered(choice, part.dispatch.before if part.dispatch else whole.view, wrote=part.wrote)
        return f"{_MOST_ACTIONS} actions did not lead there"

    async def _choose(self) -> Choice | str | None:
        """The next action, why there is none, or None when the page should be looked at again."""
        world, whole, waited = self._world, self._whole, 0.0
        while True:
            with contextlib.suppress(Interrupted):
                if not self._awaits_reply(waited):
                    scene = Scene(world, whole, Trouble(Symptom.MISSING, ""))
                    if not isinstance(choice := await self._planner.choose(scene), str):
                        return choice
                    if await self._clears_blocker(scene):
                        return None
                    if whole.view.idle or waited > (whole.step.timeout or world.policy.confirm_timeout):
                        return choice
                await world.session.pause(_POLL)
                waited += _POLL
                if await self._is_met_now():
                    return None

    def _awaits_reply(self, waited: float) -> bool:
        """After a write, a button that is still there is not pressed until the page has had time to answer."""
        last, whole = self._world.last, self._whole
        just_wrote = bool(last and last.wrote and last.goal.path.startswith(whole.goal.path))
        return just_wrote and not whole.view.idle and waited < self._world.policy.patience

    async def _clears_blocker(self, scene: Scene) -> bool:
        remedy = None if self._run.options.strict else await dismiss_blocker(scene, Advice())
        return bool(remedy and remedy.hopeful)

    async def _is_met_now(self) -> bool:
        whole, condition = self._whole, self._whole.step.condition
        assert condition
        view = whole.note_view(await self._world.look(condition))
        return is_met(whole, await holds(self._world, condition, view), self._stale, acted=True)


VERB = ControlVerb(_reach)
