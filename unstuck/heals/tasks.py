"""Edits to a task file that change only the healed step, keeping comments and formatting."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks.compounds import target
from unstuck.tasks.nodes import from_plain
from unstuck.tasks.writing import inline

# Start offset, end offset and replacement text.
Edit = tuple[int, int, str]
# A list of steps, the index of one step in it, and that step's target.
Found = tuple[yaml.SequenceNode, int, yaml.Node]


def task_edits(text: str, heals: Sequence[Mapping[str, Any]]) -> set[Edit]:
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return set()
    edits, is_json = set[Edit](), text.lstrip().startswith("{")

    def format_value(value: object, *, in_braces: bool = True) -> str:
        return json.dumps(value, ensure_ascii=False) if is_json else inline(value, in_braces=in_braces)

    for heal in heals:
        if not (found := _healed_step(root, heal)):
            continue
        steps, index, old = found
        step, lead_in = steps.value[index], heal["lead_in"]
        if new := heal.get("new_target"):
            edits.add((old.start_mark.index, _end(old), format_value(new, in_braces=bool(step.flow_style))))
        if lead_in and not (index and _has_same_target(steps.value[index - 1], lead_in[-1])):
            edits.update(_insert_before(text, steps, step, [format_value(each) for each in lead_in]))
    return edits


def _healed_step(root: yaml.Node | None, heal: Mapping[str, Any]) -> Found | None:
    """The step that a heal refers to, or None if it is missing or ambiguous."""
    matches = [each for each in _steps(root, heal["verb"], set()) if _is_target(each[2], heal["target"])]
    on_line = [each for each in matches if each[0].value[each[1]].start_mark.line + 1 == heal["line"]]
    candidates = on_line or matches
    return candidates[0] if len(candidates) == 1 else None


def _has_same_target(node: yaml.Node, step: Mapping[str, Any]) -> bool:
    wanted = next(iter(step.values()))
    return isinstance(node, yaml.MappingNode) and any(_is_target(value, wanted) for _, value in node.value)


def _insert_before(text: str, steps: yaml.SequenceNode, step: yaml.Node, lines: list[str]) -> Iterator[Edit]:
    start = step.start_mark.index
    line_start, newline = text.rfind("\n", 0, start) + 1, "\r\n" if "\r\n" in text else "\n"
    lead = text[line_start:start]
    if steps.flow_style:
        yield start, start, "".join(f"{each}, " if lead.strip() else f"{each},{newline}{lead}" for each in lines)
    elif re.fullmatch(r" *- +", lead):
        # A comment above the step stays with it.
        comments = re.search(r"(^ *#.*\n)*\Z", text[max(0, line_start - 2000) : line_start], re.MULTILINE)
        at = line_start - len(comments[0] if comments else "")
        yield at, at, "".join(f"{lead}{each}{newline}" for each in lines)


def _steps(node: yaml.Node | None, verb: str, seen: set[int]) -> Iterator[Found]:
    if not isinstance(node, yaml.CollectionNode) or id(node) in seen:
        return
    seen.add(id(node))
    for index, child in enumerate(node.value):
        if isinstance(node, yaml.SequenceNode) and isinstance(child, yaml.MappingNode) and id(child) not in seen:
            yield from ((node, index, value) for key, value in child.value if key.value == verb)
        yield from _steps(child if isinstance(node, yaml.SequenceNode) else child[1], verb, seen)


def _is_target(node: yaml.Node, data: object) -> bool:
    try:
        ours, theirs = (
            target(from_plain(each, Place()), "") for each in (yaml.BaseLoader("").construct_document(node), data)
        )
    except (TaskError, yaml.YAMLError):
        return False
    return ours == theirs


def _end(node: yaml.Node) -> int:
    """The offset where a node's content ends. A block's own end mark includes trailing comments and blank lines."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return node.end_mark.index
