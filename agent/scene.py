"""A stuck goal's surroundings, looked at closely and only as far as probes and tactics ask."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from unstuck.agent.browser import pointer
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.locate.resolver import resolve
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble, interrupted
from unstuck.agent.verify import conditions
from unstuck.agent.world import World, elements
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.trace import Symptom


def outside_rows(controls: list[Element]) -> list[Element]:
    """Those that belong to the page, and not to one record of a list."""
    names = Counter(each.name for each in controls)
    return [each for each in controls if not each.record or (names[each.name] == 1 and "/tr[" not in each.xpath)]


@dataclass(frozen=True, slots=True)
class Blocker:
    frame: int
    ref: int
    text: str
    controls: tuple[Element, ...]
    modal: bool
    spinner: bool
    # The task's own last click opened it, or was made in it.
    invited: bool

    @property
    def is_at_work(self) -> bool:
        says_so = lexicon.says(self.text, "loading") and len(self.text) < 100
        return (says_so or (self.spinner and len(self.text) < 160)) and not lexicon.says(
            self.text, "cookies", "marketing"
        )


@dataclass(slots=True)
class Scene:
    world: World
    progress: Progress
    trouble: Trouble
    _seen: dict[str, Any] = field(default_factory=dict)

    async def survey(self) -> dict[str, Any]:
        """The survey of the top frame, with what the task's other frames add to it."""
        if "survey" not in self._seen:
            (_, whole), *inner = surveys = await self.world.session.call_all("survey")
            ours = [(frame, each) for frame, each in surveys if each is whole or self.world.is_ours(frame)]
            self._seen["survey"] = whole | {
                "text": "\n".join(each["text"] for _, each in ours),
                "foreign_text": "\n".join(each["text"][:300] for _, each in inner),
                "spinner": any(each["spinner"] for _, each in ours),
                "timers": [left for _, each in ours for left in each["timers"]],
                "panes": [(frame, ref) for frame, each in ours for ref in each["panes"]],
                **{
                    key: [e for frame, each in ours for e in elements(frame, each[key])] for key in ("drawn", "wanting")
                },
            }
        survey: dict[str, Any] = self._seen["survey"]
        return survey

    async def controls(self) -> list[Element]:
        if "controls" not in self._seen:
            self._seen["controls"] = await self.world.controls()
        return list(self._seen["controls"])

    async def blocker(self) -> Blocker | None:
        if "blocker" not in self._seen:
            self._seen["blocker"] = await self.blocker_of(self.trouble)
        blocker: Blocker | None = self._seen["blocker"]
        return blocker

    async def blocker_of(self, trouble: Trouble) -> Blocker | None:
        """What covers the target. With no cover in sight, a modal that the task did not ask for."""
        session = self.world.session
        frame, ref = trouble.cover or (session.id_of(session.page.main_frame), None)
        if not (found := await session.call(frame, "blocker", ref=ref)):
            return None
        text, controls = f"{found['text']} {found['sources']}", elements(frame, found["controls"])
        for child in session.frame(frame).child_frames if found["frames"] else ():
            with contextlib.suppress(Interrupted):
                owner = await session.bounded(child.frame_element())
                number = await session.bounded(owner.evaluate("e => window[Symbol.for('unstuck')].refOf(e)"))
                if (
                    number in found["frames"]
                    and child.url
                    and (inner := await session.call(child, "blocker", whole=True))
                ):
                    text += f" {inner['text']}"
                    controls += elements(session.id_of(child), inner["controls"])
        invited = found["ours"] or self._opened_by_task(text)
        blocker = Blocker(frame, found["ref"], text.strip(), tuple(controls), found["modal"], found["spinner"], invited)
        in_use = invited or self.world.history.unsubmitted_in_modal
        return None if in_use and not trouble.cover else blocker

    def _opened_by_task(self, text: str) -> bool:
        last = self.progress if self.progress.dispatch else self.world.last
        dispatch = last and last.dispatch
        if not (last and dispatch and dispatch.after) or not (last.traits.clicks or last.traits.presses_key):
            return False
        if dispatch.after.doc != dispatch.before.doc or dispatch.wrote:
            return False
        appeared = any(" ".join(line.split()) in text for line in dispatch.after.added)
        asks = lexicon.says(text, "asks_to_confirm") and acts(last.name)
        return asks or (appeared and not lexicon.says(text, "marketing", "cookies"))

    async def obstacle(self) -> Trouble | None:
        """What stands between the goal and its action now, or between its action and the expected effect."""
        world, progress = self.world, self.progress
        try:
            if progress.condition and (
                not progress.step.target or (progress.dispatch and self.trouble.symptom is Symptom.UNMET)
            ):
                progress.note_view(await world.look(progress.condition))
                met = await conditions.holds(world, progress.condition, progress.view)
                return None if met else Trouble(Symptom.UNMET, f"the page does not show {progress.condition}")
            if not progress.step.target:
                return None
            found = await resolve(world, progress)
            if isinstance(found, Trouble):
                return found
            if progress.traits.reads:
                return None
            spot = await pointer.aim(world.session, found.element, progress.traits.finds, found.aim)
            return pointer.obstacle(spot, found.element)
        except Interrupted:
            return interrupted()

    async def clears(self, seconds: float = 0.5) -> bool:
        """Whether the goal's trouble ends within the time, or as soon as the page rests."""
        deadline = time.monotonic() + seconds
        while True:
            trouble = await self.obstacle()
            if trouble is None or self._is_nearer(trouble):
                return True
            late = time.monotonic() - deadline
            if self.progress.view.idle or late > (self.world.policy.busy_patience if self.progress.view.busy else 0):
                return False
            await asyncio.sleep(0.04)

    def _is_nearer(self, trouble: Trouble) -> bool:
        """A target that was not in view and now is has come nearer, though something else may yet be wrong."""
        unseen = self.trouble.symptom in (Symptom.MISSING, Symptom.HIDDEN, Symptom.ERROR_PAGE)
        return unseen and trouble.symptom in (Symptom.COVERED, Symptom.DISABLED)

    def anew(self) -> Scene:
        """The same goal, with nothing seen yet."""
        return replace(self, _seen={})
