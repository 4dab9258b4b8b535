"""Parked runs: a run closes its browser with a question open, and resumes when the answer arrives."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.files import write_json
from unstuck.core.ports import Question
from unstuck.core.redaction import Redactor
from unstuck.options import Options
from unstuck.runs.archive import Archive, StoredRun
from unstuck.runs.inbox import Inbox


def park(
    run: StoredRun,
    job: str,
    question: Question,
    task: str,
    options: Options,
    secrets: Sequence[str],
    redactor: Redactor,
) -> None:
    """Save how to resume the run. Secrets are not stored, so the resuming process needs them in its environment."""
    flags = [f"--var={name}={value}" for name, value in options.vars.items() if name not in secrets]
    flags += [f"--without={part}" for part in sorted(options.without)]
    paths = {"db": options.db, "policy": options.policy, "keep-login": options.keep_login, "model": options.model}
    # A database URL with a password is not stored either. It must come from UNSTUCK_DB.
    flags += [
        f"--{name}={value}" for name, value in paths.items() if value and not re.search(r"://[^/]*:[^/]*@", str(value))
    ]
    flags += _browser_flags(options.browser)
    # A list or a mapping, given from Python, cannot be put on a command line.
    plain = all(isinstance(value, str) for value in options.vars.values()) and "origins" not in options.browser
    command = ["run", "--resume", f"--hold={options.hold}", *flags, "--", task]
    place = {"cwd": str(Path.cwd()), "home": str(options.home.absolute())}
    write_json(
        run.folder / "parked.json",
        {
            "job": job,
            "question": asdict(question),
            "command": command if plain and redactor.clean(command) == command else None,
            **place,
        },
    )


def _browser_flags(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        flag = f"--{key.replace('_', '-')}"
        if key == "headers":
            yield from (f"--header={name}: {text}" for name, text in value.items())
        elif isinstance(value, bool):
            yield from [flag] * value
        else:
            yield from (f"{flag}={each}" for each in (value if isinstance(value, list | tuple) else [value]))


def leave_answers(run: StoredRun, lines: Sequence[str]) -> dict[str, Any]:
    if not (parked := run.parked):
        raise TaskError(f"run {run.id} is not waiting for an answer", "Only a parked run, or one that is asking, is.")
    for line in lines:
        Inbox(run.folder).put({"key": parked["question"]["key"], "text": line})
    return parked


def resume_command(parked: dict[str, Any], *flags: str) -> list[str] | None:
    command = parked["command"]
    return command and [sys.executable, "-P", "-m", "unstuck", command[0], *flags, *command[1:]]


def take_over_parked(home: Path, job: str) -> list[dict[str, Any]]:
    """Unpark the job's earlier runs, and return the answers that were left for them."""
    answers = []
    for file in sorted(Archive(home).folder.glob("*/parked.json")):
        if (parked := StoredRun(file.parent).parked) and parked.get("job") == job:
            answers += Inbox(file.parent).take_all()
            with contextlib.suppress(OSError):
                file.unlink()
    return answers
