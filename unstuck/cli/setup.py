"""`unstuck demo` and `unstuck doctor`."""

from __future__ import annotations

from typing import Annotated

import typer

from unstuck.cli.flags import Database


def demo(headed: Annotated[bool, typer.Option("--headed", help="Show the browser's window.")] = False) -> None:
    """Run a task twice against a bundled site that misbehaves."""
    from unstuck.demo.show import show

    raise typer.Exit(show(headed=headed))


def doctor(
    install: Annotated[bool, typer.Option("--install", help="Get a browser if none is found.")] = False,
    db: Database = "cases.db",
) -> None:
    """Say what is missing, and how to get it."""
    from unstuck.doctor import check_setup

    raise typer.Exit(0 if check_setup(db, install=install) else 2)
