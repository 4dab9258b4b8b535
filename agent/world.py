"""What the parts of the cognitive cycle share in one run, and the looks that they all take."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playwright.async_api import Error, Page

from unstuck.agent.browser.session import Interrupted, Session
from unstuck.agent.goal import Goal
from unstuck.agent.history import History
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.policy import Policy
from unstuck.core.ports import ElementMemory
from unstuck.core.redaction import Redactor
from unstuck.core.safety.gate import Gate, origin_of
from unstuck.core.safety.ledger import Ledger
from unstuck.core.task import Condition, Target

if TYPE_CHECKING:
    from PIL.Image import Image


def elements(frame: int, records: list[dict[str, Any]]) -> list[Element]:
    return [Element.from_json({**record, "frame": frame}) for record in records]


@dataclass(slots=True)
class World:
    session: Session
    gate: Gate
    ledger: Ledger
    memory: ElementMemory
    policy: Policy
    redactor: Redactor
    folder: Path
    without: frozenset[str] = frozenset()
    history: History = field(default_factory=History)
    # The last goal that acted.
    last: Goal | None = None
    # For each expectation that a write once met, the replies that went with it.
    earned: dict[str, str] = field(default_factory=dict)
    # The screen as it was when it was last read by OCR.
    picture: Image | None = None
    picture_words: str = ""
    keystrokes: bool = False
    # The way to the frame that the step in hand names.
    frame: tuple[str, ...] = ()

    def look_options(self, condition: Condition | None = None, *extra_keys: str) -> dict[str, Any]:
        keys = [*(move.key for move in self.history.held), *extra_keys]
        return {"text": condition and condition.text, "gone": condition and condition.gone, "keys": keys}

    async def look(self, condition: Condition | None = None, *extra_keys: str, after_action: bool = False) -> View:
        options = self.look_options(condition, *extra_keys)
        looks = await self.session.call_all("lookAfter" if after_action else "look", **options, release=after_action)
        return View.merge([look for _, look in looks], self.session.network)

    async def settled(self, seconds: float = 3.0, timers: int = 0) -> View:
        """A look once the page has loaded, its requests are in, and its timers of up to `timers` ms have fired."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                view = await self.look(after_action=True)
                waiting = view.loading or view.leaving or view.busy or any(left <= timers for left in view.timers)
                if not waiting or time.monotonic() > deadline:
                    return view
            except Interrupted:
                if time.monotonic() > deadline + self.policy.busy_patience:
                    raise
            await self.session.pause(0.05)

    async def load(self, url: str) -> None:
        """Loads an address by GET, which never re-posts, even when it is the current one."""
        page = self.session.page
        self.session.network.abandon("the page was left", reads_only=True)
        # An error shows in the next look, and a slow page is waited for there.
        with contextlib.suppress(Error):
            if "#" in url and page.url.partition("#")[0] == url.partition("#")[0]:
                await page.goto("about:blank", timeout=2000)
            await page.goto(url, wait_until="commit", timeout=self.policy.busy_patience * 1000)

    async def find(self, target: Target, verb: str) -> tuple[list[Element], list[Element]]:
        """The matches in view, and the hidden ones."""
        shown, hidden = [], []
        for frame, found in await self.search(target, verb):
            shown += elements(frame, found.get("shown", []))
            hidden += elements(frame, found.get("hidden", []))
        return shown, hidden

    async def search(self, target: Target, verb: str, tab: Page | None = None, **look: Any) -> list[tuple[int, Any]]:
        """Each frame's matches, the top frame's first. With the options of a look, its aim and that look too."""
        if target.locator:
            return list(await target.locator.search(self.session, verb, look))
        replies = await self.session.call_all("locate" if look else "find", tab, target=target.query, verb=verb, **look)
        if len(replies) > 1 and (self.frame or not self.session.follows_tabs):
            named = await self.session.frame_at(self.frame)
            own = [reply for frame, reply in replies if named and frame == self.session.id_of(named)]
            # An advert can shift the indexes of frames, but cannot move a frame's control to the top.
            others = [reply for _, reply in replies if not own or reply is not own[0]]
            for reply in others if own and own[0].get("shown") else [replies[0][1]] if self.frame else ():
                reply.update(shown=[], hidden=[])
        elif self.frame:
            replies[0][1].update(shown=[], hidden=[])
        return replies

    async def controls(self, words: str | None = None) -> list[Element]:
        """The controls in view, in the task's own frames."""
        found = await self.session.call_all("controls", words=words)
        return [element for frame, records in found if self.is_ours(frame) for element in elements(frame, records)]

    def is_ours(self, frame: int) -> bool:
        url = self.session.frame(frame).url
        return not url.startswith("http") or origin_of(url) in self.gate.origins

    async def is_visible(self, target: Target) -> bool:
        shown, _ = await self.find(
            replace(target, nth=None), "extract" if not target.role and not target.label else "hover"
        )
        if not shown and target.words:
            shown, _ = await self.find(replace(target, nth=None), "hover")
        return len(shown) >= (target.nth or 1)
