"""The `unstuck` command. Each command imports what it needs only when it is run."""

from __future__ import annotations

import gc
import os
import sys
from typing import Annotated

import typer

from unstuck.cli import (
    authoring,
    baselines,
    cases,
    existing,
    flags,
    fleet,
    items,
    running,
    sentinel,
    setup,
    skills,
    watching,
)
from unstuck.core.errors import UnstuckError

app = typer.Typer(
    help="Run scripted web jobs that notice when they are stuck, say why, and recover.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback with locals would show secrets.
    pretty_exceptions_enable=False,
)
for command in (
    running.run,
    running.check,
    authoring.inspect,
    authoring.shell,
    watching.serve,
    watching.report,
    watching.answer,
    setup.demo,
    setup.doctor,
):
    app.command()(command)
app.command("exec", context_settings={"allow_interspersed_args": False})(existing.execute)
for tool in (
    existing.convert,
    existing.record,
    existing.heal,
    fleet.worker,
    fleet.submit,
    sentinel.analyze,
    sentinel.train,
    sentinel.mcp,
):
    app.command()(tool)
app.add_typer(baselines.app, name="baselines")
app.add_typer(cases.app, name="cases")
app.add_typer(items.app, name="items")
app.add_typer(skills.app, name="skills")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"unstuck {version('unstuck')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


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
        # On Windows, typer would also expand ${PASSWORD} and $$, and so put a secret where only its name belongs.
        app(with_globs(sys.argv[1:]) if os.name == "nt" else None, prog_name="unstuck", windows_expand_args=False)
    except UnstuckError as error:
        flags.report(error)
        sys.exit(2)
