"""`unstuck exec`, `convert`, `record` and `heal`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from unstuck.cli import flags
from unstuck.cli.output import print_lines
from unstuck.cli.watching import Run

Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="TASK", help="The default is standard output.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite an existing file.")]


def execute(
    command: Annotated[
        list[str], typer.Argument(metavar="SCRIPT.py [ARGS]...", help="Later arguments are passed to the script.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one result per page, after the script's own output.")
    ] = False,
    operator: Annotated[str, typer.Option(metavar="none|prompt|web", help="Whom to ask.")] = "none",
    allow: Annotated[list[str] | None, typer.Option(metavar="terms", help="What recovery may agree to.")] = None,
    db: flags.Database = "cases.db",
    watch: flags.Watch = False,
    fresh: flags.Fresh = False,
    strict: flags.Strict = False,
    without: flags.Without = None,
    policy: flags.PolicyFile = None,
) -> None:
    """Run an unchanged Playwright script with recovery. Exits with the script's own code."""
    from unstuck.cli.guarded import run_script

    chosen = {"operator": operator, "fresh": fresh, "strict": strict, "without": flags.parts(without), "policy": policy}
    settings = {"db": db, "watch": watch, **chosen}
    raise typer.Exit(run_script(command, settings, allow or (), as_json=as_json))  # type: ignore[arg-type]


def convert(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A Chrome Recorder .json file, or a Selenium IDE .side file.")
    ],
    output: Output = None,
    test: Annotated[str | None, typer.Option(metavar="NAME", help="Only this test of a Selenium project.")] = None,
    force: Force = False,
) -> None:
    """Turn a recording into a task."""
    from unstuck.recordings import drafts
    from unstuck.recordings.saving import check_overwrite, save

    check_overwrite(output, force=force)
    print_lines(save(drafts(file, test=test)[0], output))


def record(url: Annotated[str, typer.Argument(metavar="URL")], output: Output = None, force: Force = False) -> None:
    """Write a task from what you do in a browser window. Close the window, or press Ctrl-C, to finish."""
    import asyncio
    import contextlib
    from urllib.parse import urlsplit

    from playwright.async_api import Error

    from unstuck.agent.browser.launcher import Launcher
    from unstuck.agent.browser.owned import OwnedSession
    from unstuck.core.errors import SetupError, TaskError
    from unstuck.core.policy import load_policy
    from unstuck.core.task import Place
    from unstuck.recordings.draft import Draft
    from unstuck.recordings.saving import check_overwrite, save
    from unstuck.recordings.watching import ActionRecorder
    from unstuck.tasks.writing import inline

    if not url.startswith(("http://", "https://", "file://")):
        raise TaskError(f"{url} is not a web address", "Start it with http:// or https://.")
    check_overwrite(output, force=force)
    draft = Draft(
        output.stem if output else urlsplit(url).netloc, Place(str(output or "the recording")), is_recording=False
    )

    async def watch() -> None:
        session = OwnedSession(launcher := Launcher(headed=True), load_policy())
        try:
            await session.open()
            await launcher.close_spare_window()
            await ActionRecorder(session, draft, lambda step: print_lines([f"  {inline(step)[1:-1]}"])).watch(url)
        except Error as error:
            raise SetupError(f"the page did not open: {error.message.splitlines()[0]}", "Check the address.") from None
        finally:
            await launcher.close()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(watch())
    print_lines(save(draft, output))


def heal(run: Run = "last", apply: Annotated[bool, typer.Option("--apply", help="Make the edits.")] = False) -> None:
    """Show the edits that would make a run's recoveries permanent."""
    from unstuck.core.files import read_json
    from unstuck.heals import changes, diff_of
    from unstuck.options import home
    from unstuck.runs.archive import Archive

    result = read_json(Archive(home()).find(run).folder / "result.json") or {}
    skipped: list[str] = []
    for change in (found := changes(result.get("heals", []), skipped.append)):
        print(diff_of(change))
        if apply:
            change.apply()
    ending = "There is no edit to make." if not found else "Applied." if apply else "To make these edits, add --apply."
    print_lines([*(f"{reason}." for reason in dict.fromkeys(skipped)), ending])
