"""`paginate`: runs steps on each page of a list."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.locate.substitutes import find_substitute, leads_to_next_page
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.task import Step
from unstuck.engine.control._loops import endless, limit_reached
from unstuck.engine.interpreter import LOOK_AHEAD, ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _paginate(interpreter: Interpreter, step: Step, at: Position) -> None:
    world, part = interpreter.run.world, replace(step, steps=(), expect=None, optional=False)
    pages = _Pages()

    async def peek(where: Position) -> Progress:
        await interpreter.achieve(progress := interpreter.start(step, where, replace(part, verb="peek")), listed=False)
        return progress

    pages.note((await peek(at.round(0).child("first"))).view)
    for number in range(world.policy.loop_rounds):
        here = at.round(number)
        with interpreter.round():
            await interpreter.block(step.steps, here)
        # These looks are as patient as any outside a loop: a wrong "last page" passes off half a list as the whole.
        patiently = replace(here, in_loop=False)
        pages.note((before := await peek(patiently.child("peek"))).view)
        on_next = replace(here.child("next"), upcoming=step.steps[:LOOK_AHEAD])
        click = start(replace(interpreter.goal(step, on_next, replace(part, verb="click")), may_be_inert=True))
        if not before.value and not await _was_renamed(world, click, before, is_first=not number):
            return
        await interpreter.achieve(click)
        after = await peek(patiently.child("after"))
        if not pages.is_new(after.view, before.view):
            return
        pages.note(after.view)
    raise await endless(interpreter, step, at, limit_reached("the policy allows no more rounds"), number + 1)


async def _was_renamed(world: World, click: Progress, peek: Progress, *, is_first: bool) -> bool:
    if peek.recalled:
        return click.goal.path in world.ledger.earlier
    assert click.step.target
    with contextlib.suppress(Interrupted, Unresponsive):
        click.note_view(peek.view)
        if not any(await world.find(click.step.target, click.traits.finds)):
            found = (await find_substitute(world, click)).element
            return bool(found and found.enabled and (leads_to_next_page(found) or (is_first and found.href)))
    return False


class _Pages:
    """The pages seen so far. One is recognised by its text, or by its address where addresses tell pages apart."""

    def __init__(self) -> None:
        self._contents: set[str] = set()
        self._urls: set[str] = set()

    def note(self, view: View) -> None:
        self._contents.add(view.content)
        self._urls.add(view.url)

    def is_new(self, view: View, last: View) -> bool:
        returned = view.url != last.url and view.url in self._urls
        return view.content not in self._contents and not returned


VERB = ControlVerb(_paginate)
