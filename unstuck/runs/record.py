"""Writes a run's record, with secrets masked: `trace.jsonl` as it runs, and `result.json` at the end."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from unstuck.core.errors import SetupError
from unstuck.core.incident import Incident, Result, fields_of
from unstuck.core.ports import Listener
from unstuck.core.redaction import Redactor
from unstuck.runs.archive import VERSION, StoredRun


class Record:
    def __init__(self, home: Path, redactor: Redactor, listeners: Sequence[Listener] = ()) -> None:
        self.id = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        self.folder = (home / "runs" / self.id).absolute()
        self._redactor, self._listeners, self._began = redactor, listeners, time.monotonic()
        with self._as_setup_error():
            self.folder.mkdir(parents=True)
            self.stored = StoredRun(self.folder)
            self._lock = self.stored.lock()
            self._lock.acquire()
            self._trace = (self.folder / "trace.jsonl").open("a", encoding="ascii", buffering=1)

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)

    def add(self, kind: str, **facts: Any) -> None:
        kept: dict[str, Any] = {name: facts[name] for name in ("status", "run", "name", "job") if name in facts}
        own: dict[str, Any] = {
            name: self._redactor.clean_output(facts.pop(name)) for name in ("value", "outputs") if name in facts
        }
        entry = {"type": kind, "at": self.seconds, **self._redactor.clean(facts), **own, **kept}
        with self._as_setup_error():
            self._trace.write(json.dumps(entry) + "\n")
        for listener in self._listeners:
            listener(entry)

    def close(self, result: Result) -> Result:
        """Returns the result as it was stored, with secrets masked."""
        data = fields_of(result)
        # Programs match on these fields, so they are never masked, even if a secret has the same text.
        kept = {name: data.pop(name) for name in ("status", "run", "folder", "screenshot")}
        as_data = self._redactor.clean_output
        writes = [{name: as_data(value) for name, value in each.items()} for each in data.pop("writes")]
        outputs = as_data(data.pop("outputs"))
        data = {**kept, **self._redactor.clean(data), "outputs": outputs, "writes": writes}
        clean = Result(**{**data, "incidents": [Incident.from_json(each) for each in data["incidents"]]})
        try:
            ending = {name: getattr(clean, name) for name in ("status", "reason", "in_doubt", "screenshot", "outputs")}
            self.add("ended", **ending)
            with self._as_setup_error():
                # Streamed, because a long run's result is its largest object in memory.
                with (draft := self.folder / "result.json.part").open("w", encoding="ascii") as file:
                    json.dump({"version": VERSION, **data}, file, indent=1)
                draft.replace(self.folder / "result.json")
        finally:
            with contextlib.suppress(OSError):
                self._trace.close()
            self._lock.release()
        return clean

    @contextlib.contextmanager
    def _as_setup_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = "Free some space, or set UNSTUCK_HOME to a folder that can be written to."
            raise SetupError(f"the run's record cannot be written: {error.strerror}", fix, self.folder) from None
