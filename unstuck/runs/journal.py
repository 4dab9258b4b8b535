"""The anomaly journal: an append-only file with one JSON line for each anomaly."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unstuck.core.errors import SetupError

VERSION = 1


class Journal:
    def __init__(self, path: str | Path) -> None:
        self._path, self._run = Path(path), ""

    def add(self, kind: str, **facts: Any) -> None:
        line = json.dumps({"version": VERSION, "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"), "kind": kind, **facts})
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(line + "\n")
        except OSError as error:
            raise SetupError(
                f"cannot write the journal: {error.strerror}", "Give it a writable place.", self._path
            ) from None

    def __call__(self, event: Mapping[str, Any]) -> None:
        """Listen to a run. Write errors are ignored, because the run's own record has the same events."""
        with contextlib.suppress(SetupError):
            if event["type"] == "started":
                self._run = event["run"]
            elif event["type"] == "alert":
                details = {
                    name: event["incident"][name] for name in ("step", "action", "detectors", "cause", "confidence")
                }
                self.add("alert", run=self._run, **details)
            elif event["type"] in ("drift", "shadow"):
                self.add(event["type"], run=self._run, **{k: v for k, v in event.items() if k not in ("type", "at")})
