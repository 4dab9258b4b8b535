"""Caches the actions of verified `do` steps. A skill's trust comes from its source and history, not the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import delete, insert, select, update

from unstuck.recovery.storage.schema import skills
from unstuck.recovery.storage.store import Store

TRUST = {"verified": 0.9, "page_text": 0.3}
_ANOTHER_SITE = 0.6


@dataclass(frozen=True, slots=True)
class Card:
    """A skill's metadata: enough to decide whether it applies without loading its steps."""

    # The step as written, with its expectation.
    applies: dict[str, Any]
    # The probe: the page that it starts on, and its first step.
    page: str
    first: dict[str, Any]
    source: str
    model: str
    secrets: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Skill:
    id: int
    site: str
    card: Card
    trust: float
    successes: int
    failures: int


class Skills:
    def __init__(self, store: Store) -> None:
        self._store = store

    def cards(self, step: str | None = None, site: str | None = None) -> list[Skill]:
        """The skills without their steps, oldest first. One from another site is trusted less."""
        query = select(*(each for each in skills.columns if each.name not in ("body", "step"))).order_by(skills.c.id)
        rows = self._store.read(query if step is None else query.where(skills.c.step == step))
        found = (Skill(**{**row, "card": Card(**row["card"])}) for row in rows)
        return [
            each if site in (None, each.site) else replace(each, trust=each.trust * _ANOTHER_SITE) for each in found
        ]

    def body(self, number: int) -> list[dict[str, Any]]:
        """The skill's actions. Each has a `step`, and may be `bound` to the data that it was chosen from."""
        rows = self._store.read(select(skills.c.body).where(skills.c.id == number))
        return list(rows[0]["body"]) if rows else []

    def keep(self, site: str, step: str, card: Card, body: list[dict[str, Any]]) -> None:
        """Stores a skill, replacing any with the same steps or bound to other data."""
        row = {"card": asdict(card), "body": body, "trust": TRUST[card.source], "successes": 1, "failures": 0}
        with self._store.transaction() as connection:
            for old in (each for each in self.cards(step) if each.site == site and each.card.page == card.page):
                steps = self.body(old.id)
                if any(each.get("bound") for each in steps) or steps == body:
                    connection.execute(delete(skills).where(skills.c.id == old.id))
            connection.execute(insert(skills), {"site": site, "step": step, **row})

    def judge(self, skill: Skill, *, worked: bool) -> None:
        changes = (
            {"trust": skills.c.trust + (1 - skills.c.trust) / 4, "successes": skills.c.successes + 1}
            if worked
            else {"trust": skills.c.trust * 0.4, "failures": skills.c.failures + 1}
        )
        with self._store.transaction() as connection:
            connection.execute(update(skills).where(skills.c.id == skill.id).values(changes))

    def forget(self, number: int) -> None:
        with self._store.transaction() as connection:
            connection.execute(delete(skills).where(skills.c.id == number))
