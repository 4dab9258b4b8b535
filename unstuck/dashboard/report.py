"""One run as one HTML file."""

from __future__ import annotations

import base64
import json
import re
from pathlib import Path, PurePath
from typing import Any

from unstuck.core.errors import SetupError
from unstuck.dashboard import assets
from unstuck.dashboard.overview import with_outcomes
from unstuck.runs.archive import Archive, StoredRun


def pictures_of(run: StoredRun) -> dict[str, Any]:
    """All that the page needs of a run besides its trace."""
    files = [*run.folder.glob("pictures/*.jpg"), *run.folder.glob("failure.png")]
    pictures = {
        file.name: f"data:{assets.media_type(file.name)};base64,{base64.b64encode(file.read_bytes()).decode()}"
        for file in files
        if file.name != "live.jpg"
    }
    return {"pictures": pictures, "drawings": {name: run.drawings.read(name) for name in run.drawings.names()}}


def write_report(run: StoredRun, path: Path) -> None:
    live, (entries, _) = run.is_live, run.entries(size=-1)
    for entry in entries:
        entry.pop("sketch", None)
    runs = with_outcomes([each.summary() for each in Archive(run.folder.parents[1]).runs()])
    summary = next((each for each in runs if each["run"] == run.id), {})
    outcome = {name: summary.get(name) for name in ("status", "finished_by", "settled")}
    data = {"run": run.id, "entries": _without_folders(entries, run), "live": live, "outcome": outcome}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(assets.page(data | pictures_of(run)), "utf-8")
    except OSError as error:
        raise SetupError(f"cannot write it: {error.strerror}", "Give -o a file in a writable folder.", path) from None


def _without_folders(entries: list[dict[str, Any]], run: StoredRun) -> Any:
    """A report is passed on, and should not say how this machine's disk is laid out."""
    files = {PurePath(each[key]) for each in entries for key in ("file", "place", "screenshot") if each.get(key)}
    folders = {
        *(each.parent for each in files if each.is_absolute()),
        run.folder,
        run.folder.parents[2],
        Path.cwd(),
        Path.home(),
    }
    named = sorted((json.dumps(str(each))[1:-1] for each in folders if len(each.parts) > 1), key=len, reverse=True)
    # Not within a web address, whose path may happen to be the same.
    pattern = rf"(?:(?<![\w.:/-])|file://)(?:{'|'.join(map(re.escape, named))})(?:/|\\\\)"
    return json.loads(re.sub(pattern, "", json.dumps(entries)))
