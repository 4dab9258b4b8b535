"""`unstuck serve`, `unstuck report` and `unstuck answer`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from unstuck.cli.flags import Database
from unstuck.cli.fleet import require_fleet_extra
from unstuck.cli.output import print_lines

Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, a part of it, its folder, or `last`.")]
Fleet = Annotated[str | None, typer.Option("--temporal", metavar="HOST:PORT", help="For the fleet's questions.")]


def serve(
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1. 0 picks a free one.")] = 8787,
    db: Database = "cases.db",
    temporal: Fleet = None,
) -> None:
    """Serve a dashboard of this folder's runs and cases."""
    from unstuck.dashboard import hosting
    from unstuck.options import home

    if temporal:
        require_fleet_extra()
        from unstuck.fleet.client import Questions
    hosting.serve(home(), db, port, Questions(temporal) if temporal else None)


def report(
    run: Run = "last",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The default is report-RUN.html.")] = None,
) -> None:
    """Write a run as one self-contained HTML file."""
    from unstuck.dashboard.report import write_report
    from unstuck.options import home
    from unstuck.runs.archive import Archive

    stored = Archive(home()).find(run)
    write_report(stored, path := output or Path(f"report-{stored.id}.html"))
    print(path)


def answer(
    run: Run,
    lines: Annotated[list[str], typer.Argument(metavar="ANSWER...", help="Steps, or retry, skip, done or abort.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the resumed run's result.")] = False,
    temporal: Fleet = None,
) -> None:
    """Answer a live run's question, or answer a parked run and resume it here."""
    import asyncio
    import subprocess

    from unstuck.core.errors import TaskError
    from unstuck.core.files import read_json
    from unstuck.options import home
    from unstuck.runs import parking
    from unstuck.runs.answers import answer_live, only_answerer
    from unstuck.runs.archive import Archive
    from unstuck.runs.inbox import Inbox

    if temporal:
        require_fleet_extra()
        from unstuck.fleet.client import Questions

        asyncio.run(Questions(temporal).answer(run, lines))
        print("The answer is sent, and a worker will continue the job.")
        return
    stored = Archive(home()).find(run)
    if stored.is_live and (asking := read_json(stored.folder / "question.json")):
        if len(lines) > 1:
            raise TaskError("a live run takes one answer at a time", "Give the first, and the next if it asks again.")
        answer_live(stored, asking, lines[0])
        return
    with only_answerer(stored):
        parked, environment = parking.leave_answers(stored, lines)
        if not (command := parking.resume_command(parked, *["--json"] * as_json)):
            print("The answer is kept. Run the task again as before, with --resume or resume=True.")
            return
        code = subprocess.run(command, cwd=parked["cwd"], env=environment, check=False).returncode
        if Inbox(stored.folder).take_all():
            print_lines(["The answer was not carried out, and has been dropped. The run is still parked."])
    raise typer.Exit(code)
