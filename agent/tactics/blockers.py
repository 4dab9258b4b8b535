"""Dismisses an overlay or dialog that covers the page, by the option that commits the user to least."""

from __future__ import annotations

import asyncio
import contextlib
import time

from unstuck.agent.browser import pointer
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.scene import Blocker, Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, allows, cautiously, steps_on
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Purpose, acts, declines
from unstuck.core.trace import Symptom

_MAX_ATTEMPTS = 14
# Seconds that an overlay gets to react: to a key or the pointer, to a click on a control, and to its own countdown.
_AFTER_INPUT = 0.45
_AFTER_CLICK = 1.2
_COUNTDOWN = 8.0


async def dismiss_blocker(scene: Scene, advice: Advice) -> Remedy | None:
    blocker = await scene.blocker()
    if not blocker or not _may_dismiss(scene, blocker):
        return None
    dismissal = _Dismissal(scene, advice.names("choices"))
    for _ in range(_MAX_ATTEMPTS):
        if not await dismissal.try_next(blocker):
            break
        blocker = await dismissal.remaining_blocker(blocker)
        if not blocker or not _may_dismiss(scene, blocker):
            break
    done = ", then ".join(dict.fromkeys(dismissal.done if blocker else dismissal.helped))
    if blocker:
        # Called only to report why the gate forbids them.
        for control in blocker.controls[:3]:
            allows(scene, Purpose.DISMISS, control, blocker.text, report=True)
    detail, lead_in = done or "look for a harmless way to close it", steps_on("click", dismissal.chosen, optional=True)
    return Remedy(detail, {"choices": dismissal.chosen}, hopeful=not blocker, lead_in=lead_in)


def _may_dismiss(scene: Scene, blocker: Blocker) -> bool:
    last = scene.progress if scene.progress.dispatch else scene.world.last
    if lexicon.says(blocker.text, "challenge"):
        scene.progress.withhold("a check that is meant for people is never answered")
        return False
    # Cancel in a progress dialog would abort the operation.
    if blocker.shows_progress:
        return False
    if _is_warning(blocker):
        scene.progress.withhold(f'a person should read this warning: "{blocker.text[:160]}"')
        return False
    if _asks_about_write(scene, blocker):
        scene.progress.withhold(f'the site answered the write with a question for a person: "{blocker.text[:160]}"')
        return False
    if not (blocker.opened_by_task and blocker.modal and last) or last.wrote:
        return True
    # Closing it would cancel the step before, and the run would go on as if that had been done.
    # A consent dialog's own second layer says "Confirm my choices".
    asks = lexicon.says(blocker.text, "asks_to_confirm") and not lexicon.says(blocker.text, "cookies")
    if acts(last.name) or asks:
        scene.progress.withhold(f'"{last.name}" opened a dialog that no step answers')
        return False
    return True


def _asks_about_write(scene: Scene, blocker: Blocker) -> bool:
    """It came with the write's reply in place of the expected effect, and offers a choice."""
    progress = scene.progress
    if not (progress.wrote and progress.on_same_page and blocker.modal and scene.trouble.symptom is Symptom.UNMET):
        return False
    choices = [each for each in blocker.controls if not (each.is_toggle or lexicon.says(each.name, "close"))]
    return (
        progress.view.has_brought(blocker.text)
        and len(choices) > 1
        and not lexicon.says(blocker.text, "marketing", "cookies")
    )


def _is_warning(blocker: Blocker) -> bool:
    """An alert that can only be acknowledged tells something, where one with a choice asks."""
    if lexicon.says(blocker.text, "cookies"):
        return False
    names = [each.name for each in blocker.controls]
    has_choice = not all(lexicon.is_just(name, "acknowledge") or lexicon.says(name, "close") for name in names)
    is_statement = blocker.urgent and not (has_choice and len(names) > 1)
    return is_statement or (lexicon.says(blocker.text, "data_loss") and not lexicon.says(blocker.text, "marketing"))


