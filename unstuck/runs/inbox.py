"""A run's queue of answers: one private file each, deleted when read."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from pathlib import Path
from typing import Any

from unstuck.core.files import read_json, write_json

# A clock may give two messages the same time.
_COUNT = itertools.count()


class Inbox:
    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "inbox"

    def put(self, message: dict[str, Any]) -> None:
        write_json(self._folder / f"{time.time_ns():020}-{next(_COUNT):09}-{os.getpid()}.json", message)

    def take(self) -> dict[str, Any] | None:
        for file in sorted(self._folder.glob("*.json")):
            message = read_json(file)
            with contextlib.suppress(OSError):
                file.unlink()
                if message:
                    return message
        return None

    def take_all(self) -> list[dict[str, Any]]:
        return list(iter(self.take, None))
