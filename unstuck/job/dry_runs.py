"""What a dry run has to say as it ends."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from unstuck.core.incident import Result, with_values
from unstuck.core.task import Task, walk


def dry_run_notes(task: Task, result: Result) -> Iterator[str]:
    held = [write for write in result.writes if write["fate"] == "held"]
    yield from (f"would send {write['method']} {write['address']}{with_values(write)}" for write in held)
    if link := next((write for write in held if write["method"] == "GET"), None):
        reads = f"reads: [GET {urlsplit(link['address']).path}]"
        yield f"Step {link['step']}'s link was held since it may act. If it only opens a page, give the task `{reads}`."
    tried, first = {step["step"] for step in result.steps}, min((write["step"] for write in held), default=None)
    numbered = enumerate(walk(task.steps), 1)
    if left := [
        number for number, step in numbered if first and number > first and number not in tried and not step.steps
    ]:
        numbers = ", ".join(map(str, left[:20]))
        yield f"Not tried, since they follow a held write: step{'s' * (len(left) > 1)} {numbers}."
