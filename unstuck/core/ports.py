"""The protocols and messages through which the packages use one another without importing one another."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from unstuck.core.element import Element
    from unstuck.core.safety.patterns import WritePattern

_GESTURES = ("click", "drag", "scroll", "type", "paste", "key", "choose", "tab", "dialog")


@dataclass(frozen=True, slots=True)
class Fact:
    """A statement that is true or false, such as `clickable(Save)`."""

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


class WriteMemory(Protocol):
    def recall(self, site: str, key: str) -> list[WritePattern] | None:
        """What the step sent when it was verified, which may be nothing. None for a step that never was."""

    def remember(self, site: str, key: str, patterns: Sequence[WritePattern]) -> None: ...


@dataclass(frozen=True, slots=True)
class Question:
    """What a run asks its `Operator`. Secrets are masked.

    Attributes:
        text: The question, with the step and what went wrong.
        kind: `"stuck"` for a step that recovery could not complete, `"doubt"` for a write whose outcome is unknown,
            `"value"` for the task's own `ask` step, or `"shell"` for the next line of a shell.
        tried: What recovery has tried, in words.
        choices: Suggested answers, as pairs of the answer and what it would do. A stuck step also takes any action in
            task syntax, such as `click: Save`.
        key: Identifies the question. It is the same when a resumed run asks again.
        details: For a write, pairs of a label and a text: its item, values, time and request.
        link: An address on the site at which to look for the write's effect.
        picture: Names the picture of the form as it was sent, for the live page.

    Example:
        ```python
        def show(question: Question) -> None:
            print(question.text)
            for answer, meaning in question.choices:
                print(f"  {answer}: {meaning}")
        ```
    """

    text: str
    kind: str = "stuck"
    tried: tuple[str, ...] = ()
    choices: tuple[tuple[str, str], ...] = ()
    key: str = ""
    details: tuple[tuple[str, str], ...] = ()
    link: str = ""
    picture: str = ""


@dataclass(frozen=True, slots=True)
class Gesture:
    """Something that an operator does on the live page. Positions are in screenshot pixels.

    `by` is how far to "scroll", the number of a "tab", or 1 to accept a "dialog".
    """

    kind: str
    x: float = 0
    y: float = 0
    by: float = 0
    text: str = ""
    to_x: float = 0
    to_y: float = 0

    @classmethod
    def checked(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        """Raises ValueError or TypeError for anything that is not a gesture."""
        gesture = cls(**data)
        numbers = gesture.x, gesture.y, gesture.by, gesture.to_x, gesture.to_y
        placed = all(type(each) in (int, float) and abs(each) < 1e5 for each in numbers)
        if gesture.kind not in _GESTURES or not placed or not isinstance(gesture.text, str):
            raise ValueError(data)
        return dict(data)


class Operator(Protocol):
    """Answers a run's questions. Pass an object with these three members as `operator=` to `run` or `guard`.

    Example:
        ```python
        import unstuck
        from unstuck.core.ports import Question

        class SkipStuckSteps:
            is_finished = False

            async def ask(self, question: Question) -> str | None:
                return "skip" if question.kind == "stuck" else None

            async def has_more(self) -> bool:
                return False

        result = unstuck.run("orders.yaml", operator=SkipStuckSteps())
        ```
    """

    @property
    def is_finished(self) -> bool:
        """Whether it is certain that no more answers will come, as at the end of piped input."""

    async def ask(self, question: Question) -> str | None:
        """Answer one question. The run asks again if the answer does not resolve the step.

        Args:
            question: What the run needs to know.

        Returns:
            One line: an answer from `question.choices`, an action in task syntax, or the value for an `ask` step.
            None means that nobody will answer, and the run ends as `needs_human`.
        """

    async def has_more(self) -> bool:
        """Check for a queued answer.

        Returns:
            Whether another answer is waiting already. If so, the run takes it before it retries the stuck step.
        """


class Listener(Protocol):
    def __call__(self, event: Mapping[str, Any]) -> None:
        """Receives each entry of a run's record as it is made, with secrets masked."""


class FleetQuestions(Protocol):
    async def open(self) -> list[dict[str, Any]]:
        """Each is a Question's fields, with its `job`, `task` and `serial`."""

    async def answer(self, job: str, lines: Sequence[str], serial: str | None = None) -> None: ...
