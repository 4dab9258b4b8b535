"""`select` in a native list, a group of choices, a scripted list, a menu, a tree, a cascade or a field of tags."""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Any

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets import popups, text
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.language.words import count_whole
from unstuck.core.trace import Symptom
from unstuck.core.values import shows_option

# Seconds for a list that is at rest to show anything more, and for one that is loading or scrolling.
_AT_REST, _AT_WORK = 0.5, 30.0
_PATH = re.compile(r"\s+[/>›]\s+")


@dataclass(frozen=True, slots=True)
class Chosen:
    # What the field should now show. None where the list itself has shown the choice, as a menu or "3 selected" does.
    label: str | None


async def select(
    actuator: Actuator, field: Element, option: str, by: str | None = None, *, remove: bool = False
) -> Chosen | Trouble:
    """Chooses exactly that option."""
    chosen = await actuator.choose(field, option, by, remove=remove)
    match chosen["state"]:
        case "done":
            return Chosen(chosen["label"])
        case "choice":
            choice = elements(field.frame, [chosen["element"]])[0]
            if chosen["chosen"] != remove or await actuator.click(choice):
                return Chosen(choice.name)
            return Trouble(Symptom.DISABLED, f"{choice} cannot be clicked", elements=(choice,))
        case "widget":
            return await _ScriptedList(actuator, field, option, remove).choose()
        case "several":
            return _several(field, option)
        case "absent":
            return _not_offered(field, option, chosen["offered"])
    return Trouble(Symptom.BUSY, f"{field} was redrawn")


async def shows(actuator: Actuator, field: Element, label: str) -> bool:
    """Whether the closed widget shows the option. A tree shows only the end of a path."""
    face = await actuator.session.call(field.frame, "chosenText", ref=field.ref)
    if face is None:
        return True
    names, texts = (label, _PATH.split(label)[-1]), [face["value"], *face["texts"]]
    if any(shows_option(name, each) for name in names for each in texts):
        return True
    return field.tag != "select" and count_whole(label, f"{face['value']}\n{face['around']}") > 0


