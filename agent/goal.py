"""A step while it is being pursued."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.replies import Fate, Verdict
from unstuck.core.task import Condition, Step
from unstuck.core.trace import Symptom

if TYPE_CHECKING:
    from unstuck.agent.history import ReplayableAction

CLICKS = frozenset({"click", "double_click", "download"})
TRIGGERS = CLICKS | {"press", "drag", "mouse", "script"}
TYPING = frozenset({"fill", "type", "select", "check", "uncheck", "upload"})
# "test" reads a condition for `if` and `until`; "peek" asks whether `paginate` can go on.
READING = frozenset({"extract", "expect", "test", "peek"})


@dataclass(frozen=True, slots=True)
class Trouble:
    symptom: Symptom
    seen: str
    definite: bool = False
    # The elements concerned: hidden matches, rivals, or what a selector matches now.
    elements: tuple[Element, ...] = ()
    # What covers the target, as (frame, ref).
    cover: tuple[int, int] | None = None


@dataclass(slots=True)
class Dispatch:
    """An action that has been made. While a goal has one, it is only verified; the gate alone lets it be made again."""

    before: View
    mark: int
    element: Element | None = None
    began: float = field(default_factory=time.monotonic)
    tabs: int = 0
    handlers: int = 0
    native: bool = True
    was_visible: bool = False
    form: list[list[Any]] = field(default_factory=list)
    # For a typing verb, how to read the result back.
    label: str | None = None
    verdict: Verdict = field(default_factory=lambda: Verdict(Fate.NONE))
    after: View | None = None
    # Whether the page sent or stored something that no request shows, or changed at all.
    unseen_write: bool = False
    stored: bool = False
    changed: bool = False
    reloaded: bool = False
    # What `confirm`, or a person, found.
    confirmed: bool = False
    disproved: bool = False
    confirm_read: bool = False
    # Why the task's own script failed.
    thrown: str = ""

    @property
    def wrote(self) -> bool:
        return self.verdict.fate is not Fate.NONE or self.unseen_write


class Caller(Protocol):
    """A guarded script. It goes on as soon as its action is made, and its next call says what the effect was to be."""

    @property
    def is_overdue(self) -> bool:
        """Whether the time that the script allowed is up."""

    def permits(self, strategy: str) -> bool: ...

    async def review(self, goal: Goal, trouble: Trouble | None) -> Trouble | None:
        """The trouble, unless the script has shown that it expects it."""

    def is_kept_waiting(self, goal: Goal) -> bool: ...

    async def let_go_on(self, goal: Goal) -> None:
        """Returns at the script's next call."""


@dataclass(slots=True)
class Goal:
    step: Step
    path: str
    number: int = 0
    # Names the step in memory, whatever file it is in and whatever row it is on.
    key: str = ""
    # The variables in force, for adapting what is remembered.
    row: dict[str, str] = field(default_factory=dict)
    in_loop: bool = False
    upcoming: tuple[Step, ...] = ()
    replays: ReplayableAction | None = None
    caller: Caller | None = None
    # A model chose its element, and the mandate passed that one alone.
    is_proposed: bool = False
    # The step before its variables were put in.
    written: Step | None = None
    # The click of `paginate`, for which no effect means the last page.
    may_be_inert: bool = False
    began: float = field(default_factory=time.monotonic)
    # Set by recovery.
    substitute: Element | None = None
    passed_over: set[int] = field(default_factory=set)
    keystrokes: bool = False
    withheld: list[str] = field(default_factory=list)
    # The state of the pursuit.
    view: View = field(default_factory=View)
    trouble: Trouble | None = None
    element: Element | None = None
    dispatch: Dispatch | None = None
    earlier: list[Dispatch] = field(default_factory=list)
    confirm_before: tuple[int, str] | None = None
    value: Any = None
    # An earlier run met it, and this one has only read that from the ledger.
    recalled: bool = False

    @property
    def condition(self) -> Condition | None:
        return self.step.condition if self.step.verb == "test" else self.step.expect

    @property
    def name(self) -> str:
        return self.element.name if self.element else self.step.target.words if self.step.target else ""

    @property
    def expected(self) -> str:
        if self.step.expect and (self.dispatch or not self.step.target):
            return str(self.step.expect)
        if self.dispatch or not self.step.target:
            return f"{self.step} to take effect"
        return f"{self.step.target}, ready to {self.step.verb.replace('_', ' ').replace('peek', 'click')}"

    @property
    def near_password(self) -> bool:
        """Whether the task itself expects a password form about now."""
        steps = (self.step, *self.upcoming[:4])
        return any(
            s.verb == "fill" and s.target and lexicon.says(f"{s.target.words} {s.target.selector}", "password")
            for s in steps
        )

    @property
    def next_asserts(self) -> str:
        """The words that the next step looks for, if it only looks."""
        following = self.upcoming[0] if self.upcoming else None
        looked_for = following and following.verb in ("expect", "if") and (following.expect or following.condition)
        return str(looked_for) if looked_for else ""

    def withhold(self, reason: str) -> None:
        if reason not in self.withheld:
            self.withheld.append(reason)
