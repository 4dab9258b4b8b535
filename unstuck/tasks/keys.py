"""The keys of work items, and the loops that should have them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from unstuck.core.errors import TaskError
from unstuck.core.items import identity
from unstuck.core.language import lexicon
from unstuck.core.redaction import MASK
from unstuck.core.safety.gate import acts
from unstuck.core.task import Place, Step, Task, walk
from unstuck.tasks.grammar import VERBS
from unstuck.tasks.references import look_up, references, root_of
from unstuck.tasks.variables import expand, own_texts

# The variable that holds a row of `--rows`.
ROW = "row"


def keys_of(step: Step, items: Sequence[object], names: Mapping[str, object]) -> list[str]:
    """The key of each item of a `for_each` that has one."""
    name, template = step.name or "item", step.key or ""
    keys = [expand(template, {**names, name: item}, step.place) for item in items]
    # Without its cells, a key such as "pay ${row.id}" is only its fixed words.
    keys = [key if any(key_cells(step, item)) else "" for key, item in zip(keys, items, strict=True)]
    return checked(keys, step.value if step.items is None else "the list", step.place)


def key_cells(step: Step, item: object) -> list[str]:
    """The item's own values in its key."""
    name = step.name or "item"
    own = [each for each in references(step.key or "", step.place) if each.partition(".")[0] == name]
    return [expand(f"${{{each}}}", {name: item}, step.place).strip() for each in own]


def keys_in_column(rows: Sequence[Mapping[str, str]], column: str, file: str | None) -> list[str]:
    """The keys of `--rows` with `--key`."""
    keys = [str(look_up(f"{ROW}.{column}", {ROW: row}, Place("--key"))) for row in rows]
    return checked(keys, file, Place("--key"))


def checked(keys: Iterable[str], source: str | None, place: Place) -> list[str]:
    first_at: dict[str, int] = {}
    for number, key in enumerate(keys := [each.strip() for each in keys], 1):
        if not key:
            raise TaskError(f"item {number} of {source} has an empty key", "Fill it in, or take it out.", place)
        if (first := first_at.setdefault(identity(key), number)) != number:
            fix = "Take one out. If both are meant, add a column to the key that tells them apart."
            raise TaskError(f'the key "{key}" occurs twice in {source}, in items {first} and {number}', fix, place)
    return keys


def keyed_loops(task: Task) -> list[Step]:
    return [step for step in walk(task.steps) if step.key]


def refuse_nested_keys(steps: tuple[Step, ...]) -> None:
    """For steps that are within a keyed item."""
    for step in (each for each in walk(steps) if each.key):
        fix = "Take this `key` out: the outer item goes on where it stopped, so none of its rounds is done twice."
        raise TaskError("this loop has a `key`, and is inside an item that has one", fix, step.place)


def seems_to_write(steps: tuple[Step, ...]) -> bool:
    """By their words, which is enough for a caution."""
    once = [step for step in walk(steps) if not step.repeatable]
    return any(
        step.confirm or not step.resend or (step.verb == "click" and step.target and acts(step.target.words))
        for step in once
    )


def asks_password(step: Step) -> bool:
    return step.verb in ("fill", "type") and bool(step.target and lexicon.is_just(step.target.words, "password"))


def unkeyed_loops(steps: tuple[Step, ...]) -> Iterator[Step]:
    """The outermost loops over items that neither have a key nor hold one."""
    for step in (each for each in steps if not each.key):
        if VERBS[step.verb].iterates and not any(each.key for each in walk(step.steps)):
            yield step
        else:
            yield from unkeyed_loops(step.steps + step.otherwise)


def no_key_caution(step: Step) -> str:
    return (
        f"{step.place}: this loop writes and has no `key`, so running the task again repeats its items. "
        f"Add one, as in key: ${{{step.name or 'item'}.id}}"
    )


def _references_used(task: Task) -> set[str]:
    """What the steps take from variables, apart from the names of the files that they go through or make."""
    found = set(references(task.start or "", task.place))
    for step in walk(task.steps):
        verb = VERBS[step.verb]
        own = replace(step, to=None, value=None if verb.writes_file else step.value)
        for text in () if verb.iterates else own_texts(own):
            found.update(references(text, step.place))
    return found


class ItemInputs:
    """What an item is done with: its cells, and the other variables that the steps use."""

    def __init__(self, task: Task, names: Mapping[str, object], undated: Mapping[str, object]) -> None:
        """A variable that differs in `undated` follows the calendar, and so changes by itself."""
        self._place, self._used = task.place, sorted(_references_used(task))
        self._for_passwords = [step.value or "" for step in walk(task.steps) if asks_password(step)]
        steady = {name for name in names if name not in task.secrets and names[name] == undated.get(name)}
        self._roots = steady | {step.name or "item" for step in walk(task.steps) if VERBS[step.verb].iterates}

    def of(self, item: object, names: Mapping[str, object], name: str = ROW) -> dict[str, str]:
        cells = item if isinstance(item, Mapping) else {name: item}
        found = {str(column): str(cell) for column, cell in cells.items()}
        passwords = self.passwords({**names, name: item})
        for reference in self._used:
            root = root_of(reference, names)
            if root in self._roots and root != name and reference not in found:
                with contextlib.suppress(TaskError):
                    found[f"${{{reference}}}"] = expand(f"${{{reference}}}", names, self._place)
        return {label: MASK if value in passwords else value for label, value in found.items()}

    def passwords(self, names: Mapping[str, object]) -> set[str]:
        """The values that are meant for a password field, as far as they are known."""
        found = set[str]()
        for text in self._for_passwords:
            with contextlib.suppress(TaskError):
                found.add(expand(text, names, self._place))
        return found - {""}