class _ScriptedList:
    def __init__(self, actuator: Actuator, field: Element, option: str, remove: bool) -> None:
        self._actuator, self._field, self._option, self._remove = actuator, field, option, remove
        self._was_open = bool(field.expanded or field.role == "listbox")
        self._searched = self._rewound = False

    async def _call(self, name: str, **options: Any) -> Any:
        return await self._actuator.session.call(self._field.frame, name, **{"ref": self._field.ref, **options})

    async def choose(self) -> Chosen | Trouble:
        face = await self._call("chosenText")
        await self._call("noteDrawn")
        if not face or not (self._was_open or await self._open()):
            return Trouble(Symptom.BUSY, f"{self._field} could not be opened")
        for _ in range(3):
            found = await self._find()
            if isinstance(found, Trouble | Chosen):
                await self._close()
                return found
            entry = elements(self._field.frame, found["wanted"])[0]
            # A second click on an option that is chosen already would take it out again.
            shown = [*face["texts"], face["value"] if found["is_marked"] else ""]
            is_chosen = not found["is_command"] and any(shows_option(self._option, each) for each in shown if each)
            if is_chosen != self._remove or await self._actuator.click(entry):
                return await self._finish(entry, is_command=found["is_command"])
        return Trouble(Symptom.BUSY, f'the option "{self._option}" of {self._field} could not be clicked')

    async def _open(self) -> bool:
        if await self._actuator.click(self._field):
            return True
        if not await self._actuator.focus(self._field):
            return False
        await self._actuator.press_key("ArrowDown")
        return True

    async def _finish(self, entry: Element, *, is_command: bool) -> Chosen:
        is_marked = False
        if self._field.role != "listbox" and await self._call("staysOpen", ref=entry.ref):
            is_marked = await self._call("marked", ref=entry.ref)
            await popups.close(self._actuator, self._field, entry.ref)
        return Chosen(None if is_command or is_marked else self._option)

    async def _close(self) -> None:
        if popup := await popups.opened(self._actuator, self._field):
            await popups.close(self._actuator, self._field, popup)

    async def _find(self) -> dict[str, Any] | Chosen | Trouble:
        """Waits, searches and scrolls until the list shows the option, or has nothing more to show."""
        began = moved = time.monotonic()
        while found := await self._call("openOptions", option=self._option, wasOpen=self._was_open):
            now, wanted = time.monotonic(), found["wanted"]
            moved = now if found["is_working"] else moved
            # What a search shows first may be left from before it.
            if len(wanted) == 1 and not (self._searched and found["is_working"] and now - began < 3):
                return dict(found)
            if not wanted and (branch := await self._follow_path()):
                return branch
            if not wanted and await self._look_further(found, waited=now - began):
                moved = time.monotonic()
            elif now - moved < _AT_REST:
                await asyncio.sleep(0.02)
            if now - moved >= _AT_REST or now - began > _AT_WORK:
                return _several(self._field, self._option) if wanted else await self._add_tag(found)
        return Trouble(Symptom.BUSY, f"{self._field} was redrawn")

    async def _look_further(self, found: dict[str, Any], waited: float) -> bool:
        if not found["offered"] and waited < 0.15:
            return False
        if found["search"] and not self._searched:
            self._searched = True
            await text.replace(self._actuator, Element(found["search"], self._field.frame), self._option, keys=1)
            return True
        if not found["scroller"] or (self._searched and found["is_working"]):
            return False
        to_top, self._rewound = not self._rewound, True
        return bool(await self._call("scrollList", ref=found["scroller"], toTop=to_top)) or to_top

    async def _follow_path(self) -> dict[str, Any] | Trouble | None:
        """For `A / B / C` in a tree or a cascade. None if the list has no `A`."""
        *branches, leaf = _PATH.split(self._option)
        if not branches or not (await self._level(branches[0], None, waits=False))["wanted"]:
            return None
        parent = None
        for part in branches:
            found = await self._level(part, parent)
            if len(found["wanted"]) != 1:
                return _not_offered(self._field, part, found["offered"])
            parent, arrow = elements(self._field.frame, [found["wanted"][0], found["arrow"] or found["wanted"][0]])
            if not found["is_open"]:
                await self._actuator.click(arrow)
                await self._call("nextFrames")
        found = await self._level(leaf, parent)
        if len(found["wanted"]) != 1:
            return _not_offered(self._field, leaf, found["offered"])
        return found | {"is_marked": False, "is_command": False}

    async def _level(self, part: str, parent: Element | None, *, waits: bool = True) -> dict[str, Any]:
        options = {"ref": self._field.ref, "part": part, "parent": parent and parent.ref, "wasOpen": self._was_open}

        def is_ready(found: dict[str, Any]) -> bool:
            return not waits or (bool(found["wanted"]) and not found["is_working"])

        return dict(await popups.watch(self._actuator, self._field, "openBranch", is_ready, **options))

    async def _add_tag(self, found: dict[str, Any]) -> Chosen | Trouble:
        """Where Enter can take no other option, it may make a tag of the text. It may send nothing."""
        if self._searched and not found["entries"] and not self._remove:
            trying = popups.without_writes(self._actuator)
            await popups.press_enter(trying, self._field)

            def has_tag(face: dict[str, Any] | None) -> bool:
                return bool(face and not face["value"] and any(shows_option(self._option, t) for t in face["texts"]))

            face = await popups.watch(trying, self._field, "chosenText", has_tag, ref=self._field.ref)
            await self._actuator.claim()
            if trying.permit.held:
                why = f"has no such option, and Enter would send {trying.permit.held[0]}: use `fill` and `press`"
                return popups.refused(self._field, why, definite=True)
            if has_tag(face):
                return Chosen(self._option)
        return _not_offered(self._field, self._option, found["offered"])


def _several(field: Element, option: str) -> Trouble:
    return Trouble(Symptom.VALUE_REFUSED, f'{field} has several options named "{option}"', definite=True)


def _not_offered(field: Element, option: str, offered: list[str]) -> Trouble:
    others = ", ".join(f'"{each}"' for each in offered[:8]) or "nothing"
    return popups.refused(field, f'has no option "{option}"; it offers {others}')
