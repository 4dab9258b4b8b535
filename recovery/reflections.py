"""A model's past steps: successes, failures, confident failures, lessons, and calibration data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from sqlalchemy import delete, insert, select, update

from unstuck.recovery.storage.schema import reflections
from unstuck.recovery.storage.store import Store

_MERGED_FROM = 0.95
_KEPT = 400


@dataclass(frozen=True, slots=True)
class Reflection:
    id: int
    words: str
    numbers: list[float]
    times: int


class Reflections:
    """Entries are comparable only within one `scope`: an embedder, a model, or a step of a site."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def latest(self, kind: str, scope: str, most: int = _KEPT) -> list[Reflection]:
        own = reflections.c
        query = select(own.id, own.words, own.numbers, own.times).where(own.kind == kind, own.scope == scope)
        return [Reflection(**row) for row in self._store.read(query.order_by(own.id.desc()).limit(most))]

    def nearest(self, kind: str, scope: str, vector: Sequence[float], most: int) -> list[tuple[float, Reflection]]:
        alike = [(float(sum(map(mul, vector, each.numbers))), each) for each in self.latest(kind, scope)]
        return sorted(alike, key=lambda pair: -pair[0])[:most]

    def add(self, kind: str, scope: str, words: str, numbers: Sequence[float] = (), *, merge: bool = False) -> None:
        own = reflections.c
        with self._store.transaction() as connection:
            for near, duplicate in self.nearest(kind, scope, numbers, 1) if merge else ():
                if near >= _MERGED_FROM:
                    connection.execute(
                        update(reflections).where(own.id == duplicate.id).values(words=words, times=duplicate.times + 1)
                    )
                    return
            row = {
                "kind": kind,
                "scope": scope,
                "words": words,
                "numbers": [round(float(x), 4) for x in numbers],
                "times": 1,
            }
            connection.execute(insert(reflections), row)
            newest = select(own.id).where(own.kind == kind, own.scope == scope).order_by(own.id.desc())
            if (oldest := connection.scalar(newest.offset(_KEPT).limit(1))) is not None:
                connection.execute(delete(reflections).where(own.kind == kind, own.scope == scope, own.id <= oldest))
