"""What an action may send. Every click, key and page load has a permit, and the firewall holds the page to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.patterns import Sources, WritePattern


class Scope(Enum):
    # Recovery's own actions.
    NOTHING = auto()
    # Refusing cookies, or accepting terms that the task allows: any write that carries none of the task's values.
    CONSENT = auto()
    # A substitute: the step's remembered writes, each once.
    REMEMBERED = auto()
    # An element that the task or an operator named: whatever the page makes of it.
    ANYTHING = auto()


@dataclass(frozen=True, slots=True)
class StepInfo:
    """The step for which an action is made."""

    number: int = 0
    action: str = ""
    # Its entry in the ledger. Recovery's own actions have none.
    path: str = ""
    # The row of `for_each`, and what the task has entered, by each field's label.
    item: object = None
    values: Mapping[str, str] = field(default_factory=dict)
    # With False, the browser must not resend even a read.
    resend: bool = True
    # The picture of the page just before the action, as RUN/NAME.
    picture: str | None = None
    # Where a person could look for the write's effect.
    link: str = ""

    @property
    def details(self) -> dict[str, Any]:
        """What the ledger keeps for a person who may have to settle the write."""
        return {"item": self.item, "values": dict(self.values), "picture": self.picture, "link": self.link}


@dataclass(eq=False, slots=True)
class Permit:
    scope: Scope
    step: StepInfo = field(default_factory=StepInfo)
    sources: Sources = field(default_factory=Sources)
    patterns: Sequence[WritePattern] = ()
    # Whether a tab may load this address. None allows any.
    may_load: Callable[[str], bool] | None = None
    # A GET can act too, so a control that is tried blindly may send nothing but the remembered write.
    holds_reads: bool = False
    # A dry run lets it through.
    signs_in: bool = False
    # A file that the browser would show in a tab is saved instead.
    downloads: bool = False
    # A write like one that a person has made is held. `twin` is then the ledger's path of theirs.
    holds_manual_repeats: bool = False
    twin: str = ""
    # A click or a key has been made under it, and not only a page loaded.
    has_input: bool = False
    # What the firewall has let through and has held, of the requests that needed this permit.
    sent: list[Outgoing] = field(default_factory=list)
    held: list[Outgoing] = field(default_factory=list)

    @property
    def is_restricted(self) -> bool:
        return self.scope is not Scope.ANYTHING

    def allows_write(self, request: Outgoing) -> bool:
        if self.scope is Scope.CONSENT:
            return not request.carries_any(self.sources.values)
        if self.scope is Scope.REMEMBERED:
            unused = (each for each in self.patterns if not any(each.matches(old, self.sources) for old in self.sent))
            return any(each.matches(request, self.sources) for each in unused)
        return self.scope is Scope.ANYTHING

    def allows_read(self, request: Outgoing, *, loads_tab: bool) -> bool:
        # Once the remembered write has gone, the control is the right one, and the page may read what it likes.
        if self.sent:
            return True
        return not self.holds_reads and not (loads_tab and self.may_load and not self.may_load(request.url))
