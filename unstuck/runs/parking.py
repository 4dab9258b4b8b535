"""Parked runs: a run closes its browser with a question open, and resumes when the answer arrives."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.files import write_json
from unstuck.core.ports import Question
from unstuck.core.redaction import Redactor
from unstuck.core.task import Task
from unstuck.options import Options
from unstuck.runs.answers import check_answer
from unstuck.runs.archive import Archive, StoredRun
from unstuck.runs.inbox import Inbox
from unstuck.tasks.variables import names_used

# Names the answer that a process was started to carry out.
TICKET = "UNSTUCK_ANSWER"


def park(run: StoredRun, job: str, question: Question, task: Task, options: Options, redactor: Redactor) -> None:
    write_json(run.folder / "parked.json", {"question": asdict(question), **_way_on(job, task, options, redactor)})


def keep_command(run: StoredRun, job: str, task: Task, options: Options, redactor: Redactor) -> None:
    """So that a run that is killed can be finished from the inbox.

    Any variable may be a secret that was not declared. One that the task does not use is never found out, so then no
    command is kept, and the file is written again whenever another is.
    """

    def write() -> None:
        way_on = _way_on(job, task, options, redactor)
        with contextlib.suppress(OSError):
            write_json(run.folder / "command.json", way_on if is_known else {**way_on, "command": None})

    is_known = not options.vars or set(options.vars) <= {*task.secrets, *names_used(task.steps, task.start, task.vars)}
    redactor.on_new_secret = write
    write()


def _way_on(job: str, task: Task, options: Options, redactor: Redactor) -> dict[str, Any]:
    """How to resume the run. Secrets are not stored, so the resuming process needs them in its environment."""
    flags = [f"--var={name}={value}" for name, value in options.vars.items() if name not in task.secrets]
    flags += [f"--without={part}" for part in sorted(options.without)]
    paths = {"db": options.db, "policy": options.policy, "keep-login": options.keep_login, "model": options.model}
    # A database URL with a password is not stored either. It must come from UNSTUCK_DB.
    flags += [
        f"--{name}={value}" for name, value in paths.items() if value and not re.search(r"://[^/]*:[^/]*@", str(value))
    ]
    flags += _browser_flags(options.browser)
    # A list or a mapping, given from Python, cannot be put on a command line.
    plain = all(isinstance(value, str) for value in options.vars.values()) and "origins" not in options.browser
    command = ["run", "--resume", f"--hold={options.hold}", *flags, "--", task.place.file]
    # Without its key, a row's job would not find what is done of it.
    is_whole = plain and not options.key and redactor.clean(command) == command
    place = {"cwd": str(Path.cwd()), "home": str(options.home.absolute())}
    db = None if "://" in str(options.db) else str(options.anchored().db)
    return {"job": job, "command": command if is_whole else None, "db": db, **place}


def _browser_flags(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        flag = f"--{key.replace('_', '-')}"
        if key == "headers":
            yield from (f"--header={name}: {text}" for name, text in value.items())
        elif isinstance(value, bool):
            yield from [flag] * value
        else:
            yield from (f"{flag}={each}" for each in (value if isinstance(value, list | tuple) else [value]))


def leave_answers(run: StoredRun, lines: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the parked run's record, and the environment of the one process that is to carry the answers out.

    If that process fails, no other takes them, so an answer that has been overtaken cannot come back to life.
    """
    if not (parked := run.parked):
        raise TaskError(f"run {run.id} is not waiting for an answer", "Only a parked run, or one that is asking, is.")
    question, ticket = parked["question"], os.urandom(8).hex() if parked["command"] else ""
    check_answer(question["kind"], lines[0], has_browser=False)
    (inbox := Inbox(run.folder)).take_all()
    for line in lines:
        inbox.put({"key": question["key"], "text": line, "ticket": ticket})
    return parked, {**os.environ, "UNSTUCK_HOME": parked["home"], TICKET: ticket}


def mark_settled(run: StoredRun, word: str) -> None:
    """A person has settled its write in the ledger, which overtakes its question and any answer left for that."""
    Inbox(run.folder).take_all()
    with contextlib.suppress(OSError):
        write_json(run.folder / "settled.json", {"answer": word, "time": time.time()})
        (run.folder / "parked.json").unlink()


def resume_command(parked: dict[str, Any], *flags: str) -> list[str] | None:
    command = parked["command"]
    return command and [sys.executable, "-P", "-m", "unstuck", command[0], *flags, *command[1:]]


def take_over_parked(home: Path, job: str) -> list[dict[str, Any]]:
    """Unpark the job's earlier runs, and return the answers that were left for them."""
    answers: list[dict[str, Any]] = []
    for file in sorted(Archive(home).folder.glob("*/parked.json")):
        if (parked := StoredRun(file.parent).parked) and parked.get("job") == job:
            left = Inbox(file.parent).take_all()
            answers = [each for each in left if each.get("ticket", "") in ("", os.environ.get(TICKET))] or answers
            with contextlib.suppress(OSError):
                file.unlink()
    return answers
