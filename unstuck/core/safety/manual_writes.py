"""The writes that a person made during a run, so that a later step does not make one of them again."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unstuck.core.safety.outgoing import Outgoing, path_pattern
from unstuck.core.safety.permits import StepInfo

# In the path of whatever an operator does, and of a lesson that repeats it.
TAUGHT = "~taught"
# A longer value that differs may be a token that the page renews.
_LONGEST_ID = 12
_MOST = 50


@dataclass(frozen=True, slots=True)
class ManualWrite:
    # Its entry in the ledger.
    path: str
    item: object
    method: str
    host: str
    address: str
    # The ledger keeps no values, so those of an earlier run are None.
    fields: Mapping[str, str | None]

    @classmethod
    def of(cls, step: StepInfo, request: Outgoing) -> ManualWrite:
        return cls(step.path, step.item, request.method, request.host, request.path, dict(request.fields))

    @classmethod
    def from_stored(cls, path: str, data: Mapping[str, Any]) -> ManualWrite:
        method, host, address, names = data["by_hand"]
        return cls(path, data.get("item"), method, host, address, dict.fromkeys(names))

    @property
    def stored(self) -> list[object]:
        return [self.method, self.host, self.address, list(self.fields)[:100]]

    def is_repeated_by(self, request: Outgoing, step: StepInfo) -> bool:
        """It errs towards yes for the item that the person worked on, since they may have typed other values."""
        if (request.method, request.host) != (self.method, self.host):
            return False
        entered = {name: value for name, value in request.fields if any(_holds(value, v) for v in step.values.values())}
        is_same_item, is_same_path = step.item == self.item, request.path == self.address
        if is_same_item and _pattern(request.path) == _pattern(self.address) and entered.keys() & self.fields.keys():
            return True
        if entered and not is_same_item:
            return is_same_path and all(self.fields.get(name) == value for name, value in entered.items())
        known = [(own, value) for name, value in request.fields if (own := self.fields.get(name)) is not None]
        differs = any(own != value and (len(value) <= _LONGEST_ID or not is_same_item) for own, value in known)
        return is_same_path and not differs and (is_same_item or None not in self.fields.values())

    def __str__(self) -> str:
        return f"{self.method} {self.address}"


def _holds(field: str, value: str) -> bool:
    return field == value or (len(value) > 3 and value in field)


def _pattern(path: str) -> list[str]:
    return [path_pattern(each) for each in path.split("/")]


class ManualWrites:
    """Those that no step is known to stand for."""

    def __init__(self) -> None:
        self._writes: deque[ManualWrite] = deque(maxlen=_MOST)

    def add(self, write: ManualWrite) -> None:
        self._writes.append(write)

    def drop(self, path: str) -> None:
        """The action at `path` did not take effect, or a step has been matched with it."""
        for write in [each for each in self._writes if each.path == path]:
            self._writes.remove(write)

    def twin_of(self, request: Outgoing, step: StepInfo) -> ManualWrite | None:
        return next((each for each in self._writes if each.is_repeated_by(request, step)), None)
