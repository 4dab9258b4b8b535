"""Substitutes variables into a task's text. A substituted value is never expanded again."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from unstuck.core.errors import TaskError
from unstuck.core.one_time_code import OneTimeCode
from unstuck.core.task import VALUES_END, Code, Condition, Confirm, Place, Step, Target, Task, walk
from unstuck.tasks import limits
from unstuck.tasks.computed import DATE
from unstuck.tasks.escaping import Parts, join_css, join_regex, join_text, join_url, join_xpath
from unstuck.tasks.grammar import Kind, verb_named
from unstuck.tasks.keyboard import normal_key
from unstuck.tasks.references import as_text, is_list, look_up, pieces, references, root_of, whole_reference
from unstuck.tasks.scalars import seconds
from unstuck.tasks.secrets import secret_from

Names = Mapping[str, object]
Join = Callable[[Parts], str]

_STEP_FIELDS = (
    "target",
    "value",
    "destination",
    "match",
    "to",
    "condition",
    "items",
    "using",
    "expect",
    "confirm",
    "answer",
    "tolerate",
    "columns",
    "count",
    "sheet",
)
_JOINS: Mapping[str, Join] = {"css": join_css, "xpath": join_xpath, "match": join_regex, "at": join_url}


def expand(text: str, names: Names, place: Place) -> str:
    return _expand(text, names, place, join_text)


def expand_url(text: str, names: Names, place: Place) -> str:
    """Like `expand`, but values in the query or the fragment are percent-encoded."""
    return _expand(text, names, place, join_url)


def expand_step(step: Step, names: Names) -> Step:
    """Expand the step's own text. Nested steps are expanded when they run, since more variables exist by then."""
    changes: dict[str, Any] = {}
    for field in _STEP_FIELDS:
        value = getattr(step, field)
        if value and any("${" in text for text in texts_in(value)):
            changes[field] = (
                _step_value(step, names) if field == "value" else _expand_nested(value, field, names, step.place)
            )
    return replace(step, **changes) if changes else step


def own_texts(step: Step) -> Iterator[str]:
    """Every text that `expand_step` would expand."""
    for field in _STEP_FIELDS:
        yield from texts_in(getattr(step, field))


def names_used(steps: tuple[Step, ...], *others: object) -> set[str]:
    """The variables that the steps, and any `others`, refer to."""
    texts = [*(text for step in walk(steps) for text in own_texts(step)), *texts_in(others)]
    used = (each for text in texts if "${" in text for each in references(text, Place()))
    return {each.removeprefix("totp:").partition(".")[0] for each in used}


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Target | Condition | Confirm):
        for field in value.__slots__:
            if part := getattr(value, field):
                yield from texts_in(part)
    elif isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)


def _expand(text: str, names: Names, place: Place, join: Join) -> str:
    if "${" not in text:
        return text
    if isinstance(text, Code):
        return _with_values(text, names, place)
    parts, length = [], 0
    for literal, reference in pieces(text, place):
        value = as_text(look_up(reference, names, place), reference, place) if reference else None
        parts.append((literal, value))
        length += len(value or "")
    if length > limits.CHARACTERS:
        raise TaskError(f"a text passes the limit of {limits.CHARACTERS:,} characters", "Use smaller values.", place)
    return join(parts)


def _with_values(code: Code, names: Names, place: Place) -> str:
    """Pass variables to a script as JSON data, so that they keep their types and cannot inject code."""
    body, values = "", list[object]()
    for literal, reference in pieces(code, place):
        body += literal + (f"$values[{len(values)}]" if reference else "")
        values += [look_up(reference, names, place)] if reference else []
    return f"const $values = {json.dumps(values, default=list)}; {VALUES_END}{body}"


def _step_value(step: Step, names: Names) -> str:
    text, place, verb = step.value or "", step.place, verb_named(step.verb)
    if verb.opens_url:
        return expand_url(text, names, place)
    if verb.iterates and (reference := whole_reference(text)) and is_list(look_up(reference, names, place)):
        return text
    if (reference := whole_reference(text)) and isinstance(code := look_up(reference, names, place), OneTimeCode):
        return code
    value = expand(text, names, place)
    if verb.argument.kind is Kind.WAIT:
        return seconds(value, step.verb, limits.WAIT_SECONDS, place)
    if verb.argument.kind is Kind.KEY:
        try:
            return normal_key(value, place)
        except TaskError:
            raise TaskError(f"{text} is not a key", "Set it to a key such as Enter or Control+A.", place) from None
    return value


