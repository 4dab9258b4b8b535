"""Step ids that survive edits to the task: keys in the case base, and paths in the ledger."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from unstuck.core.digest import digest
from unstuck.core.safety.manual_writes import TAUGHT
from unstuck.core.task import Step, Task, walk

if TYPE_CHECKING:
    from unstuck.agent.goal import Listing

_MAX_SHOWN = 500


def steps_digest(steps: tuple[Step, ...]) -> str:
    return digest("\n".join(map(str, walk(steps))))


def segments(names: Iterable[str]) -> list[str]:
    """A path segment for each step or item, derived from its text and not from its position."""
    seen, totals, result = Counter[str](), Counter(names := list(names)), []
    for name in names:
        # Equal steps differ only by order, so adding one must change the segments of them all.
        result.append(digest(name, 6) + (f"-{seen[name]}-{totals[name]}" if totals[name] > 1 else ""))
        seen[name] += 1
    return result


def row_segments(items: Iterable[object]) -> list[str]:
    return segments(json.dumps(item, sort_keys=True) for item in items)


def taught_path(path: str, number: int) -> str:
    """The path of the operator's numbered action for the step at `path`."""
    return f"{path}.{number}{TAUGHT}"


def is_taught(path: str) -> bool:
    return path.endswith(TAUGHT)


def redo_path(path: str) -> str:
    return f"{path.partition('~')[0]}~redo"


def login_path(path: str) -> str:
    return f"{path}~login"


def wording(step: Step) -> str:
    """The step as written, without the value that it types."""
    if step.verb == "set":
        return str(step)
    return f"{step.verb} {step.target or step.condition or step.value or step.expect or ''}".strip()


def untyped(step: Step) -> str:
    """For a step that has not found its field yet, which may turn out to be for a password."""
    return wording(step) if step.verb in ("fill", "type") else str(step)


def outline(task: Task) -> list[dict[str, object]]:
    """The first steps of the task, for display."""

    def depths(steps: tuple[Step, ...], depth: int) -> Iterator[tuple[Step, int]]:
        for step in steps:
            yield step, depth
            yield from depths(step.steps + step.otherwise, depth + 1)

    shown = enumerate(islice(depths(task.steps, 0), _MAX_SHOWN), 1)
    return [
        {"step": n, "action": untyped(step), "depth": depth, "group": bool(step.steps)} for n, (step, depth) in shown
    ]


class Outline:
    """Each written step's number, and its key in the case base."""

    def __init__(self, task: Task) -> None:
        self._known: dict[int, tuple[int, str]] = {}
        # Kept alive, so that no other step gets one's id.
        self._added: list[Step] = []
        seen: Counter[str] = Counter()
        for number, step in enumerate(walk(task.steps), 1):
            words = wording(step)
            self._known.setdefault(id(step), (number, f"{words} #{seen[words] + 1}" if seen[words] else words))
            seen[words] += 1

    def add(self, step: Step, number: int, *, is_remembered: bool) -> None:
        """For a step that a person gave during the run."""
        self._added.append(step)
        self._known |= {id(each): (number, wording(each) * is_remembered) for each in walk((step,))}

    def of(self, step: Step) -> tuple[int, str]:
        return self._known.get(id(step), (0, "start"))


@dataclass(frozen=True, slots=True)
class Position:
    path: str = ""
    upcoming: tuple[Step, ...] = ()
    in_loop: bool = False
    # The item of the innermost `for_each`.
    item: object = None
    listing: Listing | None = None
    until: str = ""
    rest: Sequence[tuple[Step, str]] = ()

    def child(self, segment: object) -> Position:
        return replace(self, path=f"{self.path}/{segment}", rest=())

    def round(self, segment: object) -> Position:
        """The steps of an inner loop are about that loop's items, and no longer about the page of a list."""
        return replace(self.child(segment), in_loop=True, listing=None)
