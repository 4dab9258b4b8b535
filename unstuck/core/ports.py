"""What the parts ask of one another, without knowing who answers."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from unstuck.core.element import Element


@dataclass(frozen=True, slots=True)
class Fact:
    """Something that is or is not so, such as `clickable(Save)`."""

    name: str
    subject: str = ""
    holds: bool = True

    def __invert__(self) -> Fact:
        return Fact(self.name, self.subject, not self.holds)

    def __str__(self) -> str:
        # The number that tells two visits to one page apart means nothing to a reader.
        subject = re.sub(r" #\d+$", "", self.subject) if self.name in ("at", "holds", "done") else self.subject
        return f"{'' if self.holds else 'not '}{self.name}{f'({subject})' if subject else ''}"


class Beliefs(Protocol):
    def believes(self, fact: Fact) -> bool: ...


class ElementMemory(Protocol):
    def recall(self, site: str, key: str) -> Sequence[tuple[str, Element]]:
        """The page and the element that the step used in earlier runs, the latest first."""

    def remember(self, site: str, key: str, page: str, element: Element) -> None: ...


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    # "stuck", "doubt" (a write whose outcome is unknown) or "value" (the task's `ask`).
    kind: str = "stuck"
    tried: tuple[str, ...] = ()
    # Likely answers, each with what it would do.
    choices: tuple[tuple[str, str], ...] = ()
    # The same for the same question in a resumed run.
    key: str = ""


@dataclass(frozen=True, slots=True)
class Gesture:
    """A "click", "scroll", "type" or "key" of a person who has taken over. Positions are in the picture's pixels."""

    kind: str
    x: float = 0
    y: float = 0
    by: float = 0
    text: str = ""

    @classmethod
    def checked(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        """Raises ValueError or TypeError for anything that is not a gesture."""
        gesture = cls(**data)
        placed = all(type(each) in (int, float) and abs(each) < 1e5 for each in (gesture.x, gesture.y, gesture.by))
        if gesture.kind not in ("click", "scroll", "type", "key") or not placed or not isinstance(gesture.text, str):
            raise ValueError(data)
        return dict(data)


class Operator(Protocol):
    @property
    def is_finished(self) -> bool:
        """Whether it is known that no further line will come."""

    async def ask(self, question: Question) -> str | None:
        """One line from a person, or None when nobody will answer."""

    async def has_more(self) -> bool:
        """Whether another line is waiting already, as when answers are piped in."""


class Listener(Protocol):
    def __call__(self, event: Mapping[str, Any]) -> None:
        """Receives each entry of a run's record as it is made, with secrets masked."""


class FleetQuestions(Protocol):
    async def open(self) -> list[dict[str, Any]]:
        """Each is a Question's fields, with its `job`, `task` and `serial`."""

    async def answer(self, job: str, lines: Sequence[str], serial: str | None = None) -> None: ...
