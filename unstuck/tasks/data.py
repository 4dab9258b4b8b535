"""Lossless conversion between a step and its JSON form, as written in a task file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unstuck.core.task import Condition, Confirm, Place, Step, Target
from unstuck.tasks.grammar import COMMON_KEYS, CONDITION_KEYS, CONFIRM_KEYS, TARGET_KEYS, VERBS, KeySpec, Kind
from unstuck.tasks.nodes import from_plain
from unstuck.tasks.steps import StepReader

_STORED = Place("a stored step")
_BARE = Step("")


def step_from_data(data: object) -> Step:
    return StepReader().step(from_plain(data, _STORED))


def step_to_data(step: Step) -> dict[str, Any]:
    verb = VERBS[step.verb]
    data = {step.verb: _argument(step, verb.argument)}
    for word, key in {**verb.keys, **COMMON_KEYS}.items():
        value = getattr(step, key.attribute)
        is_set = value != getattr(_BARE, key.attribute)
        if (is_set or key.required) and (word not in verb.one_of or word == step.shape):
            data[word] = _plain(value, key.kind)
    if verb.includes_file:
        # Inline the steps, because a stored step has no folder to resolve the file against.
        data["steps"] = _plain(step.steps, Kind.STEPS)
    return data


def target_key(step: Step) -> str:
    """The key under which the step's target is written."""
    keys = (word for word, key in VERBS[step.verb].keys.items() if key.attribute == "target")
    return step.shape or next(keys, step.verb)


def _argument(step: Step, key: KeySpec) -> object:
    if key.kind is Kind.SCROLL and step.target:
        # Never the short form, in which a target named "Top" would read back as a direction.
        return _parts(step.target, TARGET_KEYS)
    if key.kind is Kind.ITEMS and step.items is None:
        return step.value
    return _plain(getattr(step, key.attribute), key.kind)


def _plain(value: object, kind: Kind | None = None) -> object:
    if isinstance(value, Step):
        return step_to_data(value)
    if isinstance(value, Confirm):
        return _parts(value, CONFIRM_KEYS)
    if isinstance(value, Target | Condition):
        parts = _parts(value, TARGET_KEYS if isinstance(value, Target) else CONDITION_KEYS)
        return parts["text"] if list(parts) == ["text"] else parts
    if isinstance(value, tuple):
        return dict(value) if kind in (Kind.USING, Kind.READINGS, Kind.NETWORK) else [_plain(item) for item in value]
    return dict(value) if isinstance(value, Mapping) else value


def _parts(value: Target | Condition | Confirm, keys: Mapping[str, KeySpec]) -> dict[str, object]:
    return {word: _plain(part, key.kind) for word, key in keys.items() if (part := getattr(value, key.attribute))}
