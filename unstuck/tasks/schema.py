"""The JSON Schema for editors. `python -m unstuck.tasks.schema > docs/task.schema.json` publishes it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from unstuck.core.comparisons import RELATIONS
from unstuck.tasks import grammar, limits
from unstuck.tasks.grammar import KeySpec, Kind, Verb

Schema = dict[str, Any]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^(?:{pattern})$"}


def _ending(suffixes: tuple[str, ...]) -> str:
    spellings = ("".join(f"[{char}{char.upper()}]" for char in suffix[1:]) for suffix in suffixes)
    return rf"\.(?:{'|'.join(spellings)})$"


def _either(*options: Schema) -> Schema:
    return {"anyOf": list(options)}


def _mapping(keys: Mapping[str, KeySpec], *required: str) -> Schema:
    schema: Schema = {
        "type": "object",
        "properties": {word: {"description": key.about, **_ref(key.kind.name.lower())} for word, key in keys.items()},
        "additionalProperties": False,
    }
    needed = [*required, *(word for word, key in keys.items() if key.required)]
    return schema | ({"required": needed} if needed else {"minProperties": 1})


def _kinds() -> Mapping[Kind, Schema]:
    # An editor's YAML reader makes numbers, booleans and nulls of what the parser keeps as text.
    scalar = ["string", "number", "boolean"]
    variable = {"type": "string", "pattern": r"\$\{"}
    duration = _matching(grammar.DURATION_PATTERN)
    texts = {"type": "object", "additionalProperties": _ref("text")}
    steps = {"type": "array", "items": _ref("step")}
    target = _mapping(grammar.TARGET_KEYS) | {"not": {"required": ["css", "xpath"]}}
    two, modifier = {"type": "array", "minItems": 2, "maxItems": 2}, {"enum": list(grammar.MODIFIERS)}
    number = _either({"type": "number"}, _matching(grammar.NUMBER_PATTERN))
    return {
        Kind.NOTHING: {"enum": [None, True, *grammar.NO_ARGUMENT]},
        Kind.TEXT: {"type": [*scalar, "null"]},
        Kind.WORDS: {"type": scalar, "pattern": r"\S"},
        Kind.NAME: _matching(grammar.NAME_PATTERN),
        Kind.FLAG: {"enum": [True, False, *grammar.FLAGS]},
        Kind.COUNT: _either({"type": "integer", "minimum": 1}, _matching(grammar.COUNT_PATTERN)),
        Kind.BOUND: _either({"type": "integer", "minimum": 0}, _matching(grammar.BOUND_PATTERN), variable),
        Kind.TIMEOUT: _either({"type": "number", "exclusiveMinimum": 0, "maximum": limits.TIMEOUT_SECONDS}, duration),
        Kind.WAIT: _either({"type": "number", "minimum": 0, "maximum": limits.WAIT_SECONDS}, duration, variable),
        Kind.KEY: _ref("words"),
        Kind.ROLE: _either({"enum": list(grammar.ROLES)}, variable),
        **{kind: {"enum": list(choices)} for kind, choices in grammar.CHOICES.items()},
        Kind.CODE: _ref("words"),
        Kind.LIST: _either(_ref("words"), {"type": "array", "items": _ref("words")}),
        Kind.PAIR: two | {"items": _ref("text")},
        Kind.COMPARISON: {
            "type": "array",
            "minItems": 3,
            "maxItems": 3,
            "items": [_ref("text"), {"enum": list(RELATIONS)}, _ref("text")],
        },
        Kind.ENCODING: _ref("words"),
        Kind.POINT: two | {"items": number},
        Kind.SIZE: _matching(grammar.SIZE_PATTERN),
        Kind.MODIFIERS: _either(modifier, {"type": "array", "items": modifier}),
        Kind.READING: _matching(grammar.READING_PATTERN),
        Kind.READINGS: texts | {"propertyNames": _ref("reading")},
        Kind.NETWORK: {
            "type": "object",
            "propertyNames": {"enum": list(grammar.NETWORK_KEYS)},
            "additionalProperties": number,
        },
        Kind.LOCALE: _matching(grammar.LOCALE_PATTERN),
        Kind.TIMEZONE: _matching(r"[A-Za-z][\w/+-]*"),
        Kind.REGEX: _ref("words"),
        Kind.OUTPUT: {"type": "string", "pattern": _ending(grammar.OUTPUT_SUFFIXES) + r"|\}$"},
        Kind.SCROLL: _either({"enum": [*grammar.DIRECTIONS, None, ""]}, _ref("target")),
        Kind.TARGET: _either(_ref("words"), target),
        Kind.CONDITION: _either(_ref("words"), _mapping(grammar.CONDITION_KEYS)),
        Kind.CONFIRM: _mapping(grammar.CONFIRM_KEYS),
        Kind.ITEMS: _either(
            {"type": "array", "items": _either(_ref("text"), texts)},
            {"type": "string", "pattern": _ending(grammar.TABLE_SUFFIXES)},
            variable,
        ),
        Kind.USING: texts,
        Kind.HEADERS: texts,
        Kind.STEPS: steps | {"minItems": 1},
        Kind.BRANCH: steps,
    }


def _step(name: str, verb: Verb) -> Schema:
    schema = {"title": name} | _mapping({**grammar.COMMON_KEYS, name: verb.argument, **verb.keys}, name)
    for keyword, group in (("oneOf", verb.one_of), ("anyOf", verb.any_of)):
        if group:
            schema[keyword] = [{"required": [word]} for word in group]
    return schema


def task_schema() -> Schema:
    def one_or_many(item: Schema) -> Schema:
        return _either({"type": "array", "items": item}, item, {"type": "null"})

    values = {
        "start": _ref("words"),
        "vars": {"type": ["object", "null"], "propertyNames": _ref("name")},
        "secrets": one_or_many(_ref("name")),
        "reads": one_or_many(_matching(grammar.READ_PATTERN)),
        "allow": one_or_many({"enum": list(grammar.ALLOWANCES)}),
        "browser": _mapping(grammar.BROWSER_KEYS) | {"type": ["object", "null"], "minProperties": 0},
        "follow_tabs": _ref("flag"),
        "keystrokes": _ref("flag"),
        "steps": _ref("steps"),
    }
    bare = {"enum": [name for name, verb in grammar.VERBS.items() if verb.bare]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An unstuck task",
        "type": "object",
        "required": ["steps"],
        "properties": {
            key: {"description": about, **values.get(key, _ref("text"))} for key, about in grammar.TASK_KEYS.items()
        },
        "patternProperties": {f"^{grammar.EXTENSION_PREFIX}": {}},
        "additionalProperties": False,
        "definitions": {
            "step": _either(bare, *(_step(name, verb) for name, verb in grammar.VERBS.items())),
            **{kind.name.lower(): schema for kind, schema in _kinds().items()},
        },
    }


if __name__ == "__main__":
    print(json.dumps(task_schema(), indent=2))
