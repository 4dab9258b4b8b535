"""Writes a draft as a task file."""

from __future__ import annotations

import sys
from pathlib import Path

from unstuck.core.errors import SetupError
from unstuck.core.files import write_whole
from unstuck.core.redaction import Redactor
from unstuck.recordings import task_of
from unstuck.recordings.draft import Draft
from unstuck.tasks.writing import task_as_yaml


def check_overwrite(path: Path | None, *, force: bool) -> None:
    if path and path.exists() and not force:
        raise SetupError("the file exists, and was left as it is", "Name another, or pass --force to replace it.", path)


def save(draft: Draft, path: Path | None) -> list[str]:
    """Write the task to `path`, or to standard output without one. Return the messages to show the user."""
    task_of(draft, with_gaps=True)
    messages = [
        *(f"{place}: not carried over, so the task stops there: {words}" for place, words in draft.gaps),
        *draft.notes,
    ]
    messages += [f"Set {', '.join(draft.secrets)} in the environment before a run."] * bool(draft.secrets)
    messages = Redactor({name: value for name, value in draft.secrets.items() if value and len(value) > 5}).clean(
        messages
    )
    text = task_as_yaml(
        draft.as_task(), [each.replace(draft.place.file, Path(draft.place.file).name, 1) for each in messages]
    )
    if path:
        write_whole(path, text.encode())
    else:
        # Task files are UTF-8, whatever the terminal's encoding.
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    return messages
