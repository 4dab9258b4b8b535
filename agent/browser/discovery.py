"""Finds a Chromium-family browser on this machine."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from unstuck.core.errors import SetupError

SETTING = "UNSTUCK_BROWSER"
HOW_TO_GET = f"Run `unstuck doctor --install`, or set {SETTING} to the path of Chrome, Chromium or Edge."
_COMMANDS = (
    "google-chrome-stable",
    "google-chrome",
    "chrome",
    "chromium",
    "chromium-browser",
    "microsoft-edge",
    "msedge",
)
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_APPS = (r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe")


def installed_browser() -> str | None:
    """The browser that the setting names, or else the first installed. None means Playwright's own download."""
    if chosen := os.environ.get(SETTING):
        if found := shutil.which(chosen):
            return found
        raise SetupError(f"{SETTING} is {chosen}, which is not a program", "Set it to a browser's path, or unset it.")
    paths = [shutil.which(command) for command in _COMMANDS]
    paths += [f"/Applications/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS]
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    paths += [str(Path(root, app)) for root in roots for app in _WINDOWS_APPS]
    return next((path for path in paths if path and Path(path).is_file()), None)
