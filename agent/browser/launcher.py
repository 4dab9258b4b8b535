"""Gives each run a context, in a browser that suits its settings, and ends the browsers that are no longer used."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, BrowserType, Error, Playwright, async_playwright

from unstuck.agent.browser.connections import (
    NO_HTTP2,
    has_own_routes,
    machine_has_proxy,
    open_relayed,
    reaches_relay,
    without_reuse,
)
from unstuck.agent.browser.discovery import HOW_TO_GET, SETTING, installed_browser
from unstuck.agent.browser.firewall import Firewall
from unstuck.agent.browser.interception import BrowserInterceptor
from unstuck.agent.browser.processes import CLOSE_WITHIN, BrowserProcess, ProcessKind, attach, launch
from unstuck.agent.page import script
from unstuck.core.errors import SetupError
from unstuck.core.task import BrowserSettings

# A browser grows with use, so it is replaced after this many contexts.
_CONTEXTS_EACH = 150
_DEFAULTS = BrowserSettings()


class Launcher:
    """One browser at a time. Each run gets a context of its own, which keeps nothing on disk."""

    def __init__(self, *, headed: bool = False) -> None:
        self._headed = headed
        # By the authority that each trusts. The driver itself connects to a site that takes a client certificate.
        self._drivers: dict[str | None, Playwright] = {}
        self._processes: list[BrowserProcess] = []
        self.program = ""
        # The CDP addresses, and None for the launched browser, that cannot be put behind the relay.
        self._without_relay: set[str | None] = set()
        # Those of them that speak HTTP/2 all the same.
        self.may_resend: set[str | None] = set()
        self._lock = asyncio.Lock()

    async def new_context(
        self,
        firewall: Firewall | None = None,
        *,
        fresh_connections: bool,
        state: Any = None,
        settings: BrowserSettings = _DEFAULTS,
    ) -> BrowserContext:
        """A context without a firewall can only read."""
        async with self._lock:
            routes_itself = fresh_connections or settings.proxy or settings.client_cert or machine_has_proxy()
            is_relayed = not (routes_itself or settings.cdp in self._without_relay)
            process = await self._process_for(ProcessKind(is_relayed, settings.ca, settings.cdp))
            process.interceptor = process.interceptor or await BrowserInterceptor.start(
                process.browser, is_shared=bool(settings.cdp)
            )
            if settings.cdp:
                await process.interceptor.note_contexts()
            if settings.cdp and not state:
                # The person's tabs are left alone, and their logins carried over.
                state = {"cookies": await process.browser.contexts[0].cookies(), "origins": []}
            create = partial(process.browser.new_context, storage_state=state, **_options(settings))
            try:
                relayed = process.kind.has_http2
                context = await (open_relayed(create, lambda made: made) if relayed else create(**without_reuse()))
            except Error as error:
                if not settings.client_cert:
                    raise
                fix = "Give a PEM file with `client_key`, or a .pfx file, and its `client_passphrase`."
                raise SetupError(error.message.splitlines()[0], fix, "`client_cert`") from None
            process.contexts.add(context)
            await process.interceptor.adopt_newest_context(firewall)
            process.served += 1
            process.is_retired |= process.served >= _CONTEXTS_EACH and not settings.cdp
        await context.add_init_script(script())
        return context

    async def release(self, context: BrowserContext, *, hangs: bool = False) -> None:
        """A browser in which one run hangs is left to the others that are using it."""
        try:
            await asyncio.wait_for(context.close(), 1 if hangs else CLOSE_WITHIN)
        except (Error, TimeoutError):
            hangs = True
        for process in list(self._processes):
            process.is_retired |= hangs and context in process.contexts
            process.contexts.discard(context)
            is_over = process.is_retired or process is not self._processes[-1]
            if is_over and not process.contexts and process in self._processes:
                self._processes.remove(process)
                await process.quit()

    async def close_spare_window(self) -> None:
        """The empty one that keeps a browser with windows alive between contexts."""
        for page in holder.pages if (holder := self._processes[-1].holder) else ():
            await page.close()

    async def close(self) -> None:
        while self._processes:
            await self._processes.pop().quit()
        while self._drivers:
            # The driver kills any browser that it launched as it exits.
            await self._drivers.popitem()[1].stop()

    async def _process_for(self, kind: ProcessKind) -> BrowserProcess:
        last = self._processes[-1] if self._processes else None
        if last and last.kind == kind and not last.is_retired and last.browser.is_connected():
            return last
        self._processes.append(process := await self._start(kind))
        if kind.has_http2 and not await _can_be_relayed(process):
            self._without_relay.add(kind.cdp)
            await self._processes.pop().quit()
            return await self._process_for(replace(kind, has_http2=False))
        if kind.cdp and not kind.has_http2 and NO_HTTP2 not in await process.command_line():
            self.may_resend.add(kind.cdp)
        if kind.ca and "headless" in Path(self.program).name:
            fix = f"Use the full browser: leave {SETTING} unset, or name Chrome, Chromium or Edge in it."
            raise SetupError("Chromium's headless shell cannot be given an authority", fix, "`ca`")
        return process

    async def _start(self, kind: ProcessKind) -> BrowserProcess:
        chromium = await self._chromium(kind.ca)
        if kind.cdp:
            return await attach(chromium, kind)
        self.program = installed_browser() or chromium.executable_path
        if not Path(self.program).is_file():
            raise SetupError("no browser was found", HOW_TO_GET)
        return await launch(chromium, self.program, kind, headed=self._headed)

    async def _chromium(self, ca: str | None) -> BrowserType:
        if ca not in self._drivers:
            with _in_environment("NODE_EXTRA_CA_CERTS", ca) if ca else contextlib.nullcontext():
                self._drivers[ca] = await async_playwright().start()
        return self._drivers[ca].chromium


async def _can_be_relayed(process: BrowserProcess) -> bool:
    """A browser that someone else starts may have a proxy or host rules, which the relay would pass by."""
    if not (process.kind.cdp or os.environ.get(SETTING)):
        return True
    if has_own_routes(await process.command_line()):
        return False
    return not process.kind.cdp or await reaches_relay(process.browser)


def _options(settings: BrowserSettings) -> dict[str, Any]:
    """Those of Playwright's `new_context`."""
    options: dict[str, Any] = {
        name: getattr(settings, name) for name in ("ignore_https_errors", "locale", "timezone_id", "user_agent")
    }
    if settings.proxy:
        options["proxy"] = {"server": settings.proxy, "bypass": ",".join(settings.proxy_bypass)}
    if file := settings.client_cert:
        files = {"pfxPath": file} if settings.is_pfx else {"certPath": file, "keyPath": settings.client_key or file}
        unlocked = {"passphrase": settings.client_passphrase} if settings.client_passphrase else {}
        options["client_certificates"] = [{"origin": each, **files, **unlocked} for each in settings.origins]
    return options


@contextlib.contextmanager
def _in_environment(name: str, value: str) -> Iterator[None]:
    """Playwright has no other way to give its driver a variable."""
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        os.environ.pop(name)
        os.environ.update({name: before} if before else {})
