"""The write ledger: an action is entered before it is made, and a write before it leaves the browser."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Protocol

from unstuck.core.incident import Stop
from unstuck.core.safety.manual_writes import ManualWrite, ManualWrites
from unstuck.core.safety.write_states import UNSETTLED, IllegalTransition, WriteEvent, WriteState, after

_LATE = ".late"
_CUT_SHORT = "the run ended while it was under way"


@dataclass(frozen=True, slots=True)
class Entry:
    # The step's position in the run, loop rounds included. See `engine/step_ids.py`.
    path: str
    action: str
    status: WriteState
    step: int = 0
    # What a later run needs in order to go on after this step, or to settle it.
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def in_doubt(self) -> bool:
        """An armed action counts, since it may have used a socket or a GET, unless it is of a kind that does not."""
        if self.status is WriteState.ARMED:
            return not self.data.get("harmless")
        return self.status is WriteState.UNKNOWN or (self.status is WriteState.SENT and not self.data.get("repeatable"))

    @property
    def wrote(self) -> bool:
        """A login does not count."""
        return bool(self.data.get("arrival", {}).get("wrote") and not self.signed_in)

    @property
    def may_have_written(self) -> bool:
        """Also by a link that is named for an action."""
        return self.wrote or self.in_doubt or bool(self.data.get("may_have_written"))

    @property
    def is_late(self) -> bool:
        return self.path.endswith(_LATE)

    @property
    def signed_in(self) -> bool:
        return bool(self.data.get("arrival", {}).get("signed_in"))

    @property
    def was_refused(self) -> bool:
        return self.status is WriteState.FAILED

    def __str__(self) -> str:
        """Why it is in doubt."""
        return str(self.data.get("reason") or f"step {self.step}, {self.action}: {_CUT_SHORT}")

    @property
    def details(self) -> tuple[tuple[str, str], ...]:
        """What a person needs in order to look for the write, as labels and texts."""
        data, item = self.data, self.data.get("item")
        found = {
            "Item": _pairs(item) if isinstance(item, Mapping) else item,
            "Values": _pairs(data.get("values") or {}),
            "Time": "time" in data and datetime.fromtimestamp(data["time"]).astimezone().isoformat(" ", "seconds"),
            "Request": data.get("request"),
        }
        return tuple((label, str(text)) for label, text in found.items() if text)

    def as_doubt(self) -> dict[str, Any]:
        reason = self.data.get("reason", _CUT_SHORT)
        details = {"item": self.data.get("item"), "values": self.data.get("values", {})}
        return {"step": self.step, "action": self.action, "reason": reason, **details}


def late_path(path: str) -> str:
    return f"{path}{_LATE}"


def _pairs(values: Mapping[str, object]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in values.items())


class LedgerStorage(Protocol):
    """Durable storage for one job's entries."""

    def read(self) -> Sequence[Entry]: ...

    def write(self, entry: Entry) -> None: ...


class UnstoredLedger:
    """For a dry run, which leaves the stored ledger as it was."""

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self._entries = entries

    def read(self) -> Sequence[Entry]:
        return self._entries

    def write(self, entry: Entry) -> None:
        """Nothing outlives the run."""


class DoubtsOnly:
    """For a script, which is never resumed. Its next run needs to know only what was left in doubt."""

    def __init__(self, storage: LedgerStorage) -> None:
        self._storage, self._doubts = storage, set[str]()

    def read(self) -> Sequence[Entry]:
        return self._storage.read()

    def write(self, entry: Entry) -> None:
        if entry.in_doubt or entry.path in self._doubts:
            self._storage.write(entry)
            (self._doubts.add if entry.in_doubt else self._doubts.discard)(entry.path)


