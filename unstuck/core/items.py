"""Work items: what is known of one, and how it is identified."""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from unstuck.core.redaction import MASK

_ITEM_ROOT = re.compile(r"@([0-9a-f]{32})")


class ItemStatus(StrEnum):
    """The values are what results show and `cases.db` stores."""

    DONE = "done"
    FAILED = "failed"
    IN_DOUBT = "in_doubt"
    # Not started, or cut short with nothing in doubt.
    PENDING = "pending"
    # In a dry run.
    HELD = "held"


@dataclass(frozen=True, slots=True)
class ItemScope:
    """Within which a key is unique. Files and variables are no part of it."""

    task: str
    site: str
    # The loop's place among the task's keyed loops.
    loop: int = 0

    @property
    def prefix(self) -> str:
        """The start of the id of each item of this task and site."""
        return _digest(json.dumps([self.task, self.site]), 6)

    def id_of(self, key: str) -> str:
        return self.prefix + _digest(json.dumps([self.loop, identity(key)]), 10)


@dataclass(frozen=True, slots=True)
class WorkItem:
    # Also the job under which its ledger is stored. It is empty for an item that has no key.
    id: str
    key: str
    scope: ItemScope
    status: ItemStatus = ItemStatus.PENDING
    reason: str = ""
    # The run that last worked on it, and the job that is working on it now.
    run: str = ""
    holder: str = ""
    # Its cells and the variables that its steps use, as they were for that run.
    inputs: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, Any] = field(default_factory=dict)
    # The task's file, a digest of the item's steps, and the path of the last one.
    file: str = ""
    steps: str = ""
    last_step: str = ""
    changed_at: float = 0.0

    def as_row(self) -> dict[str, Any]:
        return {"key": self.key, "status": self.status.value, "reason": self.reason or None, "run": self.run or None}


def identity(key: str) -> str:
    """A spreadsheet that saves 0042 as 42 must not make a new item of it."""
    key = unicodedata.normalize("NFC", key.strip())
    return re.sub(r"\A0+(?=[0-9]+\Z)", "", key)


def root_path(item_id: str) -> str:
    """Where the paths of an item's steps begin. They do not depend on its loop, whose file may have any name."""
    return f"@{item_id}"


def item_at(path: str) -> str | None:
    """The id of the keyed item that a step's path is in."""
    found = _ITEM_ROOT.match(path)
    return found[1] if found else None


def within_item(path: str) -> str:
    """The same for one step in every item."""
    return path.removeprefix(root_path(item_at(path) or ""))


def masked_like(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """A cell that held a secret when its item was done still does, though this run has not typed it."""
    secret = {name.casefold(): value for name, value in before.items() if MASK in value}
    return {name: secret.get(name.casefold(), value) for name, value in now.items()}


def changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """A column that was added or removed is no change, nor is a header in other case."""
    old = {name.casefold(): value for name, value in before.items()}
    return [
        f'{name} was "{was}" and is "{value}"'
        for name, value in masked_like(before, now).items()
        if (was := old.get(name.casefold(), value)).strip() != value.strip()
    ]


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()
