"""Builds steps from parsed nodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.task import Place, Step, Target
from unstuck.tasks import limits
from unstuck.tasks.compounds import READERS, suggest_key
from unstuck.tasks.grammar import COMMON_KEYS, TARGET_KEYS, VERBS, KeySpec, Kind
from unstuck.tasks.nodes import List, Map, Node, Text, described
from unstuck.tasks.suggest import listed, nearest, shown

# Arguments: the file name as written, the location of the `include` step, and its nesting depth.
Includer = Callable[[str, Place, int], tuple[Step, ...]]

_KEYS = {name: {**COMMON_KEYS, name: verb.argument, **verb.keys} for name, verb in VERBS.items()}
_OPTIONS = {*COMMON_KEYS, *(key for verb in VERBS.values() for key in verb.keys)}
_INLINED = {"steps": KeySpec(Kind.BRANCH, "steps", "The included steps.", required=True)}


class StepReader:
    """Without an `includer`, an `include` step must carry its steps inline, as a stored step does."""

    def __init__(self, includer: Includer | None = None) -> None:
        self._includer = includer
        self._count = 0

    def steps(self, node: Node, key: str, depth: int = 0, *, may_be_empty: bool = False) -> tuple[Step, ...]:
        if not isinstance(node, List):
            fix = f"Write it like {VERBS[key].example}." if key in VERBS else "Begin each step with `- `."
            raise TaskError(f"`{key}` takes a list of steps, but this is {described(node)}", fix, node.place)
        if not node.items and not may_be_empty:
            raise TaskError(f"`{key}` has no steps", "Add one, such as `- click: Save`.", node.place)
        return tuple(self.step(item, depth) for item in node.items)

    def step(self, node: Node, depth: int = 0) -> Step:
        self._check_limits(node.place, depth)
        mapping = node if isinstance(node, Map) else _bare_step(node)
        verb = _verb_of(mapping)
        keys = _KEYS[verb] | _INLINED if VERBS[verb].includes_file and not self._includer else _KEYS[verb]
        _check_keys(mapping, verb, keys)
        fields: dict[str, Any] = {key.attribute: key.default for key in VERBS[verb].keys.values() if key.default}
        for word, value in mapping.values.items():
            key = keys[word]
            if key.kind in (Kind.STEPS, Kind.BRANCH):
                fields[key.attribute] = self.steps(value, word, depth + 1, may_be_empty=key.kind is Kind.BRANCH)
            else:
                read = READERS[key.kind](value, word)
                fields[_attribute(key, read)] = read
            if word in VERBS[verb].one_of:
                fields["shape"] = word
        _check_shape(mapping)
        if VERBS[verb].includes_file and self._includer:
            fields["steps"] = self._includer(fields["value"], mapping.place, depth + 1)
        return Step(verb, place=mapping.place, **fields)

    def _check_limits(self, place: Place, depth: int) -> None:
        self._count += 1
        if self._count > limits.STEPS:
            fix = "Loop with `repeat` or `for_each`, or split the task."
            raise TaskError(f"the task passes the limit of {limits.STEPS:,} steps", fix, place)
        if depth > limits.STEP_DEPTH:
            raise TaskError(f"steps are nested deeper than the limit of {limits.STEP_DEPTH}", "Nest them less.", place)


def _attribute(key: KeySpec, value: object) -> str:
    if key.kind is Kind.SCROLL and isinstance(value, Target):
        return "target"
    return "value" if key.kind is Kind.ITEMS and isinstance(value, str) else key.attribute


def _bare_step(node: Text | List) -> Map:
    if isinstance(node, List) or not node.text.strip():
        fix = "Write each step as one `- verb: …`, such as `- click: Save`."
        raise TaskError(f"this step is {described(node)}", fix, node.place)
    word = re.split(r"[\s:]", node.text.strip(), maxsplit=1)[0]
    if word not in VERBS:
        raise TaskError(f"{shown(word)} is not a step", suggest_key(word, VERBS), node.place)
    if word != node.text.strip() or not VERBS[word].bare:
        fix = f"Write it like `{VERBS[word].example}`."
        raise TaskError(f"`{word}` needs a colon, a space and its value", fix, node.place)
    return Map(node.place, {word: Text(node.place, "")}, {word: node.place})


def _verb_of(node: Map) -> str:
    # `expect` is both a verb and a common key, so it is the verb only when there is no other.
    verbs = [word for word in node.values if word in VERBS and word not in COMMON_KEYS]
    if len(verbs) > 1:
        cause = f"one step has two verbs, `{verbs[0]}` and `{verbs[1]}`"
        raise TaskError(cause, f"Begin a new step with `- {verbs[1]}:`.", node.key_places[verbs[1]])
    if verbs:
        return verbs[0]
    unknown = [word for word in node.values if word not in _OPTIONS]
    unlike_options = [word for word in unknown if nearest(word, [*VERBS, *_OPTIONS]) not in _OPTIONS - {"expect"}]
    if "expect" in node.values and not unlike_options:
        return "expect"
    if unknown:
        word = (unlike_options or unknown)[0]
        raise TaskError(f"{shown(word)} is not a step", suggest_key(word, VERBS), node.key_places[word])
    fix = "If these keys belong to the step above, remove the `- ` before them. Otherwise add a verb, such as `click`."
    raise TaskError(f"this step has no verb, only {listed(node.values) or 'braces'}", fix, node.place)


def _check_keys(node: Map, name: str, keys: Mapping[str, KeySpec]) -> None:
    verb = VERBS[name]
    like = f"Write it like {verb.example}."
    for word in node.values:
        if word not in keys:
            raise TaskError(
                f"`{name}` does not take {shown(word)}", _fix_for_unknown_key(node, name, word), node.key_places[word]
            )
    for word, key in keys.items():
        if key.required and word not in node.values:
            if isinstance(argument := node.values[name], Map) and word in argument.values:
                like = f"Line `{word}` up with `{name}`, not inside it."
            raise TaskError(f"`{name}` needs `{word}`", like, node.place)
    for group in (verb.one_of, verb.any_of):
        if group and not any(word in node.values for word in group):
            raise TaskError(f"`{name}` needs one of {listed(group)}", like, node.place)
    if len(given := [word for word in node.values if word in verb.one_of]) > 1:
        cause = f"`{name}` takes only one of {listed(verb.one_of)}"
        raise TaskError(cause, "Make it two steps.", node.key_places[given[1]])


def _check_shape(node: Map) -> None:
    for word, shapes in (("columns", ("table",)), ("count", ("all", "table"))):
        if word in node.values and ("read" in node.values or not any(each in node.values for each in shapes)):
            fix = f"Use it with {listed(shapes)}, and without `read`."
            raise TaskError(f"`{word}` does not apply to one text", fix, node.key_places[word])


def _fix_for_unknown_key(node: Map, name: str, word: str) -> str:
    verb, keys = VERBS[name], _KEYS[name]
    missing = [other for other, key in keys.items() if key.required and other not in node.values]
    if word in TARGET_KEYS and verb.argument.kind is Kind.TARGET and not (missing and word in ("text", "label")):
        return f"`{word}` is part of the target, as in {name}: {{{word}: …}}."
    if missing and not nearest(word, keys):
        return f"Did you mean `{missing[0]}`?"
    return suggest_key(word, (other for other in keys if other != name))
