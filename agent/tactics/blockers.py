"""Clears what lies over the page, by the choice that commits to least."""

from __future__ import annotations

import asyncio
import contextlib
import time

from unstuck.agent.browser import pointer
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.scene import Blocker, Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, allows, cautious_click, steps_on
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Purpose, acts, declines
from unstuck.core.trace import Symptom

_MOST_MOVES = 14
# How long a blocker with no way out may take to leave, or to offer one.
_COUNTDOWN = 8.0


async def dismiss_blocker(scene: Scene, advice: Advice) -> Remedy | None:
    blocker = await scene.blocker()
    if not blocker or not _may_dismiss(scene, blocker):
        return None
    dismissal = _Dismissal(scene, advice.names("choices"))
    for _ in range(_MOST_MOVES):
        if not await dismissal.move(blocker):
            break
        blocker = await dismissal.what_is_left(blocker)
        if not blocker or not _may_dismiss(scene, blocker):
            break
    done = ", then ".join(dict.fromkeys(dismissal.done if blocker else dismissal.helped))
    if blocker:
        for control in blocker.controls[:3]:
            allows(scene, Purpose.DISMISS, control, blocker.text, tell=True)
    detail, lead_in = done or "look for a harmless way to close it", steps_on("click", dismissal.chosen, optional=True)
    return Remedy(detail, {"choices": dismissal.chosen}, hopeful=not blocker, lead_in=lead_in)


def _may_dismiss(scene: Scene, blocker: Blocker) -> bool:
    last = scene.progress if scene.progress.dispatch else scene.world.last
    if lexicon.says(blocker.text, "challenge"):
        scene.progress.withhold("a check that is meant for people is never answered")
        return False
    # The Cancel of a progress sheet abandons the work.
    if blocker.is_at_work:
        return False
    if not (blocker.invited and blocker.modal and last) or (last.dispatch and last.dispatch.wrote):
        return True
    # Closing it would cancel the step before, and the run would go on as if that had been done.
    if acts(last.name) or lexicon.says(blocker.text, "asks_to_confirm"):
        scene.progress.withhold(f'"{last.name}" raised a question that no step answers')
        return False
    return True