def _expand_nested(value: Any, field: str, names: Names, place: Place) -> Any:
    if isinstance(value, str):
        # A variable that is the whole selector is used unescaped.
        as_given = field in ("css", "xpath") and whole_reference(value)
        return _expand(value, names, place, join_text if as_given else _JOINS.get(field, join_text))
    if isinstance(value, Target | Condition | Confirm):
        parts = {name: _expand_nested(getattr(value, name), name, names, place) for name in value.__slots__}
        for name, part in parts.items():
            # Blank text matches anything, which could pick the wrong row or fake a success.
            if isinstance(part, str) and not part.strip():
                cause = f"{getattr(value, name)} is empty here, so there is nothing to look for"
                raise TaskError(cause, "Give the variable a value, or fill in the empty cell.", place)
        return type(value)(**parts)
    if isinstance(value, tuple):
        return tuple(_expand_nested(item, "", names, place) for item in value)
    if isinstance(value, Mapping):
        return {key: _expand_nested(item, "", names, place) for key, item in value.items()}
    return value


def resolve_names(
    task: Task, overrides: Mapping[str, object], environ: Mapping[str, str]
) -> tuple[dict[str, object], dict[str, str]]:
    """Return the variables that a run starts with, and the secrets among them."""
    place = Place(task.place.file)
    secrets = {}
    for name in task.secrets:
        known = {**task.recorded_secrets, **overrides}
        given = known[name] if name in known else secret_from(environ, name, place)
        secrets[name] = "" if given is None else as_text(given, name, place)
        if not secrets[name]:
            cause = f"the secret {name} is {'not set' if given is None else 'empty'}"
            raise TaskError(cause, f"Set it in the environment: export {name}=…, or {name}_FILE=PATH", place)
    resolver = VarResolver(task, {**overrides, **secrets})
    for name in task.vars:
        resolver.resolve(name)
    return resolver.names, secrets


def _now(task: Task) -> datetime:
    zone = task.browser.timezone_id
    return datetime.now(ZoneInfo(zone)) if zone else datetime.now().astimezone()


class VarResolver:
    """Expands a task's `vars` in dependency order. Values in `given` are not expanded."""

    def __init__(self, task: Task, given: Names) -> None:
        self.names: dict[str, object] = {DATE: _now(task), **given}
        self._vars, self._place = task.vars, Place(task.place.file)
        self._weights: dict[str, int] = {}

    def resolve(self, name: str, waiting: tuple[str, ...] = ()) -> None:
        if name in self.names:
            return
        if name in waiting:
            cycle = " -> ".join([*waiting[waiting.index(name) :], name])
            raise TaskError(f"variables refer to each other in a cycle: {cycle}", "Give one a value.", self._place)
        if len(waiting) > limits.VARIABLE_DEPTH:
            cause = f"${{{waiting[0]}}} goes through more than the limit of {limits.VARIABLE_DEPTH} variables"
            raise TaskError(cause, "Shorten the chain.", self._place)
        written = borrowed = 0
        for text in texts_in(self._vars[name]):
            written += len(text) + 1
            for reference in references(text, self._place):
                root = root_of(reference, self._vars)
                if root in self._vars:
                    self.resolve(root, (*waiting, name))
                borrowed += self._weights.get(root, 0)
        if borrowed > limits.VARIABLE_CHARACTERS:
            cause = f"${{{name}}} takes more than the limit of {limits.VARIABLE_CHARACTERS:,} characters from others"
            raise TaskError(cause, "Use smaller values.", self._place)
        self._weights[name] = written + borrowed
        self.names[name] = self._expanded(self._vars[name])

    def _expanded(self, value: object) -> object:
        if isinstance(value, str):
            reference = whole_reference(value)
            return look_up(reference, self.names, self._place) if reference else expand(value, self.names, self._place)
        if isinstance(value, Mapping):
            return {key: self._expanded(item) for key, item in value.items()}
        return [self._expanded(item) for item in value] if isinstance(value, list | tuple) else value
