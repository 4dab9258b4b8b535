"""The only code that clicks, types or navigates. It does so under a permit, which the firewall then enforces."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Page

from unstuck.agent.browser.pointer import Aim, aim
from unstuck.agent.browser.session import Interrupted, Session, Unresponsive
from unstuck.core.element import Element
from unstuck.core.safety.permits import Permit

# Sortable lists poll the pointer, and miss an instant drag.
_DRAG_PAUSE = 0.08
_POLL = 0.05


class Actuator:
    def __init__(self, session: Session, permit: Permit) -> None:
        self.session, self.permit = session, permit

    async def claim(self, *, is_input: bool = True) -> Page:
        """Puts the permit in force. It stays so until the next one is, and so covers what the action sends later."""
        session, firewall = self.session, self.session.firewall
        if firewall.permit is not self.permit:
            if firewall.permit.is_restricted and not self.permit.is_restricted and session.pages_restricted:
                # What the restricted action has just sent must reach the firewall while its permit is in force.
                with contextlib.suppress(Interrupted, Unresponsive):
                    await session.call_all("endPermit")
            await firewall.issue(self.permit)
            await self._announce(is_input=is_input)
        if is_input:
            self.permit.has_input = True
            session.network.note_input()
        return session.page

    async def _announce(self, *, is_input: bool) -> None:
        """Only the page sees socket frames, and knows which action a timer belongs to."""
        session, restricts = self.session, self.session.firewall.restricts
        if not (restricts or session.pages_restricted) or (restricts and not is_input):
            return
        session.pages_restricted = restricts
        # A page that is about to be left may not answer.
        with contextlib.suppress(*(() if is_input else (Interrupted, Unresponsive))):
            await session.call_all("setPermit", restricted=restricts, lasting=self.permit.is_restricted)

    async def press_at(self, spot: Aim, count: int = 1, button: Any = None, holding: Sequence[str] = ()) -> None:
        page, bounded = await self.claim(), self.session.bounded
        for key in holding:
            await bounded(page.keyboard.down(key))
        # A click that starts a navigation, or closes its tab, has still been made.
        with contextlib.suppress(Interrupted):
            await bounded(page.mouse.click(spot["x"], spot["y"], click_count=count, button=button))
        for key in holding:
            await bounded(page.keyboard.up(key))

    async def click(self, element: Element, seconds: float = 1.5) -> bool:
        """A guarded click that is one part of a larger action. False when it could not be made."""
        session = self.session
        await self.claim()
        for _ in range(int(seconds / _POLL)):
            spot = await aim(session, element, "click")
            if element.role == "pixels":
                await self.press_at(spot)
                return True
            if spot["state"] not in ("moving", "ready"):
                return False
            if spot["state"] == "ready" and await self._guarded_press(element, spot):
                return True
            await asyncio.sleep(_POLL)
        return False

    async def _guarded_press(self, element: Element, spot: Aim) -> bool:
        if not await self.session.call(element.frame, "arm", ref=element.ref):
            return False
        await self.press_at(spot)
        with contextlib.suppress(Interrupted):
            return await self.session.call(element.frame, "disarm") not in ("missed", "none", "slipped")
        return True

    async def move_to(self, spot: Aim, then: str | None = None) -> None:
        mouse = (await self.claim()).mouse
        await self.session.bounded(mouse.move(spot["x"], spot["y"]))
        if then in ("down", "up"):
            await self.session.bounded(mouse.down() if then == "down" else mouse.up())

    async def hover(self, element: Element) -> bool:
        spot = await aim(self.session, element, "hover")
        if is_placed := spot.get("x") is not None:
            await self.move_to(spot)
        return is_placed

    async def try_pointing(self, locator: Any, position: Any, seconds: float) -> None:
        """Scrolls and moves the mouse as a script's click would, or raises. A trial click would also press."""
        await self.claim()
        await locator.hover(trial=True, position=position, timeout=seconds * 1000)

    async def wheel(self, spot: Aim, by: float) -> None:
        await self.move_to(spot)
        await self.session.bounded(self.session.page.mouse.wheel(0, by))

    async def drag(self, start: Aim, destination: Element) -> bool:
        await self._pick_up(start)
        end = await aim(self.session, destination, "hover")
        await self._drop(end if (arrived := end.get("x") is not None) else start)
        return arrived

    async def drag_between(self, start: Aim, end: Aim) -> None:
        await self._pick_up(start)
        await self._drop(end)

    async def _pick_up(self, start: Aim) -> None:
        await self.move_to(start, then="down")
        # A drag starts only after the pointer has moved a little.
        await self.session.bounded(self.session.page.mouse.move(start["x"] + 6, start["y"] + 6, steps=2))
        await asyncio.sleep(_DRAG_PAUSE)

    async def _drop(self, end: Aim) -> None:
        mouse, bounded, x, y = self.session.page.mouse, self.session.bounded, end["x"], end["y"]
        await bounded(mouse.move(x, y, steps=6))
        for nudge in (1, 0):
            await asyncio.sleep(_DRAG_PAUSE)
            await bounded(mouse.move(x + nudge, y + nudge))
        await bounded(mouse.up())

    async def press_key(self, key: str) -> None:
        await self.session.bounded((await self.claim()).keyboard.press(key))

    async def type_keys(self, text: str, delay_ms: float = 0) -> None:
        await self.session.bounded((await self.claim()).keyboard.type(text, delay=delay_ms))

    async def insert_text(self, text: str) -> None:
        await self.session.bounded((await self.claim()).keyboard.insert_text(text))

    async def set_value(self, field: Element, value: str, *, as_text: bool = False) -> str:
        await self.claim()
        return str(await self.session.call(field.frame, "setValue", ref=field.ref, value=value, asText=as_text))

    async def paste(self, field: Element, value: str) -> None:
        await self.claim()
        await self.session.call(field.frame, "paste", value=value)

    async def choose(self, field: Element, option: str, by: str | None, *, remove: bool) -> dict[str, Any]:
        await self.claim()
        return dict(await self.session.call(field.frame, "choose", ref=field.ref, option=option, by=by, remove=remove))

    async def focus(self, field: Element) -> bool:
        await self.claim()
        return bool(await self.session.call(field.frame, "takeFocus", ref=field.ref))

    async def blur(self) -> None:
        await self.claim()
        await self.session.call_all("blur")

    async def set_files(self, field: Element, file: Path) -> None:
        await self.claim()
        session, script = self.session, "ref => window[Symbol.for('unstuck')].deref(ref)"
        handle = (await session.bounded(session.frame(field.frame).evaluate_handle(script, field.ref))).as_element()
        if not handle:
            raise Interrupted
        await session.bounded(handle.set_input_files(file))

    async def choose_file(self, button: Element, file: Path) -> bool:
        """False when the button opened no file chooser."""
        try:
            async with (await self.claim()).expect_file_chooser(timeout=3000) as opening:
                await self.click(button)
            await (await opening.value).set_files(file)
        except Error:
            return False
        return True

    async def save_tab(self, opener: int) -> None:
        """Turns the current tab, which shows a blob of the `opener` frame, into a download."""
        tab = await self.claim()
        await self.session.call(opener, "saveBlob", url=tab.url)
        await tab.close()

    async def goto(self, url: str, seconds: float, *, reload: bool = False) -> None:
        """By GET. An error shows in the next look, and a slow page is waited for there."""
        page = await self.claim(is_input=False)
        with contextlib.suppress(Error):
            # Going to another fragment of the current address loads nothing.
            if reload and "#" in url and page.url.partition("#")[0] == url.partition("#")[0]:
                await page.goto("about:blank", timeout=2000)
            await page.goto(url, wait_until="commit", timeout=seconds * 1000)

    async def open(self, url: str) -> None:
        """As `goto`, but it raises Playwright's error for a page that cannot be reached."""
        await (await self.claim(is_input=False)).goto(url, wait_until="commit")

    async def go_back(self) -> None:
        page = await self.claim(is_input=False)
        with contextlib.suppress(Error):
            await page.go_back(wait_until="commit", timeout=1000)
