"""`guard(page)` and `unstuck exec`."""

from __future__ import annotations

import atexit
import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, Unpack

from playwright import async_api, sync_api

from unstuck.api import Settings, options_of, with_page
from unstuck.core.errors import TaskError
from unstuck.options import DEFAULT_DB, Options
from unstuck.scripts import patches
from unstuck.scripts.registry import registry
from unstuck.scripts.script import Script
from unstuck.terminal import Terminal

Page = TypeVar("Page", sync_api.Page, async_api.Page)
_scripts: dict[str, Script] = {}
_until_exit = contextlib.ExitStack()
atexit.register(_until_exit.close)


def guard(page: Page, *, allow: Iterable[str] = (), **settings: Unpack[Settings]) -> Page:
    """Add recovery to a Playwright page and to the pop-ups that it opens.

    A stuck action on the page is diagnosed and recovered, and a write whose outcome is unknown is not repeated. If
    recovery fails, the action raises Playwright's own exception, with the diagnosis as a note and in its
    `incident` attribute. The last action is verified when the page, its context or its browser closes.

    A page that is guarded already, or that has JavaScript disabled, is returned unchanged.

    Args:
        page: A `Page` of Playwright's sync or async API.
        allow: What recovery may agree to on your behalf. The only value is `"terms"`.
        **settings: The keyword arguments of `unstuck.run`, except `resume`, `keep_login` and `headed`. `db` defaults
            to the environment variable `UNSTUCK_DB`, then to `cases.db`. `UNSTUCK_FRESH=1` sets `fresh`.

    Returns:
        The same `Page` object, so `expect()` and type checks keep working.

    Raises:
        TypeError: `page` is not a `Page`, or a keyword argument is not a setting that `guard` takes.
        SetupError: A setting or a value of `allow` is invalid. The page's first guarded call raises it too, if an
            earlier run of the script left a write in doubt and `fresh` is not set.

    Example:
        ```python
        from playwright.sync_api import expect, sync_playwright

        from unstuck import guard

        with sync_playwright() as playwright:
            page = guard(playwright.chromium.launch().new_page(), db="cases.db")
            page.goto("https://shop.example/orders/1041")
            page.get_by_role("button", name="Save").click()
            expect(page.get_by_text("Saved")).to_be_visible()
        ```
    """
    if not isinstance(page, sync_api.Page | async_api.Page):
        raise TypeError(f"guard() takes a Playwright Page, not a {type(page).__name__}")
    if refused := sorted({"resume", "keep_login", "headed"} & set(settings)):
        raise TypeError(f"guard() has no setting `{refused[0]}`: the script controls its own browser and steps")
    patches.install()
    if registry.guard_of(page):
        return page
    allow = sorted([allow] if isinstance(allow, str) else allow)
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    if (key := repr([allow, test, settings])) not in _scripts:
        settings.setdefault("db", os.environ.get("UNSTUCK_DB", DEFAULT_DB))
        options: Options = options_of({}, settings).anchored()
        fresh = options.fresh or os.environ.get("UNSTUCK_FRESH") == "1"
        options = replace(options, fresh=fresh, listeners=[Terminal(alerts_only=True), *options.listeners])
        options = _until_exit.enter_context(with_page(options, watch=settings.get("watch", False)))
        _until_exit.callback(lambda: registry.end_blocking(registry.guards, getattr(sys, "last_value", None)))
        # A script that a test starts inherits PYTEST_CURRENT_TEST, but is not that test.
        _scripts[key] = Script(list(sys.argv) or [""], options, allow, test if "pytest" in sys.modules else "")
    registry.add(page, _scripts[key])
    return page


def execute(script: Script, command: list[str]) -> int:
    """Runs the file as Python would, and returns its exit code."""
    path = Path(command[0])
    if not path.is_file():
        raise TaskError(f"there is no file `{path}`", "Give a Python script, then its arguments.")
    script.check_before_start()
    patches.install()
    sys.argv, sys.path[0] = command, str(path.resolve().parent)
    try:
        with registry.guarding_all(script):
            try:
                runpy.run_path(str(path), run_name="__main__")
            finally:
                registry.end_blocking(registry.guards, sys.exception())
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
    except Exception as error:  # noqa: BLE001 (shown as Python shows it, from the script's first frame)
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename != str(path):
            trace = trace.tb_next
        print(script.masked("".join(traceback.format_exception(type(error), error, trace))), end="", file=sys.stderr)
    else:
        return 0
    return 1
