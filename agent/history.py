"""How the run got to where it is: the last address that is safe to load, and what was done there since."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from unstuck.agent.traits import Traits
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.one_time_code import OneTimeCode
from unstuck.core.ports import Fact
from unstuck.core.task import Step
from unstuck.core.values import same_value

SIGNED_IN = Fact("signed_in")
_MOST_ACTIONS = 300
_MOST_KEPT_AFTER_WRITE = 50
_numbers = itertools.count(1)


@dataclass(slots=True, eq=False)
class ReplayableAction:
    """A step that wrote nothing, and so may be redone."""

    step: Step
    traits: Traits
    # Its path in the ledger, which also names its field in a look.
    key: str
    element: Element = field(default_factory=Element)
    # The document in which it was last made.
    doc: str = ""
    memory_key: str = ""
    row: Mapping[str, str] = field(default_factory=dict)
    # For a field, the value that it must hold until it is submitted.
    reading: str | None = None
    # What the field held before.
    was: str = ""
    # It came before a write, so the page may rightly have forgotten it.
    predates_write: bool = False
    stored: bool = False
    # It is a link, and led to another address.
    followed_link: bool = False
    digest_before: str = ""
    # For a click that changed the page's headings, as choosing a record does: what they became.
    subject: str = ""
    number: int = field(default_factory=lambda: next(_numbers))

    @property
    def fact(self) -> Fact:
        name = "holds" if self.traits.sets_value else "done"
        return Fact(name, f"{self.step.target or self.step.value} #{self.number}")

    def accepts(self, reading: str) -> bool:
        return reading == self.reading or (self.traits.fills and same_value(self.step.value or "", reading))


@dataclass(slots=True, eq=False)
class Checkpoint:
    """A page that can be loaded again, and the actions made on it."""

    url: str = ""
    doc: str = ""
    heading: str = ""
    # The page was the reply to a POST, so loading its address may show something else.
    posted: bool = False
    # For such a page, the address of the form and the action that submitted it.
    source: tuple[str, ReplayableAction] | None = None
    lost: bool = False
    # False when its actions are not all that was done on it.
    replayable: bool = True
    actions: list[ReplayableAction] = field(default_factory=list)
    # Values that went to the site as they were entered, and so are not entered again. It may only have staged them.
    sent: list[ReplayableAction] = field(default_factory=list)
    # The read-only step that left it.
    exit: ReplayableAction | None = None
    number: int = field(default_factory=lambda: next(_numbers))

    @property
    def fact(self) -> Fact:
        return Fact("at", f"{urlsplit(self.url).path} #{self.number}")

    def copy(self) -> Checkpoint:
        """As it is now, whatever is done on the page afterwards."""
        actions = [replace(each, number=next(_numbers)) for each in self.actions]
        return replace(self, actions=actions, sent=list(self.sent), exit=None, number=next(_numbers))


@dataclass(frozen=True, slots=True)
class Login:
    # Where the steps start, and where the password is asked for.
    start: str
    url: str
    actions: tuple[ReplayableAction, ...]
    # Those of a second page, which asks for a one-time code.
    code_actions: tuple[ReplayableAction, ...] = ()


@dataclass(frozen=True, slots=True)
class Arrival:
    """Where an action left the run. It is kept in the ledger, so that a resumed run can find its way back."""

    doc: str
    url: str
    heading: str = ""
    posted: bool = False
    wrote: bool = False
    signed_in: bool = False
    subject: str = ""
    # The write took effect, but its reply never said where it leads.
    lost: bool = False

    @classmethod
    def at(cls, view: View, *, wrote: bool = False, signed_in: bool = False) -> Arrival:
        return cls(
            view.doc, view.url, view.heading, view.posted, wrote, signed_in, view.subject, wrote and bool(view.error)
        )


class History:
    def __init__(self) -> None:
        self.checkpoint = Checkpoint()
        self.previous: Checkpoint | None = None
        self.login: Login | None = None
        self._other_tabs: dict[str, Checkpoint] = {}
        # The first page of a login in two, and its actions.
        self._lead_in: tuple[str, tuple[ReplayableAction, ...]] | None = None
        # Nothing has been clicked or opened since the password was sent.
        self._is_after_password = False

    @property
    def held(self) -> list[ReplayableAction]:
        return [action for action in self.checkpoint.actions if action.reading is not None]

    @property
    def unsubmitted(self) -> list[ReplayableAction]:
        return [action for action in self.held if not action.predates_write]

    @property
    def unsubmitted_values(self) -> list[str]:
        return [action.step.value or "" for action in self.unsubmitted]

    @property
    def unsubmitted_in_modal(self) -> bool:
        return any(action.element.in_modal for action in self.unsubmitted)

    @property
    def typed_password(self) -> bool:
        return any(action.element.type == "password" for action in self.unsubmitted)

    @property
    def typed_login_code(self) -> bool:
        """A one-time code may authorise anything. It is the login's only if it is all that follows the password."""
        typed = [each.step.value for each in self.unsubmitted if each.traits.fills]
        return self._is_after_password and len(typed) == 1 and isinstance(typed[0], OneTimeCode)

    @property
    def has_lead_in(self) -> bool:
        return self._lead_in is not None

    def before(self, action: ReplayableAction | None) -> list[ReplayableAction]:
        actions = self.checkpoint.actions
        return actions[: actions.index(action)] if action in actions else list(actions)

    def follow(self, arrival: Arrival) -> None:
        """The run is in another document now, or back in a tab that it had left."""
        self._other_tabs = {**dict(list(self._other_tabs.items())[-3:]), self.checkpoint.doc: self.checkpoint}
        self.previous = self.checkpoint
        if arrival.doc and (resumed := self._other_tabs.pop(arrival.doc, None)):
            self.checkpoint, self.previous = resumed, None
        else:
            self.checkpoint = Checkpoint(arrival.url, arrival.doc, arrival.heading, arrival.posted, lost=arrival.lost)

    def adopt(self, arrival: Arrival, *, has_gestures: bool) -> None:
        """A person has been at the page. If they only loaded it again, what the task had entered is still owed."""
        checkpoint = self.checkpoint
        has_moved = arrival.url != checkpoint.url and (arrival.doc != checkpoint.doc or has_gestures)
        if arrival.wrote or has_moved or (arrival.posted and arrival.doc != checkpoint.doc):
            self.checkpoint, self.previous = Checkpoint(arrival.url, arrival.doc, arrival.heading, arrival.posted), None
        self.checkpoint.doc, self.checkpoint.lost = arrival.doc, False

    def return_to(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.previous = checkpoint.copy(), None

    def step_back(self) -> bool:
        """Makes the previous page the checkpoint, with the step that left it still to do."""
        earlier = self.previous
        if not (earlier and earlier.url and earlier.exit and earlier.replayable):
            return False
        if earlier.posted or self.checkpoint.actions:
            return False
        earlier.actions.append(earlier.exit)
        self.checkpoint, self.previous, earlier.exit = earlier, None, None
        return True

    def record(self, action: ReplayableAction, arrival: Arrival) -> None:
        checkpoint = self.checkpoint
        if action in checkpoint.actions and arrival.doc != checkpoint.doc:
            checkpoint.actions.remove(action)
        if action.traits.triggers:
            self._note_login(action, arrival)
        elif action.traits.navigates:
            self._is_after_password = False
        if arrival.doc != checkpoint.doc:
            self._leave(action, arrival)
        elif arrival.wrote:
            self._after_write(action, arrival)
        elif arrival.signed_in or (
            action.traits.navigates and not (self.unsubmitted and arrival.heading == checkpoint.heading)
        ):
            # An app may show another page in the same document. A login is never redone as a way back to it.
            self.checkpoint, self.previous = Checkpoint(arrival.url, arrival.doc, arrival.heading), None
        elif action not in checkpoint.actions and action.traits.replayable and not self._only_leads_here(action):
            self._append(action)

    def release(self, view: View, action: ReplayableAction, name: str, *, is_local: bool) -> None:
        """Stops holding the values that the action was meant to change. A local action made no request."""
        for earlier in self.held:
            reading = view.held.get(earlier.key)
            if reading is not None and earlier.accepts(reading):
                continue
            if earlier.predates_write:
                self.checkpoint.actions.remove(earlier)
            elif reading is None or _was_meant_to_change(earlier, action, view, name, is_local=is_local):
                earlier.reading = None

    def lost(self, view: View, replaying: ReplayableAction | None) -> list[ReplayableAction]:
        """The earlier actions that the next one relies on, and whose effect the page no longer has."""
        lost = []
        for action in self.before(replaying):
            reading = view.held.get(action.key)
            changed = action.reading is not None and reading is not None and not action.accepts(reading)
            if changed and action.predates_write:
                self.checkpoint.actions.remove(action)
            elif changed or (action.doc != view.doc and not action.predates_write):
                lost.append(action)
        return lost

    def accept(self, action: ReplayableAction, view: View) -> None:
        """What the page has made of the action's value stands."""
        action.doc, action.reading = view.doc, view.held.get(action.key)

    def _only_leads_here(self, action: ReplayableAction) -> bool:
        """Loading the checkpoint does all that this link did."""
        return action.followed_link and not self.checkpoint.actions and action.element.href == self.checkpoint.url

    def _leave(self, action: ReplayableAction, arrival: Arrival) -> None:
        left = self.checkpoint
        left.exit = None if arrival.wrote else action
        self.follow(arrival)
        if arrival.posted:
            self.checkpoint.source = (left.source[0] if left.posted and left.source else left.url, action)

    def _append(self, action: ReplayableAction) -> None:
        actions = self.checkpoint.actions
        for earlier in self.held if action.traits.sets_value else ():
            same = _is_same_field(action.element, earlier.element)
            # In a multiple selection each choice adds to the last.
            if same and action.traits.selects and "\n" in (action.reading or ""):
                earlier.reading = None
            elif same or (earlier.predates_write and earlier.step.target == action.step.target):
                actions.remove(earlier)
        actions.append(action)
        if len(actions) > _MOST_ACTIONS:
            actions.remove(next((each for each in actions if each.reading is None), actions[0]))
            self.checkpoint.replayable = False

    def _after_write(self, action: ReplayableAction, arrival: Arrival) -> None:
        checkpoint, actions = self.checkpoint, self.checkpoint.actions
        if not action.traits.triggers:
            others = [each for each in checkpoint.sent if each.step.target != action.step.target]
            checkpoint.sent = [*others, action][-_MOST_KEPT_AFTER_WRITE:] if action.traits.sets_value else others
            return
        self.previous, checkpoint.sent = None, []
        if arrival.url != checkpoint.url:
            self.checkpoint = Checkpoint(arrival.url, arrival.doc, arrival.heading)
            return
        # The click that chose the record on show is still needed to get back to it.
        chooser = next((each for each in reversed(actions) if each.subject and each.subject == arrival.subject), None)
        kept = [each for each in actions if each.reading is not None or each.element.expanded is not None]
        kept = kept[-_MOST_KEPT_AFTER_WRITE:]
        checkpoint.actions = [each for each in actions if each in kept or each is chooser]
        checkpoint.replayable = True
        for each in kept:
            each.predates_write = each is not chooser

    def _note_login(self, action: ReplayableAction, arrival: Arrival) -> None:
        actions = (*(each for each in self.checkpoint.actions if not each.predates_write), action)
        typed = [each for each in actions if each.traits.fills]
        is_code = self.typed_login_code
        self._is_after_password = arrival.signed_in and not is_code
        if lexicon.says(action.element.name, "sign_out"):
            self.login = None
        elif arrival.signed_in and is_code and self.login:
            self.login = replace(self.login, code_actions=actions)
        elif arrival.signed_in and (not self.login or len(typed) > 1):
            start, lead_in = self._lead_in or (self.checkpoint.url, ())
            self.login = Login(start, self.checkpoint.url, (*lead_in, *actions))
        if arrival.wrote or arrival.doc != self.checkpoint.doc:
            is_first_half = _submits_user_name(typed, action) and not (arrival.signed_in or self.login)
            self._lead_in = (self.checkpoint.url, actions) if is_first_half else None


def _submits_user_name(typed: list[ReplayableAction], action: ReplayableAction) -> bool:
    """Some sites ask for the name on one page and for the password on the next."""
    names_user = len(typed) == 1 and lexicon.says(f"{typed[0].element.name} {typed[0].element.key}", "user")
    return names_user and lexicon.says(action.element.name, "forward", "sign_in")


def _is_same_field(one: Element, other: Element) -> bool:
    in_same_group = one.role == "radio" and bool(one.key) and one.key == other.key
    return (one.frame, one.ref) == (other.frame, other.ref) or in_same_group


def _was_meant_to_change(
    earlier: ReplayableAction, action: ReplayableAction, view: View, name: str, *, is_local: bool
) -> bool:
    traits, is_toggle = action.traits, earlier.element.is_toggle
    if traits.triggers:
        used_up = any((earlier.step.value or "") in line for line in view.added) or lexicon.says(name, "consumes")
        return bool(view.held.get(earlier.key)) or used_up or traits.presses_key or is_toggle
    # A script was written against the form's own rules, such as a country that clears the postcode.
    by_rule = bool(action.step.call) and is_local and (traits.selects or traits.toggles)
    # A box that clears another one has taken back a choice that the task made.
    are_ticks = all(each.step.verb == "check" and each.element.role == "checkbox" for each in (earlier, action))
    return by_rule or (traits.toggles and is_toggle and not are_ticks)
