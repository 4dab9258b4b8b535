"""Checks that this machine can run tasks, and installs a browser on request."""

from __future__ import annotations

import asyncio
import contextlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from unstuck.agent import ocr
from unstuck.agent.browser.launcher import Launcher
from unstuck.core.errors import SetupError
from unstuck.options import home
from unstuck.recovery.storage.glance import is_absent
from unstuck.recovery.storage.store import Store
from unstuck.terminal import printable

_PACKAGE_MANAGERS = {
    "apt-get": (["update", "-qq"], ["install", "-y", "-qq", "--no-install-recommends", "chromium", "fonts-liberation"]),
    "dnf": (["install", "-y", "chromium"],),
    "apk": (["add", "chromium"],),
    "pacman": (["-S", "--noconfirm", "chromium"],),
    "brew": (["install", "--cask", "google-chrome"],),
}
_EXTRAS: dict[str, tuple[Callable[[], object], str]] = {
    "vision": (ocr.is_installed, "controls drawn as pixels"),
    "llm": (partial(find_spec, "openai"), "steps in plain words"),
    "fleet": (partial(find_spec, "temporalio"), "many machines"),
    "mcp": (partial(find_spec, "mcp"), "serving other agents"),
    "train": (lambda: find_spec("torch") and find_spec("sklearn"), "fitting the learned detectors"),
}
_DOWNLOAD_TIMEOUT = 240


def check_setup(db: str, *, install: bool) -> bool:
    """Print one line for each requirement. Return False if a task could not run."""
    _print_line(
        "ok", "python", f"{platform.python_version()}, unstuck {version('unstuck')}, playwright {version('playwright')}"
    )
    healthy = True
    checks: dict[str, Callable[[], str]] = {
        "browser": partial(_browser, install),
        "case base": partial(_database, db),
        "records": _records,
    }
    for name, check in checks.items():
        try:
            _print_line("ok", name, check())
        except SetupError as error:
            _print_line("no", name, f"{f'{error.place}: ' if error.place else ''}{error.cause}. {error.fix}")
            healthy = False
    for extra, (is_installed, use) in _EXTRAS.items():
        if is_installed():
            _print_line("ok", extra, f"for {use}")
        else:
            _print_line("--", extra, f"optional, for {use}: pip install 'unstuck[{extra}]'")
    return healthy


def _print_line(mark: str, name: str, text: str) -> None:
    print(f"{mark} {name:10} {printable(text)}", flush=True)


def _browser(install: bool) -> str:
    for get in (_download, _install_package) if install and not os.environ.get("UNSTUCK_BROWSER") else ():
        with contextlib.suppress(SetupError):
            return asyncio.run(_start_browser())
        get()
    return asyncio.run(_start_browser())


async def _start_browser() -> str:
    launcher = Launcher()
    try:
        context = await launcher.new_context(fresh_connections=False)
        return f"{launcher.program}, version {context.browser.version if context.browser else 'unknown'}"
    finally:
        await launcher.close()


def _download() -> None:
    _print_line("..", "browser", "none found; trying Playwright's download")
    command = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=_DOWNLOAD_TIMEOUT, check=False)


def _install_package() -> None:
    manager = next((name for name in _PACKAGE_MANAGERS if shutil.which(name)), None)
    if not manager:
        return
    as_root = ["sudo"] if manager != "brew" and os.geteuid() and shutil.which("sudo") else []
    for arguments in _PACKAGE_MANAGERS[manager]:
        command = [*as_root, manager, *arguments]
        _print_line("..", "browser", f"running {' '.join(command)}")
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=False)


def _database(db: str) -> str:
    if is_absent(db):
        return f"{_writable(Path(db).expanduser())} will be made on first use"
    Store(db).close()
    return db


def _records() -> str:
    return _writable(home() / "runs")


def _writable(path: Path) -> str:
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SetupError("this cannot be written to", "Work in another folder, or set --db and UNSTUCK_HOME.", nearest)
    return str(path)
