"""Starts and stops the browser process."""

from __future__ import annotations

import asyncio
import contextlib
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, Error, Playwright, async_playwright

from unstuck.agent.browser.discovery import HOW_TO_GET, installed_browser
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
_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    f"--disable-features={_TOOLBAR},{_AS_PLAYWRIGHT}",
]
# Chromium counts a connection opened in advance as reused, and so resends a POST that is lost on it.
_PREFERENCES = {"net": {"network_prediction_options": 2}}
_CLOSE_WITHIN = 5.0


class Launcher:
    """One browser. Each run gets a context of its own, which keeps nothing on disk."""

    def __init__(self, *, headed: bool = False) -> None:
        self._headed = headed
        self._playwright: Playwright | None = None
        self._holder: BrowserContext | None = None
        self._profile: Path | None = None
        self.program = ""
        self._lock = asyncio.Lock()

    async def new_context(self, *, fresh_connections: bool, state: Any = None) -> BrowserContext:
        async with self._lock:
            if not (self._holder and self._holder.browser and self._holder.browser.is_connected()):
                await self._launch()
        assert self._holder and self._holder.browser
        headers = {"Connection": "close"} if fresh_connections else {}
        context = await self._holder.browser.new_context(extra_http_headers=headers, storage_state=state)
        await context.add_init_script(script())
        return context

    async def quit_browser(self) -> None:
        holder, self._holder = self._holder, None
        if holder:
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(holder.close(), _CLOSE_WITHIN)
        if self._profile:
            shutil.rmtree(self._profile, ignore_errors=True)

    async def close(self) -> None:
        await self.quit_browser()
        if self._playwright:
            # The driver kills any browser that is left as it exits.
            await self._playwright.stop()
            self._playwright = None

    async def _launch(self) -> None:
        await self.quit_browser()
        self._playwright = self._playwright or await async_playwright().start()
        chromium = self._playwright.chromium
        program = self.program = installed_browser() or chromium.executable_path
        if not Path(program).is_file():
            raise SetupError("no browser was found", HOW_TO_GET)
        self._profile = Path(tempfile.mkdtemp(prefix="unstuck-profile-"))
        (self._profile / "Default").mkdir()
        (self._profile / "Default" / "Preferences").write_text(json.dumps(_PREFERENCES))
        try:
            self._holder = await chromium.launch_persistent_context(
                self._profile, executable_path=program, headless=not self._headed, args=_ARGUMENTS, handle_sigint=False
            )
        except Error as error:
            mend = "--headed needs a display; try without it." if self._headed else "Run `unstuck doctor`."
            raise SetupError(f"{program} did not start: {error.message.splitlines()[0]}", mend) from None
