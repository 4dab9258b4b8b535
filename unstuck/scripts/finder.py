"""Adapts a script's locator to a `Target`: Playwright finds the elements, and the page script describes them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from playwright.async_api import Error

from unstuck.agent.browser.session import Interrupted, Session
from unstuck.core.element import Element
from unstuck.core.language.words import normal
from unstuck.core.task import Target
from unstuck.scripts import internals, playwright_errors, selector_engine
from unstuck.scripts.bridge import awaitable, real
from unstuck.scripts.selectors import read_selector

_CALL = "(found, text) => window[Symbol.for('unstuck')]?.relay(text, found) ?? null"
_ENTER_FRAME = "internal:control=enter-frame"
_NOTHING: dict[str, Any] = {"shown": [], "hidden": [], "aim": None}


class Unguardable(Exception):
    """The call is passed to Playwright unchanged, which gives the best result or error for it."""


class Finder:
    def __init__(self, locator: Any, *, forced: bool = False, takes_first: bool = False) -> None:
        self.selector = internals.selector_of(locator)
        self.parsed = read_selector(self.selector)
        self._frame, self._forced = awaitable(internals.frame_of(locator)), forced
        self.locator = awaitable(locator.first if takes_first else locator)

    @property
    def target(self) -> Target:
        parsed = self.parsed
        css = parsed.selector or (None if parsed.words else self.selector)
        return Target(
            parsed.words or None, role=parsed.role or None, css=css, within=parsed.within or None, locator=self
        )

    @property
    def is_positional(self) -> bool:
        """`.first` on a text locator only picks among equal labels, so it does not count as a position."""
        return self.parsed.nth is not None and (self.parsed.nth != 0 or not self.parsed.words)

    @property
    def source(self) -> str:
        """The literal in the script that names the element."""
        return self.parsed.selector or self.parsed.words

    def may_drift(self, found: Element) -> bool:
        return not re.search(r"nth=|:(first|last)-(child|of-type)", self.selector) and normal(
            self.parsed.words
        ) not in map(normal, (found.name, *found.aliases))

    async def search(self, session: Session, verb: str, look: dict[str, Any]) -> list[tuple[int, Any]]:
        parsed = self.parsed
        by_words = parsed.words and not parsed.selector and (parsed.within or not parsed.scope)
        options = {
            "target": by_words and self.target.query,
            "verb": verb,
            "parts": parsed.parts,
            "forced": self._forced,
        }
        return await self._with_look(session, "adopt", options, look)

    async def sight(self, session: Session, options: dict[str, Any], look: dict[str, Any]) -> list[tuple[int, Any]]:
        """Whether Playwright would act now. Unlike `search`, it does not scroll."""
        return await self._with_look(
            session, "sight", options | {"parts": self.parsed.parts, "forced": self._forced}, look
        )

    async def _with_look(
        self, session: Session, name: str, options: dict[str, Any], look: dict[str, Any]
    ) -> list[tuple[int, Any]]:
        if self._frame is session.page.main_frame and _ENTER_FRAME not in self.selector:
            # One round trip finds the element and reads the page.
            send = self._send if name == "sight" and len(session.frames()) == 1 else partial(_evaluate, self.locator)
            return await session.call_through(send, name, **options, look=look or None)
        looks = await session.call_all("look", **look)
        found = await self._call(session, self.locator, name, options) or {"doc": None}
        return [(frame, (found if found["doc"] == each["doc"] else _NOTHING) | {"look": each}) for frame, each in looks]

    async def _send(self, request: str) -> Any:
        selector = internals.selector_of(real(self.locator))
        return await selector_engine.call(self._frame, selector, request) or await _evaluate(self.locator, request)

    async def in_scope(self, session: Session, candidates: Sequence[Element]) -> list[Element]:
        """The candidates inside the locator's parent scope, where any substitute must be."""
        outer, _, scope = self.parsed.scope.rpartition(_ENTER_FRAME)
        scope = self.parsed.scope if scope.strip(" >") else f"{self.parsed.scope} >> :root" if outer else ":root"
        refs = [each.ref for each in candidates]
        refs = await self._call(session, self._frame.locator(scope), "inside", {"refs": refs})
        return [each for each in candidates if each.ref in (refs or ()) or (each.role == "pixels" and scope == ":root")]

    async def subject(self, session: Session, **options: Any) -> str | None:
        return await self._call(session, self.locator, "subjectOfCheck", options)  # type: ignore[no-any-return]

    async def _call(self, session: Session, locator: Any, name: str, options: object) -> Any:
        if self._frame.is_detached():
            raise Unguardable if session.tabs else Interrupted
        reply = await session.bounded(_evaluate(locator, json.dumps([name, options, None, []])))
        return reply and json.loads(reply)[0][1]


async def _evaluate(locator: Any, request: str) -> Any:
    try:
        return await locator.evaluate_all(_CALL, request)
    except Error as error:
        if playwright_errors.is_unusable_locator(error):
            raise Unguardable from None
        if playwright_errors.is_missing_frame(error):
            return None
        raise
