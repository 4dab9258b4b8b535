"""A session in a context that the run makes, and may replace."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from unstuck.agent.browser.connections import keep_once_only
from unstuck.agent.browser.credentials import Credentials
from unstuck.agent.browser.ended_requests import EndedRequests
from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.session import Interrupted, Session, Unresponsive
from unstuck.core.policy import Policy
from unstuck.core.task import BrowserSettings


class OwnedSession(Session):
    def __init__(self, launcher: Launcher, policy: Policy, *, follows_tabs: bool = True) -> None:
        super().__init__(policy, follows_tabs=follows_tabs)
        self._launcher = launcher
        self.settings = BrowserSettings()
        self.network.on_end = EndedRequests().add
        # Gives a file for Playwright's own trace of each context.
        self.trace_files: Iterator[Path] | None = None

    async def open(self, state: Any = None) -> None:
        self.tabs, self.tabs_by_age, self._crashed = [], [], False
        self.firewall.credentials = Credentials(self.settings)
        self.context = await self._launcher.new_context(
            self.firewall, fresh_connections=self._policy.fresh_connections, state=state, settings=self.settings
        )
        self.network.browser_may_resend = self.settings.cdp in self._launcher.may_resend
        keep_once_only(self.context, lambda: not self.firewall.permit.step.resend)
        self.context.on("page", self._on_tab)
        self.context.on("dialog", self._on_dialog)
        self.network.watch(self.context)
        if self.trace_files:
            await self.context.tracing.start(screenshots=True, snapshots=True)
        page = await self.context.new_page()
        if self.viewport:
            await page.set_viewport_size(self.viewport)

    async def renew(self, *, keep_state: bool = True, state: Any = None) -> Any:
        """Replaces the context, and the browser too if that hangs."""
        await self._save_trace()
        try:
            async with asyncio.timeout(8):
                for tab in list(self.tabs):
                    await tab.close()
                old = await self.saved_state()
        except (Error, TimeoutError):
            old = None
        await self._launcher.release(self.context, hangs=old is None)
        await self.open(state or (old if keep_state else None))
        return old

    async def keep_fence(self) -> None:
        """Each call moves the fence, and a step may make none for a long time."""
        while self.fence:
            await asyncio.sleep(2)
            with contextlib.suppress(Interrupted, Unresponsive):
                await self.call_all("scrollOffset")

    async def close(self) -> None:
        if hasattr(self, "context"):
            await self._save_trace()
            await self._launcher.release(self.context)

    async def _save_trace(self) -> None:
        if self.trace_files:
            with contextlib.suppress(Error, TimeoutError, OSError):
                await asyncio.wait_for(self.context.tracing.stop(path=(file := next(self.trace_files))), 120)
                file.chmod(0o600)