class _Dismissal:
    def __init__(self, scene: Scene, remembered: list[str]) -> None:
        self._scene, self._session, self._remembered = scene, scene.world.session, remembered
        self._tried: set[tuple[object, ...]] = set()
        self.done: list[str] = []
        self.helped: list[str] = []
        self.chosen: list[str] = []

    async def move(self, blocker: Blocker) -> bool:
        """Makes the least committing move that this blocker has not seen yet."""
        scene = self._scene
        allowed = [each for each in blocker.controls if allows(scene, Purpose.DISMISS, each, blocker.text)]
        refusals = sorted((each for each in allowed if declines(each.name) and not _leaves(each)), key=self._rank)
        for control in refusals:
            if self._first(blocker, control.ref, control.name) and await self._refuse(control, blocker):
                return self._made(f"choose {control}", control)
        if not blocker.modal and self._first(blocker, "pointer"):
            await self._session.bounded(self._session.page.mouse.move(0, 0))
            await self._session.call(None, "blur")
            return self._made("move the pointer and the focus away")
        if not self._own_dialog_is_open() and self._first(blocker, "escape"):
            await self._session.bounded(self._session.page.keyboard.press("Escape"))
            return self._made("press Escape")
        for control in self._into_settings(blocker):
            if self._first(blocker, control.ref, control.name) and await pointer.click(self._session, control, 1.0):
                return self._made(f"choose {control}", control)
        for control in sorted((each for each in allowed if each not in refusals and not _leaves(each)), key=self._rank):
            if self._first(blocker, control.ref, control.name) and await self._acknowledge(control, blocker):
                return self._made(f"choose {control}", control)
        spot = await self._session.call(blocker.frame, "bareSpot", ref=blocker.ref)
        if spot and not self._own_dialog_is_open() and self._first(blocker, "backdrop"):
            async with self._session.network.holding(lambda method, url: True):
                await pointer.press(
                    self._session, await pointer.through_frames(self._session, blocker.frame, spot | {"state": "ready"})
                )
                await scene.world.settled(1.0)
            return self._made("click beside it")
        return not scene.progress.view.idle and self._first(blocker, "wait") and self._made("wait for it to go")

    async def what_is_left(self, before: Blocker) -> Blocker | None:
        """The blocker once it has changed, or has had the time to."""
        scene, began = self._scene, time.monotonic()
        seconds = (
            _COUNTDOWN if self.done[-1].startswith("wait") else 1.2 if self.done[-1].startswith("choose") else 0.45
        )
        while True:
            with contextlib.suppress(Interrupted):
                await scene.world.settled(3.0)
                trouble = await scene.obstacle()
                if not trouble or trouble.symptom is not Symptom.BUSY:
                    now = await self._still_blocking(trouble)
                    if not now or _offers(now) != _offers(before):
                        self.helped.append(self.done[-1])
                        return now
                    before = now
            if scene.progress.view.idle or time.monotonic() - began > seconds:
                return before
            await asyncio.sleep(0.05)

    async def _still_blocking(self, trouble: Trouble | None) -> Blocker | None:
        if trouble and trouble.cover:
            return await self._scene.blocker_of(trouble)
        return await self._scene.blocker_of(trouble) if trouble and not self._scene.trouble.cover else None

    async def _refuse(self, control: Element, blocker: Blocker) -> bool:
        """A site may record the refusal of an offer. A bare Cancel that writes is cancelling something else."""
        if lexicon.is_just(control.name, "back_out") and not lexicon.says(blocker.text, "cookies", "marketing"):
            return await cautious_click(self._scene, control, may_note_dismissal=True)
        return await pointer.click(self._session, control, 1.0)

    async def _acknowledge(self, control: Element, blocker: Blocker) -> bool:
        if lexicon.says(f"{control.name} {blocker.text}", "terms") and "terms" in self._scene.world.gate.allow:
            for box in (
                each for each in blocker.controls if each.checked is False and lexicon.says(each.name, "terms")
            ):
                if allows(self._scene, Purpose.TICK, box):
                    await pointer.click(self._session, box)
            return await pointer.click(self._session, control)
        return await cautious_click(self._scene, control, may_note_dismissal=True)

    def _into_settings(self, blocker: Blocker) -> list[Element]:
        """A consent notice may keep its refusal on a second layer: saving with nothing optional ticked."""
        if not lexicon.says(blocker.text, "cookies") and not self.chosen:
            return []
        boxes = [each for each in blocker.controls if each.is_toggle]
        buttons = [each for each in blocker.controls if each.enabled and not each.is_toggle and not _leaves(each)]
        if not boxes or not self.chosen:
            settings = [each for each in buttons if lexicon.says(each.name, "manage") and not acts(each.name)]
            if settings or not boxes:
                return settings
        if not lexicon.says(f"{blocker.text} {' '.join(box.name for box in boxes)}", "cookies", "marketing"):
            return []
        ticked = [box for box in boxes if box.checked and box.enabled and box.role != "radio"]
        optional = [box for box in ticked if not declines(f"{box.name} only")]
        return optional or [each for each in buttons if lexicon.is_just(each.name, "keep_choice")]

    def _own_dialog_is_open(self) -> bool:
        scene = self._scene
        return scene.world.history.unsubmitted_in_modal or any(
            each.in_modal and each.visible for each in scene.trouble.elements
        )

    def _rank(self, control: Element) -> tuple[bool, bool, bool]:
        name = control.name
        return (
            name not in self._remembered,
            not lexicon.says(name, "decline"),
            not lexicon.says(name, "close", "acknowledge"),
        )

    def _first(self, blocker: Blocker, *way: object) -> bool:
        key = (blocker.ref, *way) if isinstance(way[0], str) else way
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    def _made(self, words: str, control: Element | None = None) -> bool:
        self.done.append(words)
        self.chosen += [control.name] if control else []
        return True


def _leaves(control: Element) -> bool:
    """A link that only says Back or Cancel leaves the page, where No thanks leads on."""
    return bool(control.href) and "#" not in control.href and lexicon.says(control.name, "manage", "backward", "terms")


def _offers(blocker: Blocker) -> tuple[object, ...]:
    """What can be done with it. A countdown in its words is no change."""
    return blocker.ref, *((each.ref, each.enabled, each.checked) for each in blocker.controls)
