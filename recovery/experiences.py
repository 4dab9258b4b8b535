"""Free-text cases from external agents, and the advice for each diagnosis."""

from __future__ import annotations

import math
import time
import tomllib
from collections import deque
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from unstuck.core.language.words import tokens

if TYPE_CHECKING:
    from unstuck.recovery.storage.store import Store

_KEPT = 2000
_STEM = 5
_STOP_WORDS = frozenset(
    {"the", "and", "not", "for", "with", "was", "has", "had", "that", "this", "are", "from", "when"}
)


@dataclass(frozen=True, slots=True)
class Experience:
    problem: str
    solution: str
    worked: bool
    at: float = field(default_factory=time.time)
    id: int = 0
    similarity: float = 0.0


@lru_cache(maxsize=2 * _KEPT)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in tokens(text[:2000]) if len(word) > 2 and word not in _STOP_WORDS)


class Experiences:
    """The latest are searched in memory. With a store, all of them are kept there too."""

    def __init__(self, store: Store | None = None) -> None:
        self._store, self._known = store, deque[Experience](maxlen=_KEPT)
        if store:
            from unstuck.recovery.storage.schema import experiences

            rows = store.read(experiences.select().order_by(experiences.c.id.desc()).limit(_KEPT))
            self._known.extend(Experience(**row) for row in reversed(rows))

    def add(self, problem: str, solution: str, worked: bool) -> Experience:
        problem, solution = (text.encode(errors="replace").decode() for text in (problem, solution))
        new = Experience(problem, solution, worked, id=self._known[-1].id + 1 if self._known else 1)
        if self._store:
            from unstuck.recovery.storage.schema import experiences

            row = {name: value for name, value in asdict(new).items() if name not in ("id", "similarity")}
            with self._store.transaction() as connection:
                new = replace(
                    new, id=connection.execute(experiences.insert().returning(experiences.c.id), row).scalar_one()
                )
        self._known.append(new)
        return new

    def similar(self, problem: str, most: int = 5, least: float = 0.1) -> list[Experience]:
        """By the cosine of their word stems. Among equals, what worked comes first, then the latest."""
        ours, scored = stems_of(problem), []
        for each in self._known if ours else ():
            theirs = stems_of(each.problem)
            if (shared := len(ours & theirs)) and (score := shared / math.sqrt(len(ours) * len(theirs))) >= least:
                scored.append((round(score, 2), each.worked, each.id, each))
        scored.sort(key=lambda row: row[:3], reverse=True)
        return [replace(each, similarity=score) for score, _, _, each in scored[:most]]


@cache
def _advice() -> dict[str, list[str]]:
    return tomllib.loads(files("unstuck.recovery").joinpath("advice.toml").read_text("utf-8"))


class Adviser:
    """Advice that was given and did not help loses half its weight, so that other advice gets tried."""

    def __init__(self) -> None:
        self._weights: dict[str, float] = {}

    def advise(self, cause: str, family: str) -> str:
        known = _advice()
        lines = list(dict.fromkeys([*known.get(cause, []), *known.get(family, []), *known["unknown"]]))
        return max(lines, key=lambda line: self._weights.get(line, 1.0) * 0.8 ** lines.index(line))

    def outcome(self, advice: str, *, helped: bool) -> None:
        self._weights[advice] = 1.0 if helped else self._weights.get(advice, 1.0) / 2
