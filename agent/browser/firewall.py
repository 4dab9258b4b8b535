"""The write firewall of one session: it decides on each request by the permit of the action that is in force."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from unstuck.agent.browser.credentials import Credentials
from unstuck.agent.browser.network import Network
from unstuck.core.errors import UnstuckError
from unstuck.core.safety.ledger import Ledger
from unstuck.core.safety.manual_writes import TAUGHT, ManualWrite
from unstuck.core.safety.outgoing import SAFE_METHODS, SOCKET, Outgoing
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.safety.write_log import WriteLog
from unstuck.core.task import BrowserSettings

_ASK_PAGE_WITHIN = 0.5


class Interception(Protocol):
    """How requests get to `Firewall.lets_through`."""

    async def follow(self, firewall: Firewall) -> None:
        """Called when the permit changes, before the action is made."""


class Repeats(Protocol):
    @property
    def are_possible(self) -> bool: ...

    def bars(self, request: Outgoing) -> bool: ...


class Firewall:
    def __init__(self, network: Network, ask_page: Callable[[str], Awaitable[str]]) -> None:
        """`ask_page` says what sent a request to an address: "task", "background", or nothing if it cannot tell."""
        self.network, self._ask_page = network, ask_page
        self.interception: Interception | None = None
        self.ledger: Ledger | None = None
        self.credentials = Credentials(BrowserSettings())
        self.log = WriteLog()
        # Every write but the login's is held.
        self.dry_run = False
        self.permit = Permit(Scope.ANYTHING)
        # The last unrestricted permit. Work that its action put off is still its own, whatever acts meanwhile.
        self._named = self.permit
        # Addresses that a step with `resend: false` has asked for.
        self.once_only_urls: set[str] = set()
        # Writes in doubt that a script could send again by means that nothing else checks, such as a reload.
        self.repeats: Repeats | None = None
        network.on_write = lambda exchange: self.log.add(self._owner, exchange.request, exchange)

    @property
    def restricts(self) -> bool:
        return self.permit.is_restricted or (self.dry_run and not self.permit.signs_in)

    async def issue(self, permit: Permit) -> None:
        self.permit, self._named = permit, self._named if permit.is_restricted else permit
        if permit.step.path:
            self.network.values = tuple(permit.step.values.values())
        if self.interception:
            await self.interception.follow(self)

    async def lets_through(self, request: Outgoing, loads_tab: Callable[[], Awaitable[bool]]) -> bool:
        """A write is in the ledger by the time that this returns True."""
        permit = self.permit
        if self.repeats and self.repeats.bars(request):
            allowed = False
            self.log.add(permit, request, was_held=True)
        elif self.network.kind_of(request) == "write":
            allowed = await self._lets_write_through(permit, request)
        elif request.resource == "ping" and permit.is_restricted and permit.has_input:
            # It only looks unprompted, as its page is leaving. No page reads a beacon's reply, so none misses it.
            allowed = permit.allows_write(request)
        else:
            allowed = not permit.is_restricted or await self._lets_read_through(permit, request, loads_tab)
        if not allowed:
            self.network.note_held(request)
        return allowed

    def note_held(self, permit: Permit, request: Outgoing) -> None:
        permit.held.append(request)
        self.log.add(permit, request, was_held=True)

    def note_held_frames(self, sockets: Sequence[str]) -> None:
        """The page's own script drops socket frames under a restricted permit, and lists their addresses."""
        for url in sockets[sum(each.method == SOCKET for each in self.permit.held) :]:
            self.note_held(self.permit, Outgoing(SOCKET, url))

    @property
    def _owner(self) -> Permit:
        return self._named if self.permit.scope is Scope.NOTHING else self.permit

    async def _lets_read_through(
        self, permit: Permit, request: Outgoing, loads_tab: Callable[[], Awaitable[bool]]
    ) -> bool:
        is_page = request.is_document and request.method in SAFE_METHODS and await loads_tab()
        if request.url not in self.once_only_urls and permit.allows_read(request, loads_tab=is_page):
            return True
        if is_page or request.url in self.once_only_urls:
            self.note_held(permit, request)
        elif not request.is_document and await self._sender(request) == "background":
            return True
        return False

    async def _lets_write_through(self, permit: Permit, request: Outgoing) -> bool:
        if not self._allows(permit, request):
            sender = "" if request.is_document else await self._sender(request)
            # A queue that the page flushes on a timer may hold what the task entered.
            is_steps = sender == "task" or (sender == "background" and request.carries_any(self.network.values))
            permit = self._named if is_steps else permit
            if not self._allows(permit, request):
                if sender != "background" or is_steps:
                    self.note_held(permit, request)
                return False
        if permit.holds_manual_repeats and self.ledger and (twin := self.ledger.manual.twin_of(request, permit.step)):
            permit.twin = twin.path
            self.note_held(permit, request)
            return False
        try:
            self._enter_in_ledger(permit, request)
        except UnstuckError:
            self.note_held(permit, request)
            return False
        permit.sent.append(request)
        del permit.sent[:-50]
        return True

    def _allows(self, permit: Permit, request: Outgoing) -> bool:
        return (permit.signs_in or not self.dry_run) and permit.allows_write(request)

    def _enter_in_ledger(self, permit: Permit, request: Outgoing) -> None:
        step, first = permit.step, next(iter(permit.sent), request)
        if not (self.ledger and step.path):
            return
        details = {**step.details, "request": f"{first.method} {first.url[:300]}"}
        if TAUGHT in step.path and not permit.signs_in:
            self.ledger.manual.add(write := ManualWrite.of(step, request))
            details["by_hand"] = write.stored
        self.ledger.send(step.path, step.action, step.number, **details)

    async def _sender(self, request: Outgoing) -> str:
        # A page that waits in a synchronous XHR cannot answer.
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(self._ask_page(request.url), _ASK_PAGE_WITHIN)
        return ""
