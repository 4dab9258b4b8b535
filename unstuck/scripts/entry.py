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
    """Gives the page, and the pop-ups that it opens, recovery. It returns that same page."""
    if not isinstance(page, sync_api.Page | async_api.Page):
        raise TypeError(f"guard() takes a Playwright Page, not a {type(page).__name__}")
    if refused := sorted({"resume", "keep_login", "headed"} & set(settings)):
        raise TypeError(f"guard() has no setting `{refused[0]}`: the script has its own browser and its own way")
    patches.install()
    if registry.guard_of(page):
        return page
    allow, test = (
        sorted([allow] if isinstance(allow, str) else allow),
        os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0],
    )
    if (key := repr([allow, test, settings])) not in _scripts:
        settings.setdefault("db", os.environ.get("UNSTUCK_DB", DEFAULT_DB))
        options: Options = options_of({}, settings).anchored()
        fresh = options.fresh or os.environ.get("UNSTUCK_FRESH") == "1"
        options = replace(options, fresh=fresh, listeners=[Terminal(alerts_only=True), *options.listeners])
        options = _until_exit.enter_context(with_page(options, watch=settings.get("watch", False)))
        _until_exit.callback(lambda: registry.end_blocking(registry.guards, getattr(sys, "last_value", None)))
        # A test's name is in the environment of the scripts that it starts, too.
        _scripts[key] = Script(list(sys.argv) or [""], options, allow, test if "pytest" in sys.modules else "")
    registry.add(page, _scripts[key])
    return page


def execute(script: Script, command: list[str]) -> int:
    """Runs the file as Python would, and returns its exit code."""
    path = Path(command[0])
    if not path.is_file():
        raise TaskError(f"there is no file `{path}`", "Give a Python script, then its arguments.")
    script.check_ledger()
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
