"""What has happened to one step. Other modules read it freely, and change it only through its methods."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from unstuck.agent.goal import Goal
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.permits import Permit
from unstuck.core.safety.replies import Outcome, Verdict
from unstuck.core.task import Condition, Step
from unstuck.core.trace import Symptom

# Each visible field of a form: its name, a digest of its value, and whether that had been changed.
Form = tuple[tuple[Any, ...], ...]
_NOTHING_SENT = Verdict(Outcome.NONE)


@dataclass(frozen=True, slots=True)
class Dispatch:
    """An action that has been made. A step that has one is only verified, until a retry is authorized."""

    before: View
    # The network's request count when it began.
    mark: int
    permit: Permit
    element: Element | None = None
    began: float = 0.0
    # The page marks the timers that it sets off with this.
    id: int = 0
    # How many tabs had been opened by then.
    tabs: int = 0
    # The element's listeners, and whether the browser itself reacts to it.
    handlers: int = 0
    native: bool = True
    # Whether the element that `expect` names was in view beforehand.
    was_visible: bool = False
    form: Form = ()
    # Keys for the fields that were in view, and for the lines of text if they were asked for.
    fields: frozenset[int] = frozenset()
    lines: tuple[int, ...] | None = None
    # What its field held.
    was: str = ""
    # The words with which a page turned its write down, before another page took its place.
    objection: str = ""
    # The document in which the text of its `expect` has been seen.
    met: str = ""
    # The option that a list should now show.
    label: str | None = None
    # The widget's driver has seen the value take, where the field itself will not show it.
    read_back: bool = False
    # What an extension's driver read from its widget.
    driven: str | None = None
    verdict: Verdict = _NOTHING_SENT
    after: View | None = None
    # The page sent something that no request shows, or put something in its storage.
    unseen_write: bool = False
    # Its press was about to land on another element, and was swallowed.
    was_swallowed: bool = False
    stored: bool = False
    # Recovery has since loaded the page again.
    reloaded: bool = False
    # What `confirm`, or a person, found.
    confirmed: bool = False
    disproved: bool = False
    confirm_read: bool = False
    # A person has asked for it to be made again.
    released: bool = False
    # Why the task's own script failed.
    thrown: str = ""
    # A write that the firewall held when recovery acted afterwards. The page may now show a success that never was.
    held_later: str = ""

    @property
    def wrote(self) -> bool:
        return self.verdict.outcome is not Outcome.NONE or self.unseen_write

    @property
    def needs_login(self) -> bool:
        """Its write met a lapsed login, and the run has not signed in since."""
        return self.verdict.ground == "signed_out" and not self.reloaded

    @property
    def changed(self) -> bool:
        return bool(self.after and (self.after.doc, self.after.digest) != (self.before.doc, self.before.digest))

    @property
    def age(self) -> float:
        return time.monotonic() - self.began


class Caller(Protocol):
    """A guarded script. It goes on as soon as its action is made, and its next call says what effect it expects."""

    async def go_first(self, progress: Progress, is_known: Callable[[Symptom], bool]) -> None:
        """Lets the script make its own action, unless that is stuck. `is_known` tells a fault that it has had."""

    async def early_view(self, progress: Progress) -> View | None:
        """The look after the action, if it comes with the one before the script's next action."""

    def may_yet_succeed(self, progress: Progress) -> bool:
        """Whether the script could still get past the trouble by itself, so that recovery must not begin."""

    @property
    def has_timed_out(self) -> bool:
        """Whether the script's call has used up its own timeout, so that there is no more to wait for."""

    @property
    def is_overdue(self) -> bool:
        """Whether recovery has used up the time that it gets after that."""

    def permits(self, strategy: str) -> bool: ...

    async def review(self, progress: Progress, trouble: Trouble | None) -> Trouble | None:
        """The trouble, unless the script has shown that it expects it."""

    def is_kept_waiting(self) -> bool: ...

    async def let_go_on(self, progress: Progress) -> None:
        """Returns at the script's next call."""