class _Dismissal:
    def __init__(self, scene: Scene, remembered: list[str]) -> None:
        self._scene, self._session, self._remembered = scene, scene.world.session, remembered
        self._tried: set[tuple[int, str]] = set()
        self._reaction_time, self._saw_cookies = _AFTER_INPUT, False
        # Descriptions of every attempt and of those that changed the overlay, and the names of the clicked controls.
        self.done: list[str] = []
        self.helped: list[str] = []
        self.chosen: list[str] = []

    async def try_next(self, blocker: Blocker) -> bool:
        """Makes the safest attempt that has not been made on this overlay yet. False when none is left."""
        allowed = [each for each in blocker.controls if allows(self._scene, Purpose.DISMISS, each, blocker.text)]
        candidates = sorted((each for each in allowed if not _leaves_page(each)), key=self._rank)
        return (
            await self._try_clicking(blocker, [each for each in candidates if declines(each.name)])
            or await self._try_moving_away(blocker)
            or await self._try_escape(blocker)
            or await self._try_clicking(blocker, self._settings_controls(blocker))
            or await self._try_acknowledging(blocker, [each for each in candidates if not declines(each.name)])
            or await self._try_backdrop(blocker)
            or await self._try_passing_through(blocker)
            or self._try_waiting(blocker)
        )

    async def _try_clicking(self, blocker: Blocker, controls: list[Element]) -> bool:
        is_consent = self._is_about_cookies(blocker)
        for control in controls:
            if self._first_try(control.ref, control.name) and await self._click(control, consent=is_consent):
                return self._record_click(control)
        return False

    async def _try_moving_away(self, blocker: Blocker) -> bool:
        if blocker.modal or not self._first_try(blocker.ref, "pointer"):
            return False
        async with cautiously(self._scene, "leaving the field", timers=0) as actuator:
            await actuator.move_to({"x": 0, "y": 0})
            await actuator.blur()
        return self._record("move the pointer and the focus away")

    async def _try_escape(self, blocker: Blocker) -> bool:
        if self._own_dialog_is_open() or not self._first_try(blocker.ref, "escape"):
            return False
        async with cautiously(self._scene, "Escape", timers=0) as actuator:
            await actuator.press_key("Escape")
        return self._record("press Escape")

    async def _try_acknowledging(self, blocker: Blocker, controls: list[Element]) -> bool:
        for control in controls:
            if self._first_try(control.ref, control.name) and await self._acknowledge(control, blocker):
                return self._record_click(control)
        return False

    async def _try_backdrop(self, blocker: Blocker) -> bool:
        session = self._session
        spot = await session.call(blocker.frame, "bareSpot", ref=blocker.ref)
        if not spot or self._own_dialog_is_open() or not self._first_try(blocker.ref, "backdrop"):
            return False
        async with cautiously(self._scene, "a click beside it", timers=0) as actuator:
            await actuator.press_at(await pointer.through_frames(session, blocker.frame, spot | {"state": "ready"}))
        return self._record("click beside it")

    async def _try_passing_through(self, blocker: Blocker) -> bool:
        """A keyboard reaches what lies under such a bar, so the site does not ask for an answer first."""
        binds = lexicon.says(blocker.text, "terms") and not lexicon.says(blocker.text, "cookies")
        if not blocker.docked or blocker.opened_by_task or blocker.spinner or binds:
            return False
        if not self._first_try(blocker.ref, "through"):
            return False
        await self._session.call(blocker.frame, "passThrough", ref=blocker.ref)
        return self._record("leave it unanswered, and click through it")

    def _try_waiting(self, blocker: Blocker) -> bool:
        if self._scene.progress.view.idle or not self._first_try(blocker.ref, "wait"):
            return False
        return self._record("wait for it to go", _COUNTDOWN)

    async def remaining_blocker(self, before: Blocker) -> Blocker | None:
        """What still covers the page, once the overlay has reacted to the last attempt or has had time to."""
        scene, began = self._scene, time.monotonic()
        while True:
            with contextlib.suppress(Interrupted):
                await scene.world.settled(3.0)
                trouble = await scene.obstacle()
                if not trouble or trouble.symptom is not Symptom.BUSY:
                    now = await self._still_blocking(trouble)
                    if not now or _signature(now) != _signature(before):
                        self.helped.append(self.done[-1])
                        return now
                    before = now
            if scene.progress.view.idle or time.monotonic() - began > self._reaction_time:
                return before
            await asyncio.sleep(0.05)

    async def _still_blocking(self, trouble: Trouble | None) -> Blocker | None:
        if trouble and trouble.cover:
            return await self._scene.blocker_of(trouble)
        return await self._scene.blocker_of(trouble) if trouble and not self._scene.trouble.cover else None

    async def _click(self, control: Element, *, consent: bool) -> bool:
        """A write that it would send is held. The overlay may go all the same."""
        async with cautiously(self._scene, control, consent=consent, timers=0) as actuator:
            return await actuator.click(control, 1.0)

    async def _acknowledge(self, control: Element, blocker: Blocker) -> bool:
        scene = self._scene
        accepts_terms = lexicon.says(f"{control.name} {blocker.text}", "terms") and "terms" in scene.world.gate.allow
        for box in blocker.controls if accepts_terms else ():
            if box.checked is False and lexicon.says(box.name, "terms") and allows(scene, Purpose.TICK, box):
                await self._click(box, consent=True)
        return await self._click(control, consent=accepts_terms)

    def _settings_controls(self, blocker: Blocker) -> list[Element]:
        """Some cookie banners can only be declined in their settings, by saving with no optional box checked."""
        if not self._is_about_cookies(blocker):
            return []
        boxes = [each for each in blocker.controls if each.is_toggle]
        buttons = [each for each in blocker.controls if each.enabled and not each.is_toggle and not _leaves_page(each)]
        if not boxes or not self.chosen:
            settings = [each for each in buttons if _opens_settings(each)]
            if settings or not boxes:
                return settings
        return _opt_out_controls(blocker, boxes, buttons)

    def _is_about_cookies(self, blocker: Blocker) -> bool:
        """A consent dialog's second layer may only list its categories."""
        self._saw_cookies = lexicon.says(blocker.text, "cookies") or (
            self._saw_cookies and any(each.is_toggle for each in blocker.controls)
        )
        return self._saw_cookies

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

    def _first_try(self, ref: int, name: str) -> bool:
        """Notes an attempt, known by a control's ref and name or by the overlay's ref and a method. True if new."""
        is_new = (ref, name) not in self._tried
        self._tried.add((ref, name))
        return is_new

    def _record(self, description: str, reaction_time: float = _AFTER_INPUT) -> bool:
        self.done.append(description)
        self._reaction_time = reaction_time
        return True

    def _record_click(self, control: Element) -> bool:
        self.chosen.append(control.name)
        # Its effect may show only after the next attempt, so a click is always reported.
        self.helped.append(description := f"choose {control}")
        return self._record(description, _AFTER_CLICK)


def _opens_settings(button: Element) -> bool:
    return lexicon.says(button.name, "manage") and not acts(button.name)


def _opt_out_controls(blocker: Blocker, boxes: list[Element], buttons: list[Element]) -> list[Element]:
    """The optional boxes that are still checked, or else the button that saves the choice."""
    if not lexicon.says(f"{blocker.text} {' '.join(box.name for box in boxes)}", "cookies", "marketing"):
        return []
    checked = [box for box in boxes if box.checked and box.enabled and box.role != "radio"]
    optional = [box for box in checked if not declines(f"{box.name} only")]
    return optional or [each for each in buttons if lexicon.is_just(each.name, "keep_choice")]


def _leaves_page(control: Element) -> bool:
    """A link such as Back or Terms navigates away, whereas a "No thanks" link continues the flow."""
    return control.leads_away and lexicon.says(control.name, "manage", "backward", "terms")


def _signature(blocker: Blocker) -> tuple[object, ...]:
    """Leaves out the text, so that a countdown does not count as a change."""
    return blocker.ref, *((each.ref, each.enabled, each.checked) for each in blocker.controls)
