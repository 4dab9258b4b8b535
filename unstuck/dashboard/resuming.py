"""Starts the process that goes on with a run that has ended, and follows it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.files import read_json
from unstuck.runs import parking
from unstuck.runs.answers import only_answerer
from unstuck.runs.archive import Archive, StoredRun
from unstuck.runs.inbox import Inbox

_BY_HAND = "Run the task again as before, with --resume or resume=True."


@dataclass(slots=True)
class _Started:
    process: subprocess.Popen[bytes]
    job: str
    earlier_runs: set[str]
    next_run: str | None = None
    is_over: bool = False


class Resumer:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._started = archive, dict[str, _Started]()

    def answer(self, run: StoredRun, text: str) -> None:
        with contextlib.ExitStack() as held:
            held.enter_context(only_answerer(run))
            parked, environment = parking.leave_answers(run, [text])
            if not parked["command"]:
                raise TaskError("The answer is kept.", _BY_HAND)
            self._start(run, parked, environment, held)

    def finish(self, run: StoredRun) -> None:
        """For a run that was killed, or had nobody to ask."""
        way_on = read_json(run.folder / "command.json")
        if not (way_on and way_on["command"]):
            raise TaskError("This run cannot be started from here.", _BY_HAND)
        if (
            run.is_live
            or next(each for each in self._archive.runs() if each.job == run.job and not each.summary()["mode"]) != run
        ):
            raise TaskError("The job has been run again since.", "Look at its latest run.")
        with contextlib.ExitStack() as held:
            held.enter_context(only_answerer(run))
            self._start(run, way_on, {**os.environ, "UNSTUCK_HOME": way_on["home"]}, held)

    def _start(
        self, run: StoredRun, way_on: dict[str, Any], environment: Mapping[str, str], held: contextlib.ExitStack
    ) -> None:
        earlier_runs, quiet = {each.id for each in self._archive.runs()}, subprocess.DEVNULL
        try:
            with (run.folder / "resumed.log").open("wb") as log:
                process = subprocess.Popen(
                    parking.resume_command(way_on, "--operator=web") or [],
                    cwd=way_on["cwd"],
                    env={**environment, "UNSTUCK_SERVED": "1"},
                    stdin=quiet,
                    stdout=quiet,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            raise TaskError(f"the run could not be started: {error.strerror}", _BY_HAND, way_on["cwd"]) from None
        self._started[run.id] = started = _Started(process, way_on["job"], earlier_runs)
        threading.Thread(target=_see_out, args=(run, started, held.pop_all()), daemon=True).start()

    def state(self, run: StoredRun) -> dict[str, Any]:
        if not (started := self._started.get(run.id)):
            return {}
        if not started.next_run:
            new_runs = (each for each in reversed(self._archive.runs()) if each.id not in started.earlier_runs)
            started.next_run = next((each.id for each in new_runs if each.job == started.job), None)
        # Exit code 2 is bad input or set-up, which only the log explains.
        has_failed = started.is_over and started.process.returncode == 2
        log = (run.folder / "resumed.log").read_text("utf-8", "replace")[-600:].strip() if has_failed else ""
        problem = log and f"The run could not go on, and nothing was done: {log}"
        return {"next_run": started.next_run, "problem": problem or None, "resuming": not started.is_over}


def _see_out(run: StoredRun, started: _Started, held: contextlib.ExitStack) -> None:
    with held:
        started.process.wait()
        Inbox(run.folder).take_all()
    started.is_over = True
