"""What the page offers, as steps that a person can paste."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unstuck.agent.locate.catalog import Listed
from unstuck.agent.world import World
from unstuck.core.templates import as_written
from unstuck.tasks.data import step_to_data, target_key
from unstuck.tasks.writing import inline

_FACTS = ("value", "options", "columns", "rows", "box")


def as_offer(world: World, listed: Listed) -> dict[str, Any]:
    """An object of `unstuck inspect --json`. Its `step` ends with the key of the value that is still to give."""
    element, data = listed.element, as_written(step_to_data(listed.step), {})
    missing = [key for key, value in data.items() if value is None]
    offer = {
        "kind": listed.kind,
        "role": element.role,
        "name": element.name,
        "target": data[target_key(listed.step)],
        "verb": listed.step.verb,
        "step": one_line({key: data[key] for key in data if key not in missing}) + "".join(f", {k}: " for k in missing),
        "enabled": element.enabled,
        "place": "dialog" if element.in_modal else "navigation" if element.in_nav else "page",
        **({"checked": element.checked} if element.checked is not None else {}),
        **({"href": element.href} if element.href else {}),
        **{name: listed.facts[name] for name in _FACTS if listed.facts.get(name) not in (None, [])},
    }
    return world.redactor.clean(offer)


def one_line(step: Mapping[str, Any]) -> str:
    """As an operator would type it."""
    (verb, argument), *others = step.items()
    return inline(step)[1:-1] if others or argument is not None else verb
