"""Edits to a task file that touch nothing but the step in hand."""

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

# From, to, and the new text.
Edit = tuple[int, int, str]
Found = tuple[yaml.SequenceNode, int, yaml.Node]


def task_edits(text: str, heals: Sequence[Mapping[str, Any]]) -> set[Edit]:
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return set()
    edits, is_json = set[Edit](), text.lstrip().startswith("{")
    for heal in heals:
        alike = [each for each in _steps(root, heal["verb"], set()) if _is_target(each[2], heal["target"])]
        here = [each for each in alike if each[0].value[each[1]].start_mark.line + 1 == heal["line"]] or alike
        if len(here) != 1:
            continue
        steps, index, old = here[0]
        step = steps.value[index]
        if new := heal.get("new_target"):
            start, end = old.start_mark.index, _end(old)
            edits.add(
                (
                    start,
                    end,
                    json.dumps(new, ensure_ascii=False) if is_json else inline(new, in_braces=bool(step.flow_style)),
                )
            )
        lead_in = heal["lead_in"]
        is_there = any(
            _is_target(value, next(iter(each.values())))
            for each in lead_in[-1:]
            for before in steps.value[:index][-1:]
            if isinstance(before, yaml.MappingNode)
            for _, value in before.value
        )
        if lead_in and not is_there:
            edits.update(
                _before(
                    text,
                    steps,
                    step,
                    [json.dumps(each, ensure_ascii=False) if is_json else inline(each) for each in lead_in],
                )
            )
    return edits


def _before(text: str, steps: yaml.SequenceNode, step: yaml.Node, lines: list[str]) -> Iterator[Edit]:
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
    """A block's own end mark lies after the comments and blank lines that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return node.end_mark.index
