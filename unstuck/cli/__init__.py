"""The `unstuck` command."""

from __future__ import annotations

import gc
import os
import sys

from unstuck.cli.output import report
from unstuck.core.errors import UnstuckError


def with_globs(arguments: list[str]) -> list[str]:
    """Expands `~` and patterns that match files, which Windows' shells leave to the program."""
    import glob

    homed = map(os.path.expanduser, arguments)
    return [found for each in homed for found in sorted(glob.glob(each, recursive=True)) or [each]]  # noqa: PTH207


def main() -> None:
    # Imports allocate many objects and free none, so frequent garbage collection only slows start-up.
    gc.set_threshold(20_000)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        _dispatch(with_globs(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    except UnstuckError as error:
        report(error)
        sys.exit(2)


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] in (["exec"], ["run"]):
        from unstuck.scripts import early_driver

        early_driver.start()
    match arguments:
        # With no flags there is nothing to parse, and the parser takes a sixth of a second to load.
        case ["exec", script, *_] if not script.startswith("-"):
            from unstuck.cli.guarded import run_script
            from unstuck.options import DEFAULT_DB

            sys.exit(run_script(arguments[1:], {"db": os.environ.get("UNSTUCK_DB") or DEFAULT_DB}))
        case _:
            from unstuck.cli.commands import app

            # On Windows, typer would also expand ${PASSWORD} and $$, and so put a secret where only its name belongs.
            app(arguments, prog_name="unstuck", windows_expand_args=False)
