"""The page around a stuck step, inspected lazily for probes and tactics."""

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
    """The controls that belong to the page, and not to one row of a list."""
    names = Counter(each.name for each in controls)
    return [each for each in controls if not each.record or (names[each.name] == 1 and "/tr[" not in each.xpath)]


@dataclass(frozen=True, slots=True)
class Blocker:
    """An overlay or dialog that covers the page."""

    frame: int
    ref: int
    text: str
    controls: tuple[Element, ...]
    modal: bool
    spinner: bool
    # The task's own last click opened it, or was made in it.
    opened_by_task: bool
    # Its role is alertdialog: the site says that it needs a response.
    urgent: bool = False
    # It is fixed to an edge of the window, and the page around it can be used.
    docked: bool = False

    @property
    def shows_progress(self) -> bool:
        says_so = lexicon.says(self.text, "loading") and len(self.text) < 100
        is_busy = says_so or (self.spinner and len(self.text) < 160)
        return is_busy and not lexicon.says(self.text, "cookies", "marketing")


@dataclass(slots=True)
class Scene:
    world: World
    progress: Progress
    trouble: Trouble
    _cache: dict[str, Any] = field(default_factory=dict)

    async def survey(self) -> dict[str, Any]:
        """The survey of the top frame, with what the task's other frames add to it."""
        if "survey" not in self._cache:
            (_, whole), *inner = surveys = await self.world.session.call_all("survey")
            ours = [(frame, each) for frame, each in surveys if each is whole or self.world.is_ours(frame)]
            self._cache["survey"] = whole | {
                "text": "\n".join(each["text"] for _, each in ours),
                "foreign_text": "\n".join(each["text"][:300] for _, each in inner),
                "spinner": any(each["spinner"] for _, each in ours),
                "timers": [left for _, each in ours for left in each["timers"]],
                "panes": [(frame, ref) for frame, each in ours for ref in each["panes"]],
                **{
                    key: [e for frame, each in ours for e in elements(frame, each[key])] for key in ("drawn", "wanting")
                },
            }
        survey: dict[str, Any] = self._cache["survey"]
        return survey

    async def controls(self) -> list[Element]:
        if "controls" not in self._cache:
            self._cache["controls"] = await self.world.controls()
        return list(self._cache["controls"])

    async def blocker(self) -> Blocker | None:
        if "blocker" not in self._cache:
            self._cache["blocker"] = await self.blocker_of(self.trouble)
        blocker: Blocker | None = self._cache["blocker"]
        return blocker

    async def blocker_of(self, trouble: Trouble) -> Blocker | None:
        """What covers the target. If nothing does, a modal that the task did not ask for."""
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
        is_worked_in = bool(self.progress.dispatch and self.progress.element and self.progress.element.in_modal)
        by_task = found["ours"] or (is_worked_in and self.progress.traits.sets_value) or self._opened_by_task(text)
        kind = {name: found.get(name, False) for name in ("modal", "spinner", "urgent", "docked")}
        blocker = Blocker(frame, found["ref"], text.strip(), tuple(controls), opened_by_task=by_task, **kind)
        in_use = by_task or self.world.history.unsubmitted_in_modal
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
        """What now prevents the step's action, or its expected effect."""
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
        """Whether the trouble ends within `seconds`. Stops waiting as soon as the page is idle."""
        deadline = time.monotonic() + seconds
        while True:
            trouble = await self.obstacle()
            if trouble is None or self._has_appeared(trouble):
                return True
            late = time.monotonic() - deadline
            if self.progress.view.idle or late > (self.world.policy.busy_patience if self.progress.view.busy else 0):
                return False
            await asyncio.sleep(0.04)

    def _has_appeared(self, trouble: Trouble) -> bool:
        """A target that has come into view is progress, even if it is still covered or disabled."""
        unseen = self.trouble.symptom in (Symptom.MISSING, Symptom.HIDDEN, Symptom.ERROR_PAGE)
        return unseen and trouble.symptom in (Symptom.COVERED, Symptom.DISABLED)

    def anew(self) -> Scene:
        """The same scene with an empty cache."""
        return replace(self, _cache={})
