"""What each step sent when it was verified, by site and step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import bindparam, select

from unstuck.core.redaction import Redactor
from unstuck.core.safety.patterns import WritePattern
from unstuck.recovery.storage.schema import writes
from unstuck.recovery.storage.store import Store

_PATTERNS = select(writes.c.patterns).where(writes.c.site == bindparam("site"), writes.c.step == bindparam("step"))


class StoredWrites:
    def __init__(self, store: Store, redactor: Redactor) -> None:
        self._store, self._redactor = store, redactor
        self._known: dict[tuple[str, str], list[WritePattern] | None] = {}

    def recall(self, site: str, key: str) -> list[WritePattern] | None:
        if (site, key) not in self._known:
            rows = self._store.read(_PATTERNS, {"site": site, "step": key})
            patterns = self._redactor.unseal(rows[0]["patterns"]) if rows else []
            self._known[site, key] = [WritePattern(**each) for each in patterns] if rows else None
        return self._known[site, key]

    def remember(self, site: str, key: str, patterns: Sequence[WritePattern]) -> None:
        if self.recall(site, key) != list(patterns):
            self._known[site, key] = list(patterns)
            stored = self._redactor.seal([asdict(each) for each in patterns])
            self._store.put(writes, {"site": site, "step": key, "patterns": stored})
