"""Each step's drift chart, by site and step."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from sqlalchemy import select

from unstuck.recovery.storage.schema import charts
from unstuck.recovery.storage.store import Store

Key = tuple[str, str]
Numbers = dict[str, float]


def update_charts(store: Store, keys: Iterable[Key], change: Callable[[Key, Numbers], Numbers]) -> None:
    wanted = set(keys)
    with store.transaction() as connection:
        rows = store.read(select(charts).where(charts.c.site.in_({site for site, _ in wanted})))
        known = {(row["site"], row["step"]): row["chart"] for row in rows}
        changed = [{"site": key[0], "step": key[1], "chart": change(key, known.get(key, {}))} for key in sorted(wanted)]
        connection.execute(store.backend.upsert(charts), changed)
