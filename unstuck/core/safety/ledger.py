"""The write ledger: each action is entered before it is dispatched, and closed when its outcome is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Protocol


class EntryStatus(StrEnum):
    # Entered and perhaps dispatched. After a crash, nobody knows.
    OPEN = "open"
    DOUBT = "doubt"
    # It was dispatched and changed nothing: refused, rejected or lost.
    VOID = "void"
    DONE = "done"


@dataclass(frozen=True, slots=True)
class Entry:
    # The step's position in the run, loop rounds included: "3/2/0" is the first step of round 2 of step 3.
    path: str
    action: str
    status: EntryStatus
    step: int = 0
    # What a later run needs in order to go on after this step.
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def in_doubt(self) -> bool:
        return self.status is EntryStatus.DOUBT or (self.status is EntryStatus.OPEN and not self.data.get("harmless"))

    @property
    def wrote(self) -> bool:
        """A login does not count."""
        arrival = self.data.get("arrival", {})
        return bool(arrival.get("wrote") and not arrival.get("signed_in"))

    def as_doubt(self) -> dict[str, Any]:
        reason = self.data.get("reason", "the run ended while it was under way")
        return {"step": self.step, "action": self.action, "reason": reason}


class LedgerStorage(Protocol):
    """Durable storage for one job's entries."""

    def read(self) -> Sequence[Entry]: ...

    def write(self, entry: Entry) -> None: ...


class Ledger:
    def __init__(self, storage: LedgerStorage) -> None:
        self._storage = storage
        # What an earlier run of the job left. It is empty unless that run is being resumed.
        self.earlier = {entry.path: entry for entry in storage.read()}
        self._unsettled = {path: entry for path, entry in self.earlier.items() if entry.in_doubt}

    def open(self, path: str, action: str, step: int, **data: Any) -> None:
        self._put(Entry(path, action, EntryStatus.OPEN, step, data))

    def done(self, path: str, action: str, step: int, **data: Any) -> None:
        self._put(Entry(path, action, EntryStatus.DONE, step, data))

    def void(self, path: str) -> None:
        if entry := self._unsettled.get(path):
            self._put(replace(entry, status=EntryStatus.VOID))

    def doubt(self, path: str, reason: str) -> None:
        if entry := self._unsettled.get(path) or self.earlier.get(path):
            self._put(replace(entry, status=EntryStatus.DOUBT, data={**entry.data, "reason": reason}))

    def in_doubt(self) -> list[Entry]:
        return [entry for entry in self._unsettled.values() if entry.in_doubt]

    def _put(self, entry: Entry) -> None:
        self._storage.write(entry)
        self._unsettled.pop(entry.path, None)
        if entry.status in (EntryStatus.OPEN, EntryStatus.DOUBT):
            self._unsettled[entry.path] = entry
