"""The elements that each step used, by site and step."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from unstuck.core.element import Element
from unstuck.core.redaction import Redactor
from unstuck.recovery.storage.schema import elements
from unstuck.recovery.storage.store import Store

_KEPT = 4
_SEEN = select(elements.c.seen).where(elements.c.site == bindparam("site"), elements.c.step == bindparam("step"))
Sighting = tuple[str, Element]


class StoredElements:
    """`recall` returns only what earlier runs saw. What this run sees is stored for later runs."""

    def __init__(self, store: Store, redactor: Redactor) -> None:
        self._store, self._redactor = store, redactor
        self._earlier: dict[tuple[str, str], list[Sighting]] = {}
        self._now: dict[tuple[str, str], list[Sighting]] = {}

    def recall(self, site: str, key: str) -> Sequence[Sighting]:
        if (site, key) not in self._earlier:
            rows = self._store.read(_SEEN, {"site": site, "step": key})
            seen = self._redactor.unseal(rows[0]["seen"]) if rows else []
            self._earlier[site, key] = [(page, Element.from_json(element)) for page, element in seen]
        return self._earlier[site, key]

    def remember(self, site: str, key: str, page: str, element: Element) -> None:
        earlier, now = self.recall(site, key), self._now.setdefault((site, key), [])
        if len(now) > _KEPT or any(_signature(page, element) == _signature(*each) for each in now):
            return
        now.append((page, element))
        # A step that hits another row or label in each iteration is positional. Storing those would look like drift.
        rows_vary = len({each.record for _, each in now}) > 1 or len(now) > _KEPT
        signatures = {_signature(*each) for each in now}
        kept = [] if rows_vary else [*now, *(each for each in earlier if _signature(*each) not in signatures)][:_KEPT]
        if kept != earlier or len(now) > 1:
            seen = self._redactor.seal([(page, each.to_json()) for page, each in kept])
            self._store.put(elements, {"site": site, "step": key, "seen": seen})


def _signature(page: str, element: Element) -> tuple[str, ...]:
    return page, element.role, element.name, element.record, element.id, element.key
