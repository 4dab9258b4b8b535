"""The commands and their parser. Each command imports what it needs only when it is run."""

from __future__ import annotations

from typing import Annotated

import typer

from unstuck.cli import (
    authoring,
    baselines,
    cases,
    existing,
    fleet,
    items,
    running,
    sentinel,
    setup,
    skills,
    watching,
)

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
