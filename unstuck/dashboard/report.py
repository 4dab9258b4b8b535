"""One run as one HTML file."""

from __future__ import annotations

import base64
from pathlib import Path

from unstuck.core.errors import SetupError
from unstuck.dashboard import assets
from unstuck.runs.archive import StoredRun


def write_report(run: StoredRun, path: Path) -> None:
    live, (entries, _) = run.is_live, run.entries(size=-1)
    for entry in entries:
        entry.pop("sketch", None)
    files = [*run.folder.glob("pictures/*.jpg"), *run.folder.glob("failure.png")]
    pictures = {
        file.name: f"data:{assets.media_type(file.name)};base64,{base64.b64encode(file.read_bytes()).decode()}"
        for file in files
        if file.name != "live.jpg"
    }
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(assets.page({"run": run.id, "entries": entries, "pictures": pictures, "live": live}), "utf-8")
    except OSError as error:
        raise SetupError(f"cannot write it: {error.strerror}", "Give -o a file in a writable folder.", path) from None
