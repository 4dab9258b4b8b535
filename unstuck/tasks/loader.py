"""Loads task files and parses operators' answers."""

from __future__ import annotations

import os
import re
from itertools import islice
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.task import Place, Step, Task
from unstuck.tasks import limits, scalars
from unstuck.tasks.compounds import browser, one_or_many, suggest_key
from unstuck.tasks.document import Size, parse_document
from unstuck.tasks.files import read_text
from unstuck.tasks.grammar import ALLOWANCES, COMMON_KEYS, EXTENSION_PREFIX, READ_PATTERN, TASK_KEYS, VERBS
from unstuck.tasks.nodes import List, Map, Node, Text, described, is_blank, to_plain
from unstuck.tasks.steps import StepReader
from unstuck.tasks.suggest import shown

ANSWER = "answer"
_STEP_KEYS = sorted({*VERBS, *COMMON_KEYS, *(key for verb in VERBS.values() for key in verb.keys)})
_NEXT_KEY = re.compile(rf",\s*(?=(?:{'|'.join(_STEP_KEYS)}):(?:\s|$))")
_OPENS_STRUCTURE = re.compile(r"""\w+:\s+["'\[{]""")
_MOST_KEYS = 200


def load_task(path: str | Path, root: Node | None = None) -> Task:
    """Load a task file. Pass `root` if the file has already been parsed."""
    return _TaskReader().task(str(path), root)


def parse_answer(line: str) -> Step:
    """Parse a one-line step. The braces around several keys may be left out."""
    text = line.strip().removeprefix("- ").strip()
    if not text:
        raise TaskError("the answer is empty", "Give a step, such as `click: Save`, or retry, skip or abort.")
    try:
        if len(text) > limits.TASK_BYTES:
            raise TaskError("the answer is too long", "Give one step.")
        return StepReader(_refuse_include).step(parse_document(_answer_as_yaml(text), ANSWER))
    except TaskError as error:
        raise TaskError(error.cause, error.fix) from None


def _answer_as_yaml(text: str) -> str:
    """One key a line lets plain values hold commas and `${name}`, which braces would not."""
    if text.startswith("{"):
        return text
    lines, start = [], 0
    for comma in islice(_NEXT_KEY.finditer(text), _MOST_KEYS):
        if _is_closed(entry := text[start : comma.start()]):
            lines.append(entry)
            start = comma.end()
    return "\n".join([*lines, text[start:]])


def _is_closed(entry: str) -> bool:
    """False while a quote or a bracket of its value is still open."""
    try:
        return not _OPENS_STRUCTURE.match(entry) or bool(parse_document(entry, ANSWER))
    except TaskError:
        return False


def _refuse_include(file: str, place: Place, depth: int) -> tuple[Step, ...]:
    raise TaskError("an answer cannot include a file", "Give its steps one at a time.", place)


