"""The pictures of a run's steps on disk: one small file each, within a limit for the run."""

from __future__ import annotations

import base64
import contextlib
import gzip
import json
import re
from collections import deque
from enum import IntEnum
from pathlib import Path

_NAME = re.compile(r"\d{1,9}")
# What the smallest file takes on most disks.
_BLOCK = 4096
# How many steps before an alert are kept with it.
RECENT = 5


class Worth(IntEnum):
    """The least goes first, and among equals the oldest."""

    STEP = 0
    WRITE = 1
    ALERT = 2


class DrawingFolder:
    def __init__(self, run_folder: Path, limit: float = 0) -> None:
        """`limit` is in bytes."""
        self._folder, self._limit, self._count, self._used = run_folder / "steps", limit, 0, 0
        self._queues = {worth: deque[str]() for worth in Worth}
        self._kept: dict[str, tuple[int, Worth]] = {}

    def add(self, layers: object) -> str | None:
        """Returns its name. A full disk loses the picture, and does not stop the run."""
        content = gzip.compress(json.dumps(layers, separators=(",", ":")).encode(), 1)
        self._count += 1
        name, size = str(self._count), -(-len(content) // _BLOCK) * _BLOCK
        self._make_room(size)
        try:
            if self._count == 1:
                self._folder.mkdir(mode=0o700)
            self._path(name).write_bytes(content)
        except OSError:
            return None
        self._kept[name], self._used = (size, Worth.STEP), self._used + size
        self._queues[Worth.STEP].append(name)
        return name

    def raise_worth(self, name: str, worth: Worth) -> None:
        if name in self._kept and worth > self._kept[name][1]:
            self._kept[name] = self._kept[name][0], worth
            self._queues[worth].append(name)

    def names(self) -> list[str]:
        return [file.name.partition(".")[0] for file in self._folder.glob("*.json.gz")]

    def read(self, name: str) -> str | None:
        """In Base64, for the viewer to unpack. None for one that is not kept."""
        with contextlib.suppress(OSError):
            return base64.b64encode(self._path(name).read_bytes()).decode() if _NAME.fullmatch(name) else None
        return None

    def _make_room(self, size: int) -> None:
        for worth, queue in self._queues.items():
            # The latest few may yet turn out to have led to an alert.
            while queue and self._used + size > self._limit and int(queue[0]) < self._count - RECENT:
                if self._kept.get(name := queue.popleft(), (0, None))[1] is worth:
                    self._used -= self._kept.pop(name)[0]
                    with contextlib.suppress(OSError):
                        self._path(name).unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json.gz"
