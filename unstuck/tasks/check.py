"""Static checks on a task, made before a browser starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.files import check_writable
from unstuck.core.task import Code, Place, Step, Task, walk
from unstuck.tasks.browser_settings import resolve_browser, texts_of
from unstuck.tasks.computed import TOTP
from unstuck.tasks.files import missing_file
from unstuck.tasks.grammar import VERBS, Kind
from unstuck.tasks.keys import keys_of, no_key_caution, refuse_nested_keys, seems_to_write, unkeyed_loops
from unstuck.tasks.references import as_text, is_list, look_up, references, root_of, unknown_name, whole_reference
from unstuck.tasks.suggest import nearest
from unstuck.tasks.tables import items_of, table_of
from unstuck.tasks.variables import VarResolver, expand, expand_step, expand_url, own_texts, texts_in

_ADDRESS = re.compile(r"https?://[^\s/?#]+(?:[/?#]|\Z)|file:/", re.IGNORECASE)


class _Unknown:
    """A placeholder for a value that is only known at run time."""


_ANYTHING, _TEXT = _Unknown(), _Unknown()


def check_task(
    task: Task, names: Mapping[str, object], *, strict_names: bool = True, is_item: bool = False
) -> list[str]:
    """Raise TaskError for the first mistake, and return the warnings. With `is_item`, the whole task has a key."""
    if is_item:
        refuse_nested_keys(task.steps)
    checker = _Checker(task, names, strict_names)
    checker.variables()
    checker.start()
    checker.browser()
    checker.steps(task.steps)
    bare = () if is_item else unkeyed_loops(task.steps)
    return checker.warnings + [no_key_caution(step) for step in bare if seems_to_write(step.steps)]


def check_seeds(task: Task, names: Mapping[str, object]) -> None:
    """For a run, which has the secrets themselves."""
    for step in walk(task.steps):
        if step.verb == "fill" and (reference := whole_reference(step.value or "") or "").startswith(TOTP):
            look_up(reference, names, step.place)


class _Checker:
    def __init__(self, task: Task, names: Mapping[str, object], strict: bool) -> None:
        self.warnings: list[str] = []
        names = VarResolver(task, names).names
        self._task, self._given, self._strict = task, names, strict
        self._scope: dict[str, object] = {**dict.fromkeys([*task.vars, *task.secrets], _ANYTHING), **names}
        # Names whose run-time value is already known. For the others, only the shape is.
        self._resolved = set(names)
        self._written: set[str] = set()
        self._writes_unknown_files = False

    def variables(self) -> None:
        place = Place(self._task.place.file)
        pending = {name: value for name, value in self._task.vars.items() if name not in self._given}
        needs = {name: self._roots(texts_in(value), place) for name, value in pending.items()}
        for root in sorted(set().union(*needs.values())):
            self._require(root, place)
        waiting = {name for name in self._scope if name not in pending and name not in self._given}
        waiting |= set(self._task.secrets) - set(self._given)
        while more := {name for name, roots in needs.items() if name not in waiting and roots & waiting}:
            waiting |= more
        resolver = VarResolver(self._task, self._given)
        for name in pending:
            if name not in waiting:
                resolver.resolve(name)
        self._scope |= resolver.names
        self._resolved |= set(resolver.names)

    def start(self) -> None:
        start, place = self._task.start, self._task.place
        if start is None:
            return
        self._texts([start], place)
        # The scheme can be checked even when a later part of the URL is unknown.
        if self._known([start], place):
            valid = bool(_ADDRESS.match(expand_url(start, self._scope, place)))
        else:
            valid = start.startswith("${") or bool(re.match(r"(?:https?|file)(?::/|\$\{)", start, re.IGNORECASE))
        if not valid:
            fix = "Write it in full, as in https://example.org/, http://localhost:8000/ or file:///folder/page.html."
            raise TaskError("`start` is not an http, https or file address", fix, place)

    def browser(self) -> None:
        texts, place = list(texts_in(texts_of(self._task.browser))), Place(self._task.place.file)
        self._texts(texts, place)
        if not self._strict and self._known(texts, place):
            resolve_browser(self._task, {name: self._scope[name] for name in self._resolved})

    def steps(self, steps: Sequence[Step]) -> None:
        for step in steps:
            verb = VERBS[step.verb]
            # A condition that is tested after the body may use what the body extracts.
            own = replace(step, condition=None) if verb.tests_after_body else step
            self._own_texts(own)
            if verb.iterates:
                self._loop(step)
                continue
            self._files(step)
            if step.name:
                many = step.shape in ("all", "table")
                self._scope[step.name] = _ANYTHING if verb.stores_any_type else [_ANYTHING] if many else _TEXT
                self._resolved.discard(step.name)
            self.steps(step.steps)
            self.steps(step.otherwise)
            if own is not step:
                self._texts(texts_in(step.condition), step.place)

    def _own_texts(self, step: Step) -> None:
        verb = VERBS[step.verb]
        if verb.iterates and whole_reference(step.value or ""):
            step = replace(step, value=None)
        if step.verb == "fill" and (reference := whole_reference(step.value or "")) and self._is_code(reference):
            if (seed := reference.removeprefix(TOTP)) not in self._task.secrets:
                raise TaskError(f"the seed {seed} is no secret", f"Add it, as in secrets: [{seed}].", step.place)
            step = replace(step, value=None)
        texts = [text for text in own_texts(step) if "${" in text]
        self._texts(texts, step.place)
        if texts and verb.argument.kind in (Kind.WAIT, Kind.KEY) and self._known(texts, step.place):
            # Expanding validates the duration or the key name.
            expand_step(step, self._scope)

    def _texts(self, texts: Iterable[str], place: Place) -> None:
        for text in texts:
            for reference in references(text, place):
                value = self._shape(reference, place)
                if not isinstance(value, _Unknown) and not isinstance(text, Code):
                    as_text(value, reference, place)

    def _is_code(self, reference: str) -> bool:
        return reference.startswith(TOTP) and reference not in self._scope

    def _shape(self, reference: str, place: Place) -> object:
        if self._is_code(reference):
            fix = f'Write it like {{fill: Code, with: "${{{reference}}}"}}.'
            raise TaskError("a one-time code can only be the whole value of a `fill`", fix, place)
        root = root_of(reference, self._scope)
        self._require(root, place)
        return _ANYTHING if self._scope[root] is _ANYTHING else look_up(reference, self._scope, place)

    def _require(self, name: str, place: Place) -> None:
        if name in self._scope:
            return
        error = unknown_name(name, self._scope, place)
        if self._strict or nearest(name, self._scope):
            raise error
        self.warnings.append(f"{place}: {error.cause} in the task, so the run needs --var {name}=…")
        self._scope[name] = _ANYTHING

    def _roots(self, texts: Iterable[str], place: Place) -> set[str]:
        return {root_of(reference, self._scope) for text in texts for reference in references(text, place)}

    def _known(self, texts: Iterable[str], place: Place) -> bool:
        return self._roots(texts, place) <= self._resolved

    def _loop(self, step: Step) -> None:
        name = step.name or "item"
        item, outer, was_resolved = self._item_shape(step), self._scope.get(name), name in self._resolved
        self._texts(filter(None, [step.results]), step.place)
        self._results(step)
        self._scope[name] = item
        self._resolved.discard(name)
        self._keys(step, name)
        self.steps(step.steps)
        if outer is None:
            del self._scope[name]
        else:
            self._scope[name] = outer
        if was_resolved:
            self._resolved.add(name)

    def _keys(self, step: Step, name: str) -> None:
        if not step.key:
            return
        refuse_nested_keys(step.steps)
        self._texts([step.key], step.place)
        if name not in (roots := self._roots([step.key], step.place)):
            raise TaskError("the key is the same for every item", f"Write it like key: ${{{name}.id}}.", step.place)
        source = [*texts_in(step.items), *filter(None, [step.value, step.sheet])]
        if roots - {name} <= self._resolved and self._known(source, step.place) and not self._is_made_by_run(step):
            keys_of(step, items_of(step, self._scope, self._task.folder), self._scope)

    def _is_made_by_run(self, step: Step) -> bool:
        return self._is_file(step) and self._may_be_written(step.value or "", step.place)

    def _is_file(self, step: Step) -> bool:
        reference = whole_reference(step.value or "")
        return step.items is None and not (reference and is_list(look_up(reference, self._scope, step.place)))

    def _results(self, step: Step) -> None:
        if not step.results:
            return
        are_files = self._known([step.results, step.value or ""], step.place) and self._is_file(step)
        if are_files and self._path(step.results, step.place) == self._path(step.value or "", step.place):
            raise TaskError("`results` would replace the file of the items", "Name another file.", step.place)
        self._output(step.results, step.place)

    def _item_shape(self, step: Step) -> object:
        if step.items is not None:
            return _common_shape(step.items)
        text = step.value or ""
        reference = whole_reference(text)
        source = self._shape(reference, step.place) if reference else None
        if not self._known([text], step.place):
            return _ANYTHING
        if is_list(source):
            return _common_shape(items_of(step, self._scope, self._task.folder))
        if self._may_be_written(text, step.place):
            return _ANYTHING
        table = table_of(step, self._scope, self._task.folder)
        # A run warns of this by itself, when it reads the file.
        if table.warning and not self._strict:
            self.warnings.append(table.warning)
        if not table.rows:
            self.warnings.append(f"{step.place}: {text} has a header but no rows, so these steps will not run")
        return dict.fromkeys(table.columns, _TEXT)

    def _files(self, step: Step) -> None:
        verb = VERBS[step.verb]
        if written := step.to or (step.value if verb.writes_file else None):
            self._output(written, step.place)
        if not verb.reads_file or not step.value or not self._known([step.value], step.place):
            return
        file = self._task.folder / expand(step.value, self._scope, step.place)
        if not self._may_be_written(step.value, step.place) and not os.path.exists(file):  # noqa: PTH110 (never raises)
            raise missing_file(file, step.value, step.place, suggest_similar="${" not in step.value)

    def _output(self, written: str, place: Place) -> None:
        if self._known([written], place):
            self._written.add(path := self._path(written, place))
            check_writable(Path(path), written, place)
        else:
            self._writes_unknown_files = True
            if folder := written.partition("${")[0].rpartition("/")[0]:
                check_writable(self._task.folder / folder, written, place, is_folder=True)

    def _path(self, text: str, place: Place) -> str:
        return os.path.normpath(self._task.folder / expand(text, self._scope, place))

    def _may_be_written(self, text: str, place: Place) -> bool:
        """Whether an earlier step may create this file."""
        path = self._path(text, place)
        return path in self._written or (self._writes_unknown_files and not os.path.exists(path))  # noqa: PTH110


def _common_shape(items: Sequence[object]) -> object:
    """A placeholder item with the union of the items' columns."""
    rows = [item for item in items if isinstance(item, Mapping)]
    if not rows:
        return _TEXT if items else _ANYTHING
    if len(rows) < len(items) or any(not isinstance(cell, str) for row in rows for cell in row.values()):
        return _ANYTHING
    return {column: _TEXT for row in rows for column in row}