class _TaskReader:
    def __init__(self) -> None:
        self._steps = StepReader(self._include)
        self._size = Size()
        self._documents: dict[str, tuple[Node, Size]] = {}
        self._open_files: list[str] = []
        self._vars: dict[str, object] = {}
        self._secrets: dict[str, None] = {}
        self._reads: list[str] = []

    def task(self, file: str, content: Node | None) -> Task:
        root = _task_mapping(content or self._open(file, None))
        flags: dict[str, Any] = {
            key: scalars.flag(root.values[key], key) for key in ("follow_tabs", "keystrokes") if key in root.values
        }
        values = root.values
        name = scalars.text(values["name"], "name").strip() if "name" in values else ""
        start = scalars.words(values["start"], "start").strip() if "start" in values else None
        allow = frozenset(scalars.choice(word, "allow", ALLOWANCES) for word in one_or_many(values.get("allow")))
        steps = self._body(root, 0)
        return Task(
            name=name or Path(file).stem,
            steps=steps,
            start=start,
            vars=self._vars,
            secrets=tuple(self._secrets),
            allow=allow,
            reads=tuple(self._reads),
            browser=browser(values.get("browser")),
            folder=Path(file).absolute().parent,
            place=root.key_places.get("start", root.place),
            **flags,
        )

    def _open(self, file: str, named_at: Place | None) -> Node:
        if file in self._documents:
            root, size = self._documents[file]
            self._size.add(size.values, size.characters, named_at or root.place)
        else:
            values, characters = self._size.values, self._size.characters
            root = parse_document(read_text(Path(file), file, limits.TASK_BYTES, named_at), file, self._size)
            self._documents[file] = root, Size(self._size.values - values, self._size.characters - characters)
        real = os.path.realpath(file)
        if real in self._open_files:
            cycle = " -> ".join(Path(each).name for each in [*self._open_files[self._open_files.index(real) :], real])
            raise TaskError(f"files include each other in a cycle: {cycle}", "Remove this `include`.", named_at)
        self._open_files.append(real)
        return root

    def _include(self, file: str, place: Place, depth: int) -> tuple[Step, ...]:
        if "${" in file:
            fix = "Name the file itself, and choose between files with `if`."
            raise TaskError("`include` cannot hold a variable", fix, place)
        root = self._open(str(Path(place.file).parent / file), place)
        if isinstance(root, List):
            steps = self._steps.steps(root, "steps", depth)
        else:
            steps = self._body(_task_mapping(root), depth)
        self._open_files.pop()
        return steps

    def _body(self, root: Map, depth: int) -> tuple[Step, ...]:
        # Collect variables before steps, so that a file's own override those of the files it includes.
        variables = _variables(root.values.get("vars"))
        for name, value in variables.items():
            self._vars.setdefault(name, value)
        for node in one_or_many(root.values.get("secrets")):
            secret = _secret_name(node)
            if secret in variables:
                fix = "Remove it from `vars`: a secret's value comes from the environment."
                raise TaskError(f"{shown(secret)} is in both `vars` and `secrets`", fix, node.place)
            self._secrets[secret] = None
        self._reads += map(_read, one_or_many(root.values.get("reads")))
        return self._steps.steps(root.values["steps"], "steps", depth)


def _task_mapping(root: Node) -> Map:
    fix = "A task has `steps:` and, under it, steps such as `- click: Save`."
    if not isinstance(root, Map):
        raise TaskError(f"the file is {described(root)}, not a task", fix, root.place)
    for key, place in root.key_places.items():
        if key not in TASK_KEYS and not key.startswith(EXTENSION_PREFIX):
            hint = "Put steps in a list under `steps:`." if key in _STEP_KEYS else suggest_key(key, TASK_KEYS)
            raise TaskError(f"{shown(key)} is not a key of a task", hint, place)
    if "steps" not in root.values:
        raise TaskError("the task has no `steps`", fix, root.place)
    return root


def _secret_name(node: Node) -> str:
    if not isinstance(node, Text) or re.search(r"[\s,]", node.text):
        fix = "List names only, as in secrets: [USER, PASSWORD], and set their values in the environment."
        raise TaskError("`secrets` takes names of environment variables", fix, node.place)
    return scalars.name(node, "secrets")


def _read(node: Node) -> str:
    text = node.text.strip() if isinstance(node, Text) else ""
    if not re.fullmatch(READ_PATTERN, text) or "${" in text:
        fix = "Write each as in reads: [POST /api/*/search], with no host and no variable."
        raise TaskError("`reads` takes a method and a path", fix, node.place)
    return text


def _variables(node: Node | None) -> dict[str, object]:
    if node is None or is_blank(node):
        return {}
    if not isinstance(node, Map):
        fix = "Write `name: value` for each, with no dash before it."
        raise TaskError(f"`vars` takes a mapping, but this is {described(node)}", fix, node.place)
    return {
        scalars.name(Text(node.key_places[key], key), "vars"): to_plain(value) for key, value in node.values.items()
    }
