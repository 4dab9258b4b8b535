"""What the parts of the cognitive cycle share in one run, and the looks at the page that they all take."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from playwright.async_api import Page

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.session import Interrupted, Session
from unstuck.agent.history import History
from unstuck.agent.progress import Progress
from unstuck.agent.view import Look, View
from unstuck.agent.widgets.drivers import DRIVERS
from unstuck.core.element import FIELD_ROLES, Element
from unstuck.core.policy import Policy
from unstuck.core.ports import ElementMemory, WriteMemory
from unstuck.core.redaction import Redactor
from unstuck.core.safety.gate import Gate, origin_of
from unstuck.core.safety.ledger import Ledger
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.task import Condition, Target

if TYPE_CHECKING:
    from PIL.Image import Image


def elements(frame: int, records: list[dict[str, Any]]) -> list[Element]:
    return [Element.from_json({**record, "frame": frame}) for record in records]


def _sift_near_matches(replies: list[Any]) -> None:
    """A near match gives way to an exact one in any frame, and to the meaning of the words that it adds."""
    from unstuck.core.language.vetoes import adds_meaning

    has_exact = any(each["role"] != "text" for reply in replies if not reply.get("added") for each in reply["shown"])
    for reply in (each for each in replies if each.get("added")):
        pairs = () if has_exact else zip(reply["shown"], reply["added"], strict=False)
        reply["shown"] = [
            each for each, added in pairs if not (added and adds_meaning(added, is_field=each["role"] in FIELD_ROLES))
        ]


class StepPictures(Protocol):
    def request(self, progress: Progress) -> dict[str, Any] | None:
        """How the page is to be drawn before the step's action, if at all."""

    async def keep(self, progress: Progress, frames: Sequence[tuple[int, Any]]) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Search:
    """The last read that carried typed values: its document, those values, the control's name, and the headings."""

    doc: str = ""
    values: tuple[str, ...] = ()
    control: str = ""
    subject: str = ""


