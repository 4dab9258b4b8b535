"""The databases that one task file has been run with, so that it is one job from any working folder."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from unstuck.core.errors import SetupError
from unstuck.core.files import read_json, write_whole
from unstuck.recovery.storage.glance import is_absent
from unstuck.recovery.storage.store import Store


class Databases:
    """The run's own database, and the others on the task file's list. Without a file there are none."""

    def __init__(self, own: Store, task_file: str | Path | None = None) -> None:
        self.own = own
        # Why each database that could not be opened was not.
        self.unreadable: list[SetupError] = []
        self._folders = _list_folders(Path(task_file)) if task_file else []
        self._others: dict[str, Store | None] = {}
        self._lock: FileLock | None = None

    def register(self) -> None:
        """Comes before the list is first read, so that of two runs that start together, one sees the other."""
        address = self.own.backend.address
        for folder in self._folders if address else ():
            with contextlib.suppress(SetupError, OSError):
                if not (entry := folder / f"{_digest(address)}.json").exists():
                    write_whole(entry, json.dumps({"db": address}).encode())
                with FileLock(folder / "lock", thread_local=False) as self._lock:
                    return

    def all(self) -> list[Store]:
        """The list is read each time, since another run may have added to it."""
        for entry in sorted(each for folder in self._folders for each in _entries(folder)):
            address = str((read_json(entry) or {}).get("db", ""))
            if address and address != self.own.backend.address and address not in self._others:
                self._open(address, entry)
        return [self.own, *(each for each in self._others.values() if each)]

    def exclusively(self) -> contextlib.AbstractContextManager[object]:
        """For a moment in which no run of this task file, with any database, may do the same."""
        return self._lock or contextlib.nullcontext()

    @contextlib.contextmanager
    def lock_job(self, job: str) -> Iterator[None]:
        """Locks the job in every database, or raises AlreadyRunning."""
        by_scope = {store.backend.lock_scope: store for store in self.all()}
        with contextlib.ExitStack() as held:
            for _, store in sorted(by_scope.items()):
                held.enter_context(store.lock_job(job))
            yield

    def close(self) -> None:
        for store in filter(None, self._others.values()):
            store.close()
        self._others = {}

    def _open(self, address: str, entry: Path) -> None:
        if is_absent(address):
            return
        try:
            self._others[address] = Store(address)
        except SetupError as error:
            self._others[address] = None
            cause = f"this task was also run with {address}, and what it did there cannot be read: {error.cause}"
            self.unreadable.append(SetupError(cause, f"Mend that database, or delete {entry} to do without it."))


def _list_folders(task_file: Path) -> list[Path]:
    """Beside the task, where a scheduler's account finds it too. The user's home is for a task that is read-only."""
    real = task_file.resolve()
    return [Path(base, ".unstuck", "databases", _digest(str(real))) for base in (real.parent, os.path.expanduser("~"))]  # noqa: PTH111 (never raises)


def _entries(folder: Path) -> list[Path]:
    try:
        return [each for each in folder.iterdir() if each.suffix == ".json"]
    except OSError:
        return []


def _digest(text: str) -> str:
    return hashlib.blake2b(os.fsencode(text), digest_size=8).hexdigest()
