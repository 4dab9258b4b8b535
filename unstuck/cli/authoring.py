"""`unstuck inspect` and `unstuck shell`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unstuck.cli import flags
from unstuck.cli.output import print_lines

if TYPE_CHECKING:
    from unstuck.core.ports import Operator

At = Annotated[str | None, typer.Option(metavar="STEP", help="First run the task up to this step, or to its `end`.")]
DryRun = Annotated[
    bool | None,
    typer.Option("--dry-run/--no-dry-run", help="Hold writes. That is the default for a task.", show_default=False),
]


def inspect(
    source: Annotated[str, typer.Argument(metavar="URL|TASK", help="A page, or a task whose page it is.")],
    at: At = None,
    find: Annotated[str, typer.Option(metavar="WORDS", help="Only what has these words, or lies in their row.")] = "",
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a picture with their numbers.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects, with every row.")] = False,
    dry_run: DryRun = None,
    var: flags.Vars = None,
    db: flags.Database = "cases.db",
    policy: flags.PolicyFile = None,
    locale: flags.Locale = None,
    ignore_https_errors: flags.AnyCertificate = False,
) -> None:
    """List a page's controls, tables and messages, each as a step that can be pasted."""
    import asyncio
    import json
    import tempfile

    from unstuck.core.files import check_writable
    from unstuck.job.rehearsal import inspect_page, is_address, prepare_rehearsal
    from unstuck.options import Options, home
    from unstuck.terminal import Terminal, printable

    if picture:
        check_writable(picture, str(picture), "--picture")
    browser = flags.browser_settings(None, locale=locale, ignore_https_errors=ignore_https_errors)
    with tempfile.TemporaryDirectory(prefix="unstuck-") as scratch:
        # A run that may write keeps its record, as any other does.
        folder, listeners = home() if dry_run is False else Path(scratch), [Terminal(alerts_only=True)]
        options = Options(flags.variables(var), db, policy=policy, browser=browser, listeners=listeners, home=folder)
        prepared = prepare_rehearsal(source, at or (None if is_address(source) else "1"), options, dry_run=dry_run)
        listing, problem = asyncio.run(inspect_page(prepared, find, picture, is_whole=as_json))
    if listing:
        print(json.dumps(listing.offers) if as_json else "\n".join(map(printable, listing.lines("--find WORDS"))))
    if problem:
        print_lines([problem])
        raise typer.Exit(1)


def shell(
    source: Annotated[str | None, typer.Argument(metavar="[URL|TASK]", help="A page, or a task to go on with.")] = None,
    at: At = None,
    dry_run: DryRun = None,
    var: flags.Vars = None,
    watch: flags.Watch = False,
    headed: flags.Headed = False,
    db: flags.Database = "cases.db",
    policy: flags.PolicyFile = None,
    locale: flags.Locale = None,
    ignore_https_errors: flags.AnyCertificate = False,
) -> None:
    """Try steps one at a time in an open browser, and save those that worked."""
    import asyncio
    from dataclasses import replace

    from unstuck.api import with_page
    from unstuck.job.rehearsal import prepare_rehearsal, rehearse
    from unstuck.options import Options
    from unstuck.terminal import Terminal

    browser = flags.browser_settings(None, locale=locale, ignore_https_errors=ignore_https_errors)
    terminal = Terminal(sys.stdout, is_shell=True)
    options = Options(flags.variables(var), db, shell_operator(), headed, policy=policy, browser=browser, web=watch)
    prepared = prepare_rehearsal(source, at, replace(options, listeners=[terminal]), dry_run=dry_run)
    try:
        with with_page(prepared.options, watch=watch) as options:
            result = asyncio.run(rehearse(replace(prepared, options=options)))
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    raise typer.Exit(
        3 if result.in_doubt and not options.dry_run else 0 if terminal.has_paused else result.exit_code or 1
    )


def shell_operator() -> Operator:
    from unstuck.options import home
    from unstuck.prompt import PromptOperator

    if not (sys.stdin and sys.stdin.isatty()):
        return PromptOperator()
    from unstuck.shell.terminal_prompt import TerminalPrompt

    return TerminalPrompt(home() / "shell-history")
