"""Closes the record of a hung run, using its trace and its ledger."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from unstuck.core.errors import SetupError
from unstuck.core.files import write_json
from unstuck.core.incident import Incident, Result
from unstuck.recovery.storage.items import doubts_of_job
from unstuck.recovery.storage.store import Store
from unstuck.runs.archive import VERSION, StoredRun


def close_record(folder: str, db: str, reason: str) -> dict[str, Any]:
    run = StoredRun(Path(folder))
    entries, valid_length = run.entries(size=-1)
    result = Result("failed", reason, run.id, entries[0]["task"], seconds=entries[-1]["at"], folder=str(run.folder))
    result.steps = [
        {name: each[name] for name in ("step", "action", "place", "status", "seconds", "verb") if name in each}
        for each in entries
        if each["type"] == "step" and each["step"]
    ]
    result.incidents, result.outputs = _incidents(entries), _outputs(entries)
    with contextlib.suppress(SetupError), contextlib.closing(Store(db)) as store:
        result.in_doubt = [entry.as_doubt() for entry in doubts_of_job(store, entries[0]["job"])]
    result.status = "needs_human" if result.in_doubt else "failed"
    data = result.to_dict()
    ending = {name: data[name] for name in ("status", "reason", "in_doubt", "screenshot", "outputs")}
    with (run.folder / "trace.jsonl").open("r+b") as trace:
        trace.truncate(valid_length)
        trace.seek(valid_length)
        trace.write(json.dumps({"type": "ended", "at": result.seconds, **ending}).encode() + b"\n")
    write_json(run.folder / "result.json", {"version": VERSION, **data})
    return data


def _incidents(entries: list[dict[str, Any]]) -> list[Incident]:
    latest = {each["number"]: each["incident"] for each in entries if each["type"] in ("alert", "closed")}
    return [Incident.from_json(each) for each in latest.values()]


def _outputs(entries: list[dict[str, Any]]) -> dict[str, Any]:
    outputs: dict[str, Any] = {}
    for name, value in ((each["name"], each["value"]) for each in entries if each["type"] == "output"):
        appends = isinstance(value, list) and isinstance(outputs.get(name), list)
        outputs[name] = outputs[name] + value if appends else value
    return outputs
