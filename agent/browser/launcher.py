"""Starts and stops the browser process."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, Error, Playwright, async_playwright

from unstuck.agent.browser.connections import NO_HTTP2, has_own_routes, machine_has_proxy, open_relayed, without_reuse
from unstuck.agent.browser.discovery import HOW_TO_GET, SETTING, installed_browser
from unstuck.agent.browser.firewall import Firewall
from unstuck.agent.browser.interception import BrowserInterceptor
from unstuck.agent.page import script
from unstuck.core.errors import SetupError

# Chromium draws its toolbar for each new window even when headless, which costs more than the rest of a short run.
_TOOLBAR = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton"
)
# Only the last --disable-features counts, so this one must name what Playwright's does.
_AS_PLAYWRIGHT = (
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,DialMediaRouteProvider,GlobalMediaControls,PaintHolding,ThirdPartyStoragePartitioning,"
    "SuppressFullscreenFromUnfocusedView,AvoidCorsURLLoaderRestartOnRedirect,TcpPortRandomizationWin,OptimizationHints,"
    "NetworkTimeServiceQuerying,Translate,AimEnabled,PreconnectToSearch,msForceBrowserSignIn,"
    "msEdgeUpdateLaunchServicesPreferredVersion"
)
NO_TOOLBAR = f"--disable-features={_TOOLBAR},{_AS_PLAYWRIGHT}"
_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    NO_TOOLBAR,
]
# Chromium counts a connection opened in advance as reused, and so resends a POST that is lost on it.
_PREFERENCES = {"net": {"network_prediction_options": 2}}
_CLOSE_WITHIN = 5.0
# A browser grows with use, so it is replaced after this many contexts.
_CONTEXTS_EACH = 150


@dataclass(eq=False)
class _Process:
    holder: BrowserContext
    profile: Path
    has_http2: bool
    contexts: set[BrowserContext] = field(default_factory=set)
    interceptor: BrowserInterceptor | None = None
    served: int = 0
    # It gets no more contexts, and ends with its last.
    is_retired: bool = False

    async def has_own_routes(self) -> bool:
        """The setting may name a wrapper that adds a proxy or host rules, which the relay would pass by."""
        if not os.environ.get(SETTING) or not self.holder.browser:
            return False
        session = await self.holder.browser.new_browser_cdp_session()
        command_line = (await session.send("SystemInfo.getInfo"))["commandLine"]
        await session.detach()
        return has_own_routes(command_line)

    async def quit(self) -> None:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(self.holder.close(), _CLOSE_WITHIN)
        shutil.rmtree(self.profile, ignore_errors=True)


class Launcher:
    """One browser at a time. Each run gets a context of its own, which keeps nothing on disk."""

    def __init__(self, *, headed: bool = False) -> None:
        self._headed = headed
        self._playwright: Playwright | None = None
        self._processes: list[_Process] = []
        self.program = ""
        self._has_own_routes = False
        self._lock = asyncio.Lock()

    async def new_context(
        self, firewall: Firewall | None = None, *, fresh_connections: bool, state: Any = None, **options: Any
    ) -> BrowserContext:
        """A context without a firewall can only read. `options` are those of Playwright's `new_context`."""
        async with self._lock:
            is_relayed = not (fresh_connections or machine_has_proxy() or self._has_own_routes)
            process = self._processes[-1] if self._processes else None
            if (
                not process
                or process.is_retired
                or process.has_http2 != is_relayed
                or not (process.holder.browser and process.holder.browser.is_connected())
            ):
                self._processes.append(process := await self._launch(http2=is_relayed))
                if is_relayed and await process.has_own_routes():
                    self._has_own_routes, is_relayed = True, False
                    await self._processes.pop().quit()
                    self._processes.append(process := await self._launch(http2=False))
            assert process.holder.browser
            create = partial(process.holder.browser.new_context, storage_state=state, **options)
            context = await (open_relayed(create, lambda made: made) if is_relayed else create(**without_reuse()))
            process.contexts.add(context)
            process.interceptor = process.interceptor or await BrowserInterceptor.start(process.holder.browser)
            await process.interceptor.adopt_newest_context(firewall)
            process.served += 1
            process.is_retired |= process.served >= _CONTEXTS_EACH
        await context.add_init_script(script())
        return context

    async def release(self, context: BrowserContext, *, hangs: bool = False) -> None:
        """A browser in which one run hangs is left to the others that are using it."""
        try:
            await asyncio.wait_for(context.close(), 1 if hangs else _CLOSE_WITHIN)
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
        for page in self._processes[-1].holder.pages:
            await page.close()

    async def close(self) -> None:
        while self._processes:
            await self._processes.pop().quit()
        if self._playwright:
            # The driver kills any browser that is left as it exits.
            await self._playwright.stop()
            self._playwright = None

    async def _launch(self, *, http2: bool) -> _Process:
        self._playwright = self._playwright or await async_playwright().start()
        chromium = self._playwright.chromium
        program = self.program = installed_browser() or chromium.executable_path
        if not Path(program).is_file():
            raise SetupError("no browser was found", HOW_TO_GET)
        try:
            profile = Path(tempfile.mkdtemp(prefix="unstuck-profile-"))
            (profile / "Default").mkdir()
            (profile / "Default" / "Preferences").write_text(json.dumps(_PREFERENCES))
        except OSError as error:
            raise SetupError(
                f"the browser's profile cannot be made: {error.strerror}", "Free some space, or set TMPDIR."
            ) from None
        try:
            options: dict[str, Any] = {"headless": not self._headed, "handle_sigint": False, "handle_sigterm": False}
            options["args"] = _ARGUMENTS if http2 else [*_ARGUMENTS, NO_HTTP2]
            holder = await chromium.launch_persistent_context(profile, executable_path=program, **options)
            return _Process(holder, profile, http2)
        except Error as error:
            shutil.rmtree(profile, ignore_errors=True)
            fix = "A window needs a display." if self._headed else "Run `unstuck doctor`."
            raise SetupError(f"{program} did not start: {error.message.splitlines()[0]}", fix) from None
