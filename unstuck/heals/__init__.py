"""Turns a run's heals into a diff, and applies it on request."""

from __future__ import annotations

import codecs
import contextlib
import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unstuck.core.files import write_whole
from unstuck.heals.scripts import script_edits
from unstuck.heals.tasks import task_edits
from unstuck.recordings import is_recording
from unstuck.terminal import printable

Heal = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    encoding: str
    before: str
    after: str

    @property
    def diff(self) -> str:
        name = os.path.relpath(self.path)
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), name, name, n=2, lineterm="")
        return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)

    def apply(self) -> None:
        write_whole(self.path, self.after.encode(self.encoding, "backslashreplace"))


def changes(heals: Sequence[Heal]) -> list[Change]:
    """Compute edits against the files' current contents. Heals for steps that have since changed are skipped."""
    found = []
    for file in dict.fromkeys(each["file"] for each in heals):
        path = Path(file)
        if not path.is_file() or is_recording(path):
            continue
        with contextlib.suppress(OSError, UnicodeError):
            encoding = _encoding(data := path.read_bytes())
            text = after = data.decode(encoding)
            own = [each for each in heals if each["file"] == file]
            edits = script_edits(text, own) if path.suffix == ".py" else task_edits(text, own)
            spans = [edit[:2] for edit in edits]
            # Skip conflicting edits to the same step, since neither is right for every iteration.
            for start, end, new in sorted((each for each in edits if spans.count(each[:2]) == 1), reverse=True):
                after = after[:start] + new + after[end:]
            found += [Change(path, encoding, text, after)] if after != text else []
    return found


def shown_diff(heals: Sequence[Heal]) -> str:
    return "\n".join(each.diff for each in changes(heals))


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