@dataclass(slots=True)
class World:
    session: Session
    gate: Gate
    ledger: Ledger
    memory: ElementMemory
    writes: WriteMemory
    policy: Policy
    redactor: Redactor
    folder: Path
    without: frozenset[str] = frozenset()
    history: History = field(default_factory=History)
    # The last step that acted.
    last: Progress | None = None
    # For each expected text that a write once brought about, the replies that went with it.
    good_replies: dict[str, str] = field(default_factory=dict)
    # The messages that forms showed before anything was entered.
    opening_marks: set[str] = field(default_factory=set)
    # The messages of pages that no write had led to.
    standing_notices: set[str] = field(default_factory=set)
    last_search: Search = field(default_factory=Search)
    # The screen as it was when it was last read by OCR.
    picture: Image | None = None
    picture_words: str = ""
    keystrokes: bool = False
    # The current step's `frame`.
    frame: tuple[str, ...] = ()
    step_pictures: StepPictures | None = None
    # A person has put a code into boxes of one character each, which screenshots must then cover.
    has_typed_code: bool = False

    def look_options(self, condition: Condition | None = None, *extra_keys: str) -> dict[str, Any]:
        keys = [*(action.key for action in self.history.held), *extra_keys]
        return {"text": condition and condition.text, "gone": condition and condition.gone, "keys": keys}

    async def look(self, condition: Condition | None = None, *extra_keys: str, after_action: bool = False) -> View:
        options = self.look_options(condition, *extra_keys)
        looks = await self.session.call_all("lookAfter" if after_action else "look", **options, release=after_action)
        return self.view_of([look for _, look in looks])

    def view_of(self, looks: Sequence[Look]) -> View:
        view = View.merge(looks, self.session.network)
        self.session.firewall.note_held_frames(view.held_socket_sends)
        return view

    async def settled(self, seconds: float = 3.0, timers: int = 0) -> View:
        """A look once the page has loaded, its requests are in, and its timers of up to `timers` ms have fired."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                view = await self.look(after_action=True)
                waiting = view.loading or view.leaving or view.busy or view.has_timer_within(timers)
                if not waiting or time.monotonic() > deadline:
                    return view
            except Interrupted:
                if time.monotonic() > deadline + self.policy.busy_patience:
                    raise
            await self.session.pause(0.05)

    async def load(self, url: str) -> None:
        """Loads an address by GET, which never re-posts, even when it is the current one."""
        self.session.network.abandon("the page was left", reads_only=True)
        await Actuator(self.session, Permit(Scope.NOTHING)).goto(url, self.policy.busy_patience, reload=True)

    async def lift_restrictions(self) -> None:
        """At a step's end. What a restricted action has put off is still refused, by the page's own script."""
        if (permit := self.session.firewall.permit).is_restricted:
            await Actuator(self.session, Permit(Scope.ANYTHING, permit.step)).claim(is_input=False)

    def cancel_dispatch(self, progress: Progress, event: WriteEvent = WriteEvent.CANCEL) -> None:
        """Lets the action be made again. `event` is the ledger's ground for that."""
        if progress.dispatch and event is not WriteEvent.CANCEL:
            self.session.firewall.log.conclude(progress.made.permit, "retryable" if progress.wrote else "")
        progress.drop_dispatch()
        self.ledger.settle(progress.goal.path, event)

    async def find(self, target: Target, kind: str) -> tuple[list[Element], list[Element]]:
        """The matches in view, and the hidden ones. `kind` is a verb's `Traits.finds`."""
        shown, hidden = [], []
        for frame, found in await self.search(target, kind):
            shown += elements(frame, found.get("shown", []))
            hidden += elements(frame, found.get("hidden", []))
        return shown, hidden

    async def shown(self, target: Target | None, kind: str) -> list[Element]:
        return (await self.find(target, kind))[0] if target else []

    async def search(self, target: Target, kind: str, tab: Page | None = None, **look: Any) -> list[tuple[int, Any]]:
        """Each frame's matches, the top frame's first. Given a look's options, its aim and that look too."""
        if target.locator:
            return list(await target.locator.search(self.session, kind, look))
        query = {**target.query, "widgets": list(DRIVERS)} if DRIVERS and kind in ("fill", "select") else target.query
        replies = await self.session.call_all("locate" if look else "find", tab, target=query, verb=kind, **look)
        for reply in await self._outside_frame(replies):
            reply.update(shown=[], hidden=[])
        if any(reply.get("added") for _, reply in replies):
            _sift_near_matches([reply for _, reply in replies])
        return replies

    async def _outside_frame(self, replies: list[tuple[int, Any]]) -> list[Any]:
        """The replies of frames that the step does not mean."""
        top = [replies[0][1]] if self.frame else []
        if len(replies) == 1 or (self.session.follows_tabs and not self.frame):
            return top
        named = await self.session.frame_at(self.frame)
        own: Any = next((reply for frame, reply in replies if named and frame == self.session.id_of(named)), {})
        # An advert can shift the indexes of frames, but cannot move a frame's control to the top.
        return [reply for _, reply in replies if reply is not own] if own.get("shown") else top

    async def controls(self, words: str | None = None) -> list[Element]:
        """The controls in view, in the task's own frames."""
        found = await self.session.call_all("controls", words=words)
        return [element for frame, records in found if self.is_ours(frame) for element in elements(frame, records)]

    def is_ours(self, frame: int) -> bool:
        url = self.session.frame(frame).url
        return not url.startswith("http") or origin_of(url) in self.gate.origins

    async def is_visible(self, target: Target) -> bool:
        """A condition takes only exact names, as "Paid: no" does not show that anything is paid."""

        async def count(kind: str) -> int:
            replies = await self.search(replace(target, nth=None), kind)
            return sum(len(reply.get("shown", ())) for _, reply in replies if not reply.get("added"))

        shown = await count("hover" if target.role or target.label else "extract")
        return (shown or (await count("hover") if target.words else 0)) >= (target.nth or 1)
