"""A session in a page that belongs to someone's script."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

from playwright.async_api import BrowserContext, Dialog, Error, Page

from unstuck.agent.browser.session import Session
from unstuck.agent.page import script
from unstuck.core.gate import origin_of
from unstuck.core.policy import Policy

_prepared: WeakSet[BrowserContext] = WeakSet()
_SET_STORAGE = "items => { localStorage.clear(); for (const {name, value} of items) localStorage.setItem(name, value) }"


class BorrowedSession(Session):
    def __init__(self, policy: Policy, answers_dialogs: Callable[[Page], bool]) -> None:
        super().__init__(policy, follows_tabs=False)
        self._answers_dialogs = answers_dialogs

    async def open(self, page: Page) -> None:
        self.context = page.context
        self.network.watch(self.context)
        self._on_tab(page)
        if self.context not in _prepared:
            _prepared.add(self.context)
            await self.context.add_init_script(script())

    def close(self) -> None:
        self.network.stop_watching()
        for tab in self.tabs:
            tab.remove_listener("dialog", self._on_dialog)
            tab.remove_listener("popup", self._on_tab)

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
        tab.on("dialog", self._on_dialog)

    async def _on_dialog(self, dialog: Dialog) -> None:
        """Playwright dismisses a dialog only when nobody listens, and now we do."""
        if not (dialog.page and self._answers_dialogs(dialog.page)):
            await super()._on_dialog(dialog)
