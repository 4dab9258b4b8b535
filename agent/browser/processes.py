"""A browser that contexts are made in: one that is launched, or one that is running already."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import shutil
import ssl
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, BrowserType, Error

from unstuck.agent.browser.connections import NO_HTTP2
from unstuck.agent.browser.interception import BrowserInterceptor
from unstuck.core.errors import SetupError

# Chromium draws its toolbar for each new window even when headless, which costs more than the rest of a short run.
_TOOLBAR = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton"
)
# It builds a new frame and compositor for each page of a site, which takes a tenth of a page load. Playwright 1.57
# turns it off too.
_NEW_FRAMES = "RenderDocument"
# After a click, it keeps the page from its replies and timers until the next frame is painted, which nobody sees here.
_PAINT_FIRST = "DeferRendererTasksAfterInput"
# Only the last --disable-features counts, so this one must name what Playwright's does.
_AS_PLAYWRIGHT = (
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,DialMediaRouteProvider,GlobalMediaControls,PaintHolding,ThirdPartyStoragePartitioning,"
    "SuppressFullscreenFromUnfocusedView,AvoidCorsURLLoaderRestartOnRedirect,TcpPortRandomizationWin,OptimizationHints,"
    "NetworkTimeServiceQuerying,Translate,AimEnabled,PreconnectToSearch,msForceBrowserSignIn,"
    "msEdgeUpdateLaunchServicesPreferredVersion"
)
LEAN_FEATURES = f"--disable-features={_TOOLBAR},{_NEW_FRAMES},{_PAINT_FIRST},{_AS_PLAYWRIGHT}"
_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    LEAN_FEATURES,
]
# Chromium counts a connection opened in advance as reused, and so resends a POST that is lost on it.
_PREFERENCES = {"net": {"network_prediction_options": 2}}
CLOSE_WITHIN = 5.0


@dataclass(frozen=True, slots=True)
class ProcessKind:
    """What a browser is started with, and so cannot differ between its contexts."""

    has_http2: bool = True
    ca: str | None = None
    cdp: str | None = None


@dataclass(eq=False)
class BrowserProcess:
    kind: ProcessKind
    browser: Browser
    # The context that a launched browser was started with, and its folder.
    holder: BrowserContext | None = None
    profile: Path | None = None
    contexts: set[BrowserContext] = field(default_factory=set)
    interceptor: BrowserInterceptor | None = None
    served: int = 0
    # It gets no more contexts, and ends with its last.
    is_retired: bool = False

    async def command_line(self) -> str:
        session = await self.browser.new_browser_cdp_session()
        try:
            return str((await session.send("SystemInfo.getInfo"))["commandLine"])
        finally:
            await session.detach()

    async def quit(self) -> None:
        """A browser that was attached to is only disconnected from."""
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for((self.holder or self.browser).close(), CLOSE_WITHIN)
        if self.profile:
            shutil.rmtree(self.profile, ignore_errors=True)


async def launch(chromium: BrowserType, program: str, kind: ProcessKind, *, headed: bool) -> BrowserProcess:
    # The preference behind Chrome's CACertificates policy. Names and dates are still checked.
    trusted = {"certificates": {"ca_certificates": _certificates_in(kind.ca)}} if kind.ca else {}
    try:
        profile = Path(tempfile.mkdtemp(prefix="unstuck-profile-"))
        (profile / "Default").mkdir()
        (profile / "Default" / "Preferences").write_text(json.dumps(_PREFERENCES | trusted))
    except OSError as error:
        cause = f"the browser's profile cannot be made: {error.strerror}"
        raise SetupError(cause, "Free some space, or set TMPDIR.") from None
    try:
        options: dict[str, Any] = {"headless": not headed, "handle_sigint": False, "handle_sigterm": False}
        options["args"] = _ARGUMENTS if kind.has_http2 else [*_ARGUMENTS, NO_HTTP2]
        holder = await chromium.launch_persistent_context(profile, executable_path=program, **options)
    except Error as error:
        shutil.rmtree(profile, ignore_errors=True)
        fix = "A window needs a display." if headed else "Run `unstuck doctor`."
        raise SetupError(f"{program} did not start: {error.message.splitlines()[0]}", fix) from None
    assert holder.browser
    return BrowserProcess(kind, holder.browser, holder, profile)


async def attach(chromium: BrowserType, kind: ProcessKind) -> BrowserProcess:
    try:
        return BrowserProcess(kind, await chromium.connect_over_cdp(kind.cdp or "", timeout=15_000))
    except Error:
        # The rest of the address, and Playwright's message, may hold a token.
        host = urlsplit(kind.cdp or "").netloc.rpartition("@")[2]
        fix = "Start Chrome with --remote-debugging-port=9222 and a --user-data-dir, and give http://127.0.0.1:9222."
        raise SetupError(f"no browser answers at {host}", fix, "`cdp`") from None


def _certificates_in(file: str) -> list[str]:
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)).load_verify_locations(file)
    return [base64.b64encode(each).decode() for each in context.get_ca_certs(binary_form=True)]