class Ledger:
    def __init__(self, storage: LedgerStorage) -> None:
        self._storage = storage
        # What an earlier run of the job left. It is empty unless that run is being resumed.
        self.earlier: dict[str, Entry] = {}
        self._unsettled: dict[str, Entry] = {}
        self._settled: dict[str, WriteState] = {}
        # The paths of the items that the run has gone on without.
        self._aside: set[str] = set()
        self.manual = ManualWrites()
        # The id of the run, with which an unsettled entry is stamped.
        self.run = ""
        self.take_up(storage.read())

    def take_up(self, entries: Sequence[Entry]) -> None:
        """Adds what an earlier run left, of the job or of one of its items."""
        for entry in entries:
            self.earlier[entry.path] = entry
            if "by_hand" in entry.data and (entry.in_doubt or entry.wrote):
                self.manual.add(ManualWrite.from_stored(entry.path, entry.data))
            if entry.in_doubt:
                # Nobody saw how it ended, so only `confirm` or a person can settle it.
                self._unsettled[entry.path] = replace(entry, status=WriteState.UNKNOWN)
            elif entry.wrote:
                # An action that wrote nothing may be made again, so only a write stays done.
                self._settled[entry.path] = WriteState.DONE

    def set_aside(self, path: str, *, is_done: bool) -> list[Entry]:
        """The item at `path` has ended. Returns its writes in doubt, which from now on hold up only that item."""
        for entry in [] if is_done else [each for each in self._unsettled.values() if self._is_own_late(each)]:
            if entry.path.startswith(f"{path}/"):
                self.doubt(entry.path, f"step {entry.step}, {entry.action}: its write came late")
        doubts = [entry for entry in self.all_in_doubt() if entry.path.startswith(f"{path}/")]
        if doubts or not is_done:
            self._aside.add(path)
        return doubts

    def state(self, path: str) -> WriteState:
        entry = self._unsettled.get(path)
        return entry.status if entry else self._settled.get(path, WriteState.IDLE)

    def in_doubt(self) -> list[Entry]:
        """The writes in doubt that the run cannot go on without."""
        return [entry for entry in self.all_in_doubt() if not self._is_aside(entry.path)]

    def unsettled(self, path: str) -> Entry | None:
        return self._unsettled.get(path)

    def all_in_doubt(self) -> list[Entry]:
        return [entry for entry in self._unsettled.values() if entry.in_doubt and not self._is_own_late(entry)]

    def written(self) -> list[str]:
        """The paths of the steps whose writes are done. A login does not count."""
        return [path for path, state in self._settled.items() if state is WriteState.DONE]

    def arm(self, path: str, action: str, step: int, **data: Any) -> None:
        """Raises Stop for an action that may have taken effect already."""
        try:
            self._apply(WriteEvent.ARM, Entry(path, action, self.state(path), step, data))
        except IllegalTransition as error:
            self.doubt(path, str(error), action, step)
            raise Stop("needs_human", f"step {step}, {action}: {error}", final=True) from None

    def send(self, path: str, action: str, step: int, **data: Any) -> None:
        """A write that comes after its step has ended gets an entry of its own, in case of a crash."""
        if self._is_aside(path):
            # No step is left to judge its reply.
            self.doubt(path, f"step {step}, {action}: it sent a write after its item had failed", action, step, **data)
            return
        is_late = self.state(path) not in UNSETTLED
        self.reopen(late_path(path) if is_late else path, action, step, **data)

    def reopen(self, path: str, action: str, step: int, **data: Any) -> None:
        """The step has sent a write, whatever was believed of it before."""
        self._apply(WriteEvent.SEND, self._entry(path, action, step, data))

    def done(self, path: str, action: str, step: int, **data: Any) -> None:
        if (known := self._unsettled.get(path)) and "by_hand" in known.data:
            data |= {name: known.data.get(name) for name in ("by_hand", "item")}
        self._apply(WriteEvent.VERIFY, Entry(path, action, self.state(path), step, data))

    def doubt(self, path: str, reason: str, action: str = "", step: int = 0, **data: Any) -> None:
        self._apply(WriteEvent.DOUBT, self._entry(path, action, step, {**data, "reason": reason}))

    def settle(self, path: str, event: WriteEvent) -> None:
        """Cancels, refuses, rejects or disproves an action that has not been settled."""
        if entry := self._unsettled.get(path):
            self._apply(event, entry)

    def settle_late(self) -> None:
        """The late writes so far have been judged, and what follows from that is in their steps' entries."""
        for entry in [each for each in self._unsettled.values() if self._is_own_late(each)]:
            self._apply(WriteEvent.DISPROVE, entry)

    def _is_aside(self, path: str) -> bool:
        return any(path[:at] in self._aside for at, char in enumerate(path) if char == "/")

    def _is_own_late(self, entry: Entry) -> bool:
        return entry.is_late and entry.status is WriteState.SENT

    def _entry(self, path: str, action: str, step: int, data: dict[str, Any]) -> Entry:
        known = self._unsettled.get(path) or Entry(path, action, self.state(path), step)
        return replace(known, data={**known.data, **data})

    def _apply(self, event: WriteEvent, entry: Entry) -> None:
        entry = replace(entry, status=after(entry.status, event))
        if self.run and entry.status in UNSETTLED and "run" not in entry.data:
            entry = replace(entry, data={**entry.data, "run": self.run, "time": time.time()})
        if entry == self._unsettled.get(entry.path):
            return
        # Stored first: if that fails, the action is not made and the write is not let through.
        self._storage.write(entry)
        self._unsettled.pop(entry.path, None)
        self._settled.pop(entry.path, None)
        if entry.status in UNSETTLED:
            self._unsettled[entry.path] = entry
        elif entry.status is not WriteState.IDLE and (entry.status is not WriteState.DONE or entry.wrote):
            self._settled[entry.path] = entry.status
