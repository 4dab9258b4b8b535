"""What was asked of one step. What has happened to it is in `progress`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from unstuck.agent.history import ReplayableAction
from unstuck.core.element import Element
from unstuck.core.language.paging import Extent
from unstuck.core.task import Step


@dataclass(frozen=True, slots=True)
class Listing:
    """What `paginate` saw on the page before this one."""

    extent: Extent = field(default_factory=Extent)
    content: str = ""
    # By the name of each list that it extracts.
    read: Mapping[str, Sequence[object]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Goal:
    # With its variables filled in.
    step: Step
    # Its key in the ledger.
    path: str
    number: int = 0
    # Its key in the case base, whatever file it is in and whatever row it is on.
    key: str = ""
    # The variables in force, for adapting what is remembered.
    row: Mapping[str, str] = field(default_factory=dict)
    in_loop: bool = False
    upcoming: tuple[Step, ...] = ()
    # The words that end the `repeat` which it is in.
    until: str = ""
    # The item of the innermost `for_each`.
    item: object = None
    # False where the action is only meant to open or show something, as when it is redone.
    may_write: bool = True
    # The earlier action that this step redoes.
    replays: ReplayableAction | None = None
    # The element that a planner or a model chose for it.
    chosen: Element | None = None
    # A model chose the element, and no other has been permitted.
    is_proposed: bool = False
    # The step before its variables were filled in.
    written: Step | None = None
    # The click of `paginate`, for which no effect means the last page.
    turns_page: bool = False
    listing: Listing | None = None
    # The steps that follow in its own list, with their paths.
    rest: Sequence[tuple[Step, str]] = ()
    # A person gave it just now, and sees for themselves whether the page is a login.
    is_from_person: bool = False