@dataclass(frozen=True, eq=False)
class Progress:
    """Frozen, so that mypy and the interpreter both refuse an assignment from outside. `verbs.start` makes one."""

    goal: Goal
    # The goal's step and the ones after it, until `amend` or `expect` restates them.
    step: Step
    traits: Traits
    upcoming: tuple[Step, ...]
    began: float
    caller: Caller | None = None
    # The latest look at the page, and what the latest attempt ran into.
    view: View = field(default_factory=View)
    trouble: Trouble | None = None
    element: Element | None = None
    dispatch: Dispatch | None = None
    # Dispatches that were retried.
    earlier: tuple[Dispatch, ...] = ()
    # The words with which the page turned the last of them down.
    refusal: str = ""
    # How often the `confirm` page showed its text before the action, and that page's whole text.
    confirm_before: tuple[int, str] | None = None
    # What a reading step read.
    value: Any = None
    # An earlier run did the step, and this one only read that from the ledger.
    recalled: bool = False
    # What recovery has decided.
    substitute: Element | None = None
    # Nothing but the write that it sends can say that the substitute is right.
    is_guess: bool = False
    passed_over: frozenset[int] = frozenset()
    # Controls that did not send the step's write, or left its record. Unlike a ref, this holds after a reload.
    ruled_out: frozenset[tuple[str, str]] = frozenset()
    # The page must be loaded again, as when one of them has changed it.
    page_is_spoiled: bool = False
    was_restored: bool = False
    # The write for which the firewall stopped the step.
    held: str = ""
    keystrokes: bool = False
    # Tooltips and virtual lists have been searched for the target.
    has_looked_around: bool = False
    # Why recovery did not do things that might have helped.
    withheld: tuple[str, ...] = ()
    # What a person should know, though the step passed.
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, goal: Goal, traits: Traits, caller: Caller | None = None) -> Progress:
        return cls(goal, goal.step, traits, goal.upcoming, time.monotonic(), caller, substitute=goal.chosen)

    @property
    def made(self) -> Dispatch:
        """The dispatch, for code that runs only after the action."""
        assert self.dispatch
        return self.dispatch

    @property
    def wrote(self) -> bool:
        return bool(self.dispatch and self.dispatch.wrote)

    @property
    def uses_substitute(self) -> bool:
        return self.element is not None and self.element == self.substitute

    @property
    def on_same_page(self) -> bool:
        """Whether the latest look shows the document in which the action was made."""
        return self.view.doc == self.made.before.doc

    @property
    def age(self) -> float:
        return time.monotonic() - self.began

    @property
    def condition(self) -> Condition | None:
        return (self.step.condition if self.traits.reads else None) or self.step.expect

    @property
    def name(self) -> str:
        return self.element.name if self.element else self.step.target.words if self.step.target else ""

    @property
    def expected(self) -> str:
        step = self.step
        if self.dispatch or not step.target:
            return str(step.expect) if step.expect else f"{step} to take effect"
        return f"{step.target}, ready to {self.traits.word or step.verb.replace('_', ' ')}"

    @property
    def near_password(self) -> bool:
        """Whether the task itself expects a password form about now."""
        targets = (each.target for each in (self.step, *self.upcoming[:4]) if each.verb in ("fill", "type"))
        is_named = any(target and lexicon.says(f"{target.words} {target.selector}", "password") for target in targets)
        return is_named or self.goal.is_from_person

    @property
    def next_asserts(self) -> str:
        """The words that the next step looks for, if it only looks."""
        following = self.upcoming[0] if self.upcoming else None
        looked_for = following and following.verb in ("expect", "if") and (following.expect or following.condition)
        return looked_for.words if looked_for else ""

    def amend(self, step: Step, traits: Traits) -> None:
        """The step is carried out as another, as `type` becomes a `fill` that can be read back and retried."""
        self._set(step=step, traits=traits)

    def expect(self, condition: Condition | None, timeout: float | None, upcoming: tuple[Step, ...]) -> None:
        """A guarded script says what its action was for only with its next call."""
        self._set(step=replace(self.step, expect=condition, timeout=timeout), upcoming=upcoming)

    def restart_clock(self) -> None:
        self._set(began=time.monotonic())

    def start_over(self) -> None:
        """A person has changed the page, so what recovery ruled out may apply again."""
        self._set(began=time.monotonic(), withheld=(), passed_over=frozenset(), ruled_out=frozenset())

    def recall(self, value: Any, view: View) -> None:
        self._set(value=value, view=view, recalled=True)

    def note_view(self, view: View) -> View:
        self._set(view=view)
        return view

    def note_trouble(self, trouble: Trouble | None) -> None:
        self._set(trouble=trouble)

    def note_element(self, element: Element) -> None:
        self._set(element=element)

    def note_value(self, value: Any) -> None:
        self._set(value=value)

    def note_confirm_before(self, count: int, text: str) -> None:
        self._set(confirm_before=(count, text))

    def use_substitute(self, element: Element | None, *, is_guess: bool = False) -> None:
        self._set(substitute=element, is_guess=is_guess)

    def rule_out_substitute(self) -> None:
        assert self.element
        self.rule_out(self.element)
        self._set(substitute=None, element=None, is_guess=False, page_is_spoiled=self.made.changed)

    def rule_out(self, element: Element) -> None:
        self._set(ruled_out=self.ruled_out | {(element.name, element.xpath)})

    def has_ruled_out(self, element: Element) -> bool:
        return element.ref in self.passed_over or (element.name, element.xpath) in self.ruled_out

    def note_page_restored(self) -> None:
        self._set(page_is_spoiled=False, was_restored=True)

    def note_page_spoiled(self) -> None:
        self._set(page_is_spoiled=True)

    def note_held(self, request: str) -> None:
        self._set(held=request)

    def note_held_later(self, request: str) -> None:
        self._set_dispatch(held_later=request)

    def note_looked_around(self) -> None:
        self._set(has_looked_around=True)

    def use_keystrokes(self) -> None:
        self._set(keystrokes=True)

    def pass_over(self, element: Element) -> None:
        self._set(passed_over=self.passed_over | {element.ref})

    def withhold(self, reason: str) -> None:
        if reason not in self.withheld:
            self._set(withheld=(*self.withheld, reason))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self._set(warnings=(*self.warnings, warning))

    def take_withheld(self) -> tuple[str, ...]:
        reasons = self.withheld
        self._set(withheld=())
        return reasons

    def note_dispatch(self, dispatch: Dispatch) -> None:
        self._set(dispatch=dispatch)

    def drop_dispatch(self) -> None:
        self._set(dispatch=None)

    def note_retry(self) -> None:
        """The dispatch becomes history. A substitute belongs to one document, and goes with it."""
        if self.trouble and self.trouble.symptom is Symptom.OBJECTION:
            self._set(refusal=self.trouble.quote)
        self._set(earlier=(*self.earlier, self.made), substitute=self.substitute if self.on_same_page else None)

    def forget_retries(self) -> None:
        self._set(earlier=(), refusal="")

    def note_option(self, label: str) -> None:
        self._set_dispatch(label=label)

    def note_driven(self, shown: str) -> None:
        self._set_dispatch(driven=shown)

    def note_read_back(self) -> None:
        self._set_dispatch(read_back=True)

    def note_script_error(self, message: str) -> None:
        self._set_dispatch(thrown=message)

    def note_view_after(self, view: View) -> None:
        self._set(view=view)
        self._set_dispatch(after=view, stored=self.made.stored or (self.on_same_page and view.tally["stored"] > 0))

    def note_met(self) -> None:
        self._set_dispatch(met=self.view.doc)

    def note_objection(self, quote: str) -> None:
        self._set_dispatch(objection=quote)

    def note_swallowed(self) -> None:
        self._set_dispatch(was_swallowed=True)

    def note_unseen_write(self) -> None:
        self._set_dispatch(unseen_write=True)

    def note_verdict(self, verdict: Verdict) -> None:
        self._set_dispatch(verdict=verdict)

    def note_reload(self) -> None:
        self._set_dispatch(reloaded=True)

    def note_confirm_read(self, *, landed: bool) -> None:
        self._set_dispatch(confirm_read=True, confirmed=landed)

    def note_disproved(self, disproved: bool = True, *, by_person: bool = False) -> None:
        self._set_dispatch(disproved=disproved, released=by_person)

    def _set_dispatch(self, **changes: Any) -> None:
        self._set(dispatch=replace(self.made, **changes))

    def _set(self, **changes: Any) -> None:
        vars(self).update(changes)
