"""A session in a page that belongs to someone's script."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Dialog, Error, Page

from unstuck.agent.browser.connections import is_relayed
from unstuck.agent.browser.interception import RouteInterceptor
from unstuck.agent.browser.session import Session
from unstuck.agent.page import script
from unstuck.core.policy import Policy
from unstuck.core.safety.gate import origin_of

# How many sessions each context has now. One that is listed has the page script.
_sessions: WeakKeyDictionary[BrowserContext, int] = WeakKeyDictionary()
_SET_STORAGE = "items => { localStorage.clear(); for (const {name, value} of items) localStorage.setItem(name, value) }"


class BorrowedSession(Session):
    def __init__(self, policy: Policy, dialog_listeners: Callable[[Page], int]) -> None:
        super().__init__(policy, follows_tabs=False)
        self._dialog_listeners = dialog_listeners

    async def open(self, page: Page) -> None:
        self.context = page.context
        self.network.watch(self.context)
        self.network.browser_may_resend = not is_relayed(self.context)
        RouteInterceptor(self.context, self.firewall)
        self._on_tab(page)
        self.context.on("dialog", self._before_dialog)
        is_new, _sessions[self.context] = self.context not in _sessions, _sessions.get(self.context, 0) + 1
        if is_new:
            await self.context.add_init_script(script())

    def close(self) -> None:
        self.network.stop_watching()
        self.context.remove_listener("dialog", self._before_dialog)
        _sessions[self.context] -= 1
        for tab in self.tabs:
            tab.remove_listener("popup", self._on_tab)
            tab.remove_listener("console", self._on_console)

    async def renew(self, *, keep_state: bool = True, state: Any = None) -> Any:
        """The script holds on to its context, which may be a person's profile, so only this site's state is changed."""
        page, old = self.page, await self.bounded(self.context.storage_state())
        if keep_state and not state:
            return old
        state, host = state or {"cookies": [], "origins": []}, urlsplit(page.url).hostname or ""
        for domain in {
            each["domain"] for each in old["cookies"] if f".{host}".endswith(f".{each['domain'].lstrip('.')}")
        }:
            await self.bounded(self.context.clear_cookies(domain=domain))
        await self.bounded(self.context.add_cookies(state["cookies"]))
        stored = [
            item for each in state["origins"] if each["origin"] == origin_of(page.url) for item in each["localStorage"]
        ]
        with contextlib.suppress(Error):
            await page.evaluate(_SET_STORAGE, stored)
        return old

    def _on_tab(self, tab: Page) -> None:
        super()._on_tab(tab)
        tab.on("popup", self._on_tab)

    def _before_dialog(self, dialog: Dialog) -> None:
        """Playwright dismisses a dialog only when nobody listens, and now we do."""
        if dialog.page and self._dialog_listeners(dialog.page) <= _sessions[self.context]:
            self.in_background(self._on_dialog(dialog))
