"""The edits to a task file that make one heal permanent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import yaml

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks.compounds import target
from unstuck.tasks.editing import Edit, TaskText, as_data, value_of
from unstuck.tasks.nodes import from_plain


class NoEdit(Exception):
    """Says why a heal cannot be made."""


def task_edits(text: TaskText, heal: Mapping[str, Any]) -> set[Edit]:
    """Raises NoEdit. A heal that an older release recorded has no `key`."""
    key, new, lead_in = heal.get("key", heal["verb"]), heal.get("new_target"), heal["lead_in"]
    steps = text.steps(heal["verb"])
    matches = [each for each in steps if _is_target(value_of(each.node, key), heal["target"])]
    candidates = [each for each in matches if each.line == heal["line"]] or matches
    if len(candidates) > 1:
        raise NoEdit("several steps are written alike, and it is not clear which of them this is")
    if not candidates:
        is_made = new and any(_is_target(value_of(each.node, key), new) for each in steps)
        is_merged = any(each.line == heal["line"] and not value_of(each.node, key) for each in steps)
        why = "its target comes from an anchor" if is_merged else "the step has been edited since"
        raise NoEdit("the file has this edit already" if is_made else why)
    step, edits = candidates[0], set[Edit]()
    if new and (old := value_of(step.node, key)) and not _is_target(old, new):
        edits.add(text.set_value(step, old, new))
    if lead_in and not (step.index and _has_same_target(step.steps.value[step.index - 1], lead_in[-1])):
        edits.add(text.insert_before(step, lead_in, in_braces=True))
    if not edits:
        raise NoEdit("the step before it does that already" if lead_in else "its target is right as it is")
    return edits


def _has_same_target(node: yaml.Node, step: Mapping[str, Any]) -> bool:
    wanted = next(iter(step.values()))
    return isinstance(node, yaml.MappingNode) and any(_is_target(value, wanted) for _, value in node.value)


def _is_target(node: yaml.Node | None, data: object) -> bool:
    try:
        return bool(node and target(from_plain(as_data(node), Place()), "") == target(from_plain(data, Place()), ""))
    except (TaskError, yaml.YAMLError):
        return False
