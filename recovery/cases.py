"""The case base: each case is a problem, the strategy tried for it, and how often that worked."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlalchemy import delete, insert, select, update

from unstuck.recovery.storage.schema import cases
from unstuck.recovery.storage.store import Store

_NEAREST = 200
_MIN_SIMILARITY = 0.4
_DAY = 86400


@dataclass(frozen=True, slots=True)
class Problem:
    site: str
    step: str
    symptom: str
    cause: str
    # The probes that found something, and the key words of their evidence.
    signs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Case:
    problem: Problem
    strategy: str
    params: Mapping[str, Any] = field(default_factory=dict)
    successes: int = 0
    failures: int = 0
    # How long the strategy takes when it works.
    seconds: float = 0.0
    used_at: float = 0.0
    # False for an imported case: it may rank strategies, but its steps are never replayed.
    trusted: bool = True
    id: int = 0

    @property
    def fingerprint(self) -> str:
        problem = self.problem
        parts = [problem.site, problem.step, problem.symptom, problem.cause, self.strategy, self.params]
        return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()

    def to_row(self) -> dict[str, Any]:
        row = asdict(self)
        return {"id": row.pop("id"), **row.pop("problem"), **row}

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Case:
        problem = Problem(row["site"], row["step"], row["symptom"], row["cause"], tuple(row["signs"]))
        return cls(problem, **{name: row[name] for name in cls.__slots__ if name in row})


@dataclass(frozen=True, slots=True)
class Precedent:
    case: Case
    # Its similarity to the current problem, discounted by age.
    weight: float
    same_step: bool


def similarity(ours: Problem, theirs: Problem) -> float:
    signs = set(ours.signs) | set(theirs.signs)
    shared = len(set(ours.signs) & set(theirs.signs)) / len(signs) if signs else 1.0
    same_site = ours.site == theirs.site
    same_step = same_site and ours.step == theirs.step
    kind = 0.25 * (ours.cause == theirs.cause) + 0.1 * (ours.symptom == theirs.symptom)
    return kind + 0.25 * shared + 0.15 * same_site + 0.25 * same_step


class CaseBase:
    def __init__(self, store: Store, half_life_days: float = 60.0) -> None:
        self._store, self._half_life = store, half_life_days * _DAY

    def of_step(self, site: str, step: str) -> list[Case]:
        return self._select(select(cases).where(cases.c.site == site, cases.c.step == step))

    def retrieve(self, problem: Problem) -> list[Precedent]:
        """The step's own cases and the latest with the same cause, the highest weight first."""
        alike = select(cases).where(cases.c.cause == problem.cause).order_by(cases.c.used_at.desc()).limit(_NEAREST)
        own = {case.id: case for case in self.of_step(problem.site, problem.step)}
        precedents = []
        for case in {**{case.id: case for case in self._select(alike)}, **own}.values():
            if (near := similarity(problem, case.problem)) >= _MIN_SIMILARITY:
                decay = 0.5 ** (max(0.0, time.time() - case.used_at) / max(self._half_life, 1))
                same_step = case.id in own and case.problem.symptom == problem.symptom
                precedents.append(Precedent(case, near * decay * (1 if case.trusted else 0.5), same_step))
        return sorted(precedents, key=lambda precedent: -precedent.weight)

    def retain(self, problem: Problem, strategy: str, params: Mapping[str, Any], worked: bool, seconds: float) -> None:
        case = Case(problem, strategy, params, int(worked), int(not worked), seconds * worked, time.time())
        with self._store.transaction() as connection:
            if not (found := self._select(select(cases).where(cases.c.fingerprint == case.fingerprint))):
                connection.execute(insert(cases), _new_row(case))
                return
            old = found[0]
            usual = (old.seconds + seconds) / 2 if old.successes else seconds
            # Old outcomes count for less each time, so that the case adapts when the site changes.
            merged = replace(
                case,
                successes=old.successes + 1 if worked else old.successes - (old.successes > 3) * old.successes // 2,
                failures=old.failures // 2 if worked else old.failures + 1,
                seconds=usual if worked else old.seconds,
            )
            connection.execute(update(cases).where(cases.c.id == old.id), _new_row(merged))

    def all(self, limit: int | None = None) -> list[Case]:
        return self._select(select(cases).order_by(cases.c.used_at.desc()).limit(limit))

    def get(self, number: int) -> Case | None:
        return next(iter(self._select(select(cases).where(cases.c.id == number))), None) if number < 2**31 else None

    def forget(self, numbers: Iterable[int]) -> None:
        with self._store.transaction() as connection:
            for number in numbers:
                connection.execute(delete(cases).where(cases.c.id == number))

    def add(self, new_cases: Iterable[Case]) -> int:
        """Adds the cases that are not stored yet, in one transaction, and returns how many."""
        with self._store.transaction() as connection:
            known = set(connection.scalars(select(cases.c.fingerprint)))
            fresh = {case.fingerprint: case for case in new_cases if case.fingerprint not in known}
            if fresh:
                connection.execute(insert(cases), [_new_row(case) for case in fresh.values()])
        return len(fresh)

    def _select(self, query: Any) -> list[Case]:
        return [Case.from_row(row) for row in self._store.read(query)]


def _new_row(case: Case) -> dict[str, Any]:
    row = case.to_row()
    del row["id"]
    return {**row, "fingerprint": case.fingerprint}
