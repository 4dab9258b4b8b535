"""Edits a task file by position in its text, so that its comments, layout, line ends and encoding stay."""

from __future__ import annotations

import codecs
import difflib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from unstuck.core.files import write_whole
from unstuck.tasks.writing import inline, step_lines

# Start offset, end offset and replacement text.
Edit = tuple[int, int, str]
StepData = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    encoding: str
    before: str
    after: str

    @classmethod
    def of(cls, path: Path) -> Change:
        """One that changes nothing yet. Raises OSError or UnicodeError."""
        encoding = _encoding(data := path.read_bytes())
        return cls(path, encoding, text := data.decode(encoding), text)

    def edited(self, edits: Iterable[Edit]) -> Change:
        after = self.after
        for start, end, new in sorted(edits, reverse=True):
            after = after[:start] + new + after[end:]
        return replace(self, after=after)

    @property
    def diff_lines(self) -> list[str]:
        name = os.path.relpath(self.path)
        return list(
            difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), name, name, n=2, lineterm="")
        )

    def apply(self) -> None:
        write_whole(self.path, self.after.encode(self.encoding, "backslashreplace"))


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"


@dataclass(frozen=True, slots=True)
class WrittenStep:
    steps: yaml.SequenceNode
    index: int

    @property
    def node(self) -> yaml.Node:
        node: yaml.Node = self.steps.value[self.index]
        return node

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1


class TaskText:
    def __init__(self, text: str) -> None:
        self._text, self._newline = text, "\r\n" if "\r\n" in text else "\n"
        try:
            # A tab is as long as the space that the parser needs in its place.
            self._root = yaml.compose(text.replace("\t", " "), Loader=yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            self._root = None

    @property
    def is_valid(self) -> bool:
        return self._root is not None

    def steps(self, verb: str) -> list[WrittenStep]:
        return list(_steps(self._root, verb, set()))

    def last_step(self) -> WrittenStep | None:
        steps = value_of(self._root, "steps")
        return (
            WrittenStep(steps, len(steps.value) - 1) if isinstance(steps, yaml.SequenceNode) and steps.value else None
        )

    def set_value(self, step: WrittenStep, old: yaml.Node, value: object) -> Edit:
        return old.start_mark.index, _end(old), self._inline(value, in_braces=_is_flow(step.node))

    def insert_before(self, step: WrittenStep, new: Sequence[StepData], *, in_braces: bool = False) -> Edit:
        start, lead = step.node.start_mark.index, self._lead(step)
        if step.steps.flow_style:
            gap = " " if lead.strip() else self._newline + lead
            return start, start, "".join(f"{self._inline(each)},{gap}" for each in new)
        dash = self._text.rfind("-", 0, start)
        line_start = self._text.rfind("\n", 0, dash) + 1
        # A comment above the step stays with it.
        comments = re.search(r"(^ *#.*\n)*\Z", self._text[max(0, line_start - 2000) : line_start], re.MULTILINE)
        at = line_start - len(comments[0] if comments else "")
        return at, at, "".join(line + self._newline for line in self._block(step, new, in_braces=in_braces))

    def insert_after(self, step: WrittenStep, new: Sequence[StepData]) -> Edit:
        end, lead = _end(step.node), self._lead(step)
        if step.steps.flow_style:
            gap = " " if lead.strip() else self._newline + lead
            return end, end, "".join(f",{gap}{self._inline(each)}" for each in new)
        # A comment at the end of the line stays there.
        at = end if self._text[end - 1] == "\n" else end + len(re.split(r"[\r\n]", self._text[end:], maxsplit=1)[0])
        return at, at, "".join(self._newline + line for line in self._block(step, new))

    def replace(self, step: WrittenStep, new: Sequence[StepData]) -> Edit:
        start, end, lead = step.node.start_mark.index, _end(step.node), self._lead(step)
        if step.steps.flow_style:
            return start, end, f",{' ' if lead.strip() else self._newline + lead}".join(map(self._inline, new))
        dash, tail = self._text.rfind("-", 0, start), self._newline * (self._text[end - 1] == "\n")
        return dash, end, self._newline.join(self._block(step, new)).lstrip() + tail

    def set_secrets(self, names: Sequence[str]) -> Edit:
        assert isinstance(self._root, yaml.MappingNode)
        listed = self._inline(list(names))
        for key, value in self._root.value:
            if key.value == "secrets":
                return key.end_mark.index, _end(value), f": {listed}"
        start = next(key.start_mark.index for key, _ in self._root.value if key.value == "steps")
        lead = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        gap = " " if lead.strip() else self._newline + lead
        return start, start, f"{self._inline('secrets')}: {listed}{',' * bool(self._root.flow_style)}{gap}"

    def _block(self, step: WrittenStep, new: Sequence[StepData], *, in_braces: bool = False) -> list[str]:
        """In the style of the step beside them."""
        dash = self._text.rfind("-", 0, step.node.start_mark.index)
        indent = " " * (dash - self._text.rfind("\n", 0, dash) - 1)
        if in_braces or _is_flow(step.node):
            return [f"{indent}- {self._inline(each)}" for each in new]
        return [indent + line for each in new for line in step_lines(each)]

    def _lead(self, step: WrittenStep) -> str:
        start = step.node.start_mark.index
        return self._text[self._text.rfind("\n", 0, start) + 1 : start]

    def _inline(self, value: object, *, in_braces: bool = True) -> str:
        is_json = self._text.lstrip().startswith("{")
        return json.dumps(value, ensure_ascii=False) if is_json else inline(value, in_braces=in_braces)


def value_of(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def as_data(node: yaml.Node) -> object:
    return yaml.BaseLoader("").construct_document(node)


def _is_flow(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)


def _steps(node: yaml.Node | None, verb: str, seen: set[int]) -> Iterator[WrittenStep]:
    if not isinstance(node, yaml.CollectionNode) or id(node) in seen:
        return
    seen.add(id(node))
    for index, child in enumerate(node.value):
        if (
            isinstance(node, yaml.SequenceNode)
            and id(child) not in seen
            and (child.value == verb or value_of(child, verb))
        ):
            yield WrittenStep(node, index)
        yield from _steps(child if isinstance(node, yaml.SequenceNode) else child[1], verb, seen)


def _end(node: yaml.Node) -> int:
    """The offset where a node's content ends. A block's own end mark includes trailing comments and blank lines."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.index)
