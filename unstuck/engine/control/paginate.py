"""`paginate`: runs steps on each page of a list. It ends only on evidence, and says on which."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Listing
from unstuck.agent.locate.substitutes import find_substitute, leads_to_next_page
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verbs import start
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language.paging import Extent
from unstuck.core.task import Step
from unstuck.core.trace import Symptom
from unstuck.core.values import meets_count
from unstuck.engine.control._loops import endless, limit_reached
from unstuck.engine.incidents import stop_for
from unstuck.engine.interpreter import LOOK_AHEAD, ControlVerb, Interpreter
from unstuck.engine.step_ids import Position
from unstuck.tasks.variables import expand


@dataclass(frozen=True, slots=True)
class _Peek:
    view: View
    # "enabled", "disabled" or "absent".
    control: str
    extent: Extent
    recalled: bool

    @classmethod
    def of(cls, progress: Progress) -> _Peek:
        value = progress.value
        if not isinstance(value, dict):
            # An older ledger holds only whether the control could be clicked.
            value = {"control": "enabled" if value else "absent", "extent": {}}
        return cls(progress.view, value["control"], Extent(**value["extent"]), progress.recalled)


class _Pagination:
    def __init__(self, interpreter: Interpreter, step: Step, at: Position) -> None:
        self._interpreter, self._step, self._at = interpreter, step, at
        assert step.target
        self._part = replace(step, target=replace(step.target, turns_page=True), steps=(), expect=None, optional=False)
        self._contents: set[str] = set()
        self._urls: set[str] = set()
        # For each list that is extracted: how many items each page gave. And what each page stated.
        self._counts: dict[str, list[int]] = {each.name or "": [] for each in _extracts(step.steps)}
        self._extents: list[Extent] = []

    async def run(self) -> None:
        interpreter, step, at = self._interpreter, self._step, self._at
        self._note((await self._peek(at.round(0).child("first"), None)).view)
        listing = Listing()
        for number in range(interpreter.run.world.policy.loop_rounds):
            here = at.round(number)
            read = await self._read_page(replace(here, listing=listing))
            # These looks are as patient as any outside a loop: a wrong "last page" passes off half a list as the whole.
            patiently = replace(here, in_loop=False)
            before = await self._peek(patiently.child("peek"), replace(listing, content=""))
            self._note(before.view)
            self._extents.append(before.extent)
            listing = Listing(before.extent, before.view.content, read)
            if end := await self._turn_page(here, before, listing):
                return await self._finish(number + 1, end)
        raise await endless(interpreter, step, at, limit_reached("the policy allows no more rounds"), number + 1)

    async def _read_page(self, here: Position) -> dict[str, list[Any]]:
        outputs = self._interpreter.run.outputs

        def lists() -> dict[str, list[Any]]:
            return {name: outputs[name] for name in self._counts if isinstance(outputs.get(name), list)}

        lengths = {name: len(items) for name, items in lists().items()}
        with self._interpreter.round():
            await self._interpreter.block(self._step.steps, here)
        read = {name: items[lengths.get(name, 0) :] for name, items in lists().items()}
        for name, items in read.items():
            self._counts[name].append(len(items))
        return read

    async def _turn_page(self, here: Position, before: _Peek, listing: Listing) -> str:
        """Returns the evidence that this was the last page, or nothing."""
        interpreter, step = self._interpreter, self._step
        on_next = replace(here.child("next"), upcoming=step.steps[:LOOK_AHEAD], listing=listing)
        click = start(replace(interpreter.goal(step, on_next, replace(self._part, verb="click")), turns_page=True))
        is_stuck = before.control != "enabled" and not before.extent.has_more
        if is_stuck and not await _was_renamed(interpreter.run.world, click, before, is_first=len(self._extents) == 1):
            stated = f", and the page states {before.extent}" if before.extent else ""
            return f"{click.step.target} is {before.control}{stated}"
        await interpreter.achieve(click)
        after = (await self._peek(replace(here, in_loop=False).child("after"), listing)).view
        if after.content == before.view.content:
            return f"{click.step.target} changed nothing"
        if after.content in self._contents or (after.url != before.view.url and after.url in self._urls):
            if before.extent.has_more:
                await self._stop(f"{click.step.target} led back to an earlier page, from {before.extent}")
            return f"{click.step.target} led back to an earlier page"
        self._note(after)
        return ""

    async def _peek(self, where: Position, listing: Listing | None) -> _Peek:
        progress = self._interpreter.start(
            self._step, replace(where, listing=listing), replace(self._part, verb="peek")
        )
        await self._interpreter.achieve(progress, listed=False)
        return _Peek.of(progress)

    def _note(self, view: View) -> None:
        """A page is recognised by its text, or by its address where addresses tell pages apart."""
        self._contents.add(view.content)
        self._urls.add(view.url)

    async def _finish(self, pages: int, evidence: str) -> None:
        run = self._interpreter.run
        for step in _extracts(self._step.steps):
            total, count = sum(self._counts[step.name or ""]), expand(step.count or "", run.names, step.place)
            if count and not meets_count(total, count):
                await self._stop(f"{step.name} has {total} from all pages, and `count` asks for {count}")
        first, last = self._extents[0], next((each for each in reversed(self._extents) if each.total), Extent())
        for name, counts in self._counts.items():
            # A list is the one that the page counts if their first pages agree.
            stated = last.total - first.first + 1
            if first.rows and counts[:1] == [first.rows] and sum(counts) < stated:
                await self._stop(f"{name} has {sum(counts)} rows from all pages, and the page states {stated}")
            if first.rows and counts[:1] == [first.rows] and first.total != last.total:
                run.warn(f"{self._step}: the list went from {first.total} to {last.total} rows while it was read")
        run.record.add("note", text=f"{self._step} ended on page {pages}: {evidence}")

    async def _stop(self, seen: str) -> None:
        progress = self._interpreter.start(self._step, self._at)
        alarm = limit_reached("the list has ended")
        raise await stop_for(self._interpreter.run, progress, Trouble(Symptom.LOOP, seen), alarm)


def _extracts(steps: tuple[Step, ...]) -> Iterator[Step]:
    """Those that run once for each page, and not in a loop of their own."""
    for step in steps:
        if step.shape:
            yield step
        elif step.verb in ("if", "include"):
            yield from _extracts(step.steps + step.otherwise)


async def _was_renamed(world: World, click: Progress, peek: _Peek, *, is_first: bool) -> bool:
    if peek.recalled:
        return click.goal.path in world.ledger.earlier
    assert click.step.target
    with contextlib.suppress(Interrupted, Unresponsive):
        click.note_view(peek.view)
        if not peek.extent and not any(await world.find(click.step.target, click.traits.finds)):
            found = (await find_substitute(world, click)).element
            return bool(found and found.enabled and (leads_to_next_page(found) or (is_first and found.href)))
    return False


async def _paginate(interpreter: Interpreter, step: Step, at: Position) -> None:
    await _Pagination(interpreter, step, at).run()


VERB = ControlVerb(_paginate)
