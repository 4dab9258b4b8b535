"""A script's locator as the engine's target: Playwright finds, and the page script describes what it found."""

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
from unstuck.scripts import internals
from unstuck.scripts.bridge import awaitable
from unstuck.scripts.selectors import read_selector

_CALL = "(found, text) => window[Symbol.for('unstuck')]?.relay(text, found) ?? null"
_ENTERS = "internal:control=enter-frame"
_NOTHING: dict[str, Any] = {"shown": [], "hidden": [], "aim": None}
_BAD_SELECTOR = re.compile(r"Unexpected|Unknown|not a valid|Malformed|while parsing|strict mode|Frame was detached")


class Unguardable(Exception):
    """Playwright itself has the best answer to this call."""


class Finder:
    def __init__(self, locator: Any, *, forced: bool = False, takes_first: bool = False) -> None:
        self.selector = internals.selector_of(locator)
        self.reading = read_selector(self.selector)
        self._frame, self._forced = awaitable(internals.frame_of(locator)), forced
        self.locator = awaitable(locator.first if takes_first else locator)

    @property
    def target(self) -> Target:
        read = self.reading
        css = read.selector or (None if read.words else self.selector)
        return Target(read.words or None, role=read.role or None, css=css, within=read.within or None, locator=self)

    @property
    def is_positional(self) -> bool:
        """`.first` after some words only excuses their namesakes."""
        return self.reading.nth is not None and (self.reading.nth != 0 or not self.reading.words)

    @property
    def source(self) -> str:
        """The literal in the script that names the element."""
        return self.reading.selector or self.reading.words

    def may_drift(self, found: Element) -> bool:
        return not re.search(r"nth=|:(first|last)-(child|of-type)", self.selector) and normal(
            self.reading.words
        ) not in map(normal, (found.name, *found.aliases))

    async def search(self, session: Session, verb: str, look: dict[str, Any]) -> list[tuple[int, Any]]:
        read = self.reading
        by_words = read.words and not read.selector and (read.within or not read.scope)
        options = {"target": by_words and self.target.query, "verb": verb, "parts": read.parts, "forced": self._forced}
        if self._frame is session.page.main_frame and _ENTERS not in self.selector:
            # One call finds, aims and looks.
            send = partial(_evaluate, self.locator)
            return await session.call_through(send, "adopt", **options, look=look or None)
        looks = await session.call_all("look", **look)
        found = await self._call(session, self.locator, "adopt", options) or {"doc": None}
        return [(frame, (found if found["doc"] == each["doc"] else _NOTHING) | {"look": each}) for frame, each in looks]

    async def in_scope(self, session: Session, candidates: Sequence[Element]) -> list[Element]:
        """A substitute must lie where the locator looked."""
        outer, _, scope = self.reading.scope.rpartition(_ENTERS)
        scope = self.reading.scope if scope.strip(" >") else f"{self.reading.scope} >> :root" if outer else ":root"
        refs = [each.ref for each in candidates]
        refs = await self._call(session, self._frame.locator(scope), "inside", {"refs": refs})
        return [each for each in candidates if each.ref in (refs or ()) or (each.role == "pixels" and scope == ":root")]

    async def _call(self, session: Session, locator: Any, name: str, options: object) -> Any:
        if self._frame.is_detached():
            raise Unguardable if session.tabs else Interrupted
        reply = await session.bounded(_evaluate(locator, json.dumps([name, options, None, []])))
        return reply and json.loads(reply)[0][1]


async def _evaluate(locator: Any, request: str) -> Any:
    try:
        return await locator.evaluate_all(_CALL, request)
    except Error as error:
        if _BAD_SELECTOR.search(error.message):
            raise Unguardable from None
        if "Failed to find frame" in error.message:
            return None
        raise
