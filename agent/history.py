"""How the run got to where it is: the last address that is safe to load, and what was done there since."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from unstuck.agent.goal import TRIGGERS, TYPING
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.ports import Fact
from unstuck.core.task import Step
from unstuck.core.values import same_value

SIGNED_IN = Fact("signed_in")
_MOST_MOVES = 300
_numbers = itertools.count(1)


@dataclass(slots=True, eq=False)
class ReplayableAction:
    """A step that wrote nothing, and so may be made again."""

    step: Step
    key: str
    element: Element
    # The document in which it was last made.
    doc: str
    memory_key: str = ""
    row: dict[str, str] = field(default_factory=dict)
    # For a field, the value to hold until it is submitted.
    reading: str | None = None
    # It came before a write, so the page may rightly have forgotten it.
    soft: bool = False
    stored: bool = False
    digest_before: str = ""
    # For a click that changed the page's headings, as choosing a record does: what they became.
    subject: str = ""
    number: int = field(default_factory=lambda: next(_numbers))

    @property
    def fact(self) -> Fact:
        return Fact(
            "holds" if self.step.verb in TYPING else "done", f"{self.step.target or self.step.value} #{self.number}"
        )

    def accepts(self, reading: str) -> bool:
        return reading == self.reading or (self.step.verb == "fill" and same_value(self.step.value or "", reading))


@dataclass(slots=True, eq=False)
class Checkpoint:
    url: str = ""
    doc: str = ""
    heading: str = ""
    # The page was the reply to a POST, so loading its address may show something else.
    posted: bool = False
    # For such a page, the address of the form and the move that submitted it.
    source: tuple[str, ReplayableAction] | None = None
    lost: bool = False
    # False when its moves no longer tell the whole story.
    replayable: bool = True
    actions: list[ReplayableAction] = field(default_factory=list)
    # The read-only step that left it.
    exit: ReplayableAction | None = None
    number: int = field(default_factory=lambda: next(_numbers))

    @property
    def fact(self) -> Fact:
        return Fact("at", f"{urlsplit(self.url).path} #{self.number}")


@dataclass(frozen=True, slots=True)
class Login:
    # Where the steps start, and where the password is asked for.
    start: str
    url: str
    actions: tuple[ReplayableAction, ...]


@dataclass(frozen=True, slots=True)
class Arrival:
    """Where an action left the run. It is kept in the ledger, so that a resumed run can retrace its way."""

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
        self._lead_in: tuple[str, tuple[ReplayableAction, ...]] | None = None

    @property
    def held(self) -> list[ReplayableAction]:
        return [move for move in self.checkpoint.actions if move.reading is not None]

    @property
    def unsubmitted(self) -> list[ReplayableAction]:
        return [move for move in self.held if not move.soft]

    @property
    def unsubmitted_in_modal(self) -> bool:
        return any(move.element.in_modal for move in self.unsubmitted)

    @property
    def typed_password(self) -> bool:
        return any(move.element.type == "password" for move in self.unsubmitted)

    def before(self, move: ReplayableAction | None) -> list[ReplayableAction]:
        moves = self.checkpoint.actions
        return moves[: moves.index(move)] if move in moves else list(moves)

    def follow(self, arrival: Arrival) -> None:
        """The run is in another document now, or back in a tab that it had left."""
        self._other_tabs = {**dict(list(self._other_tabs.items())[-3:]), self.checkpoint.doc: self.checkpoint}
        self.previous = self.checkpoint
        if arrival.doc and (resumed := self._other_tabs.pop(arrival.doc, None)):
            self.checkpoint, self.previous = resumed, None
        else:
            self.checkpoint = Checkpoint(arrival.url, arrival.doc, arrival.heading, arrival.posted, lost=arrival.lost)

    def step_back(self) -> bool:
        """Makes the page before this one the place to be, with the step that left it still to do."""
        earlier = self.previous
        if (
            not (earlier and earlier.url and earlier.exit and earlier.replayable and not earlier.posted)
            or self.checkpoint.actions
        ):
            return False
        earlier.actions.append(earlier.exit)
        self.checkpoint, self.previous, earlier.exit = earlier, None, None
        return True

    def record(self, move: ReplayableAction, arrival: Arrival) -> None:
        checkpoint, verb = self.checkpoint, move.step.verb
        if move in checkpoint.actions and arrival.doc != checkpoint.doc:
            checkpoint.actions.remove(move)
        if verb in TRIGGERS:
            self._note_login(move, arrival)
        if arrival.doc != checkpoint.doc:
            checkpoint.exit = None if arrival.wrote else move
            self.follow(arrival)
            if arrival.posted:
                self.checkpoint.source = (
                    (checkpoint.source[0] if checkpoint.posted and checkpoint.source else checkpoint.url),
                    move,
                )
        elif arrival.wrote:
            self._after_write(move, arrival)
        elif move not in checkpoint.actions and (verb in TYPING | TRIGGERS - {"download"} or verb == "hover"):
            self._append(move)

    def release(self, view: View, step: Step, name: str, *, is_local: bool) -> None:
        """Lets go of values that the step itself was meant to change. A local step made no request."""
        for move in self.held:
            reading = view.held.get(move.key)
            if reading is not None and move.accepts(reading):
                continue
            used_up = any((move.step.value or "") in line for line in view.added) or lexicon.says(name, "consumes")
            by_trigger = step.verb in TRIGGERS and (
                reading or used_up or step.verb == "press" or move.element.is_toggle
            )
            by_toggle = step.verb in ("check", "uncheck") and move.element.is_toggle
            # A script was written against the form's own rules, such as a country that clears the postcode.
            by_rule = step.call and is_local and step.verb in ("select", "check", "uncheck")
            if move.soft:
                self.checkpoint.actions.remove(move)
            elif reading is None or by_trigger or by_toggle or by_rule:
                move.reading = None

    def lost(self, view: View, replaying: ReplayableAction | None) -> list[ReplayableAction]:
        """What the page no longer has of the moves that the next action rests on."""
        lost = []
        for move in self.before(replaying):
            reading = view.held.get(move.key)
            changed = move.reading is not None and reading is not None and not move.accepts(reading)
            if changed and move.soft:
                self.checkpoint.actions.remove(move)
            elif changed or (move.doc != view.doc and not move.soft):
                lost.append(move)
        return lost

    def _append(self, move: ReplayableAction) -> None:
        moves = self.checkpoint.actions
        for earlier in self.held if move.step.verb in TYPING else ():
            ours, theirs = move.element, earlier.element
            same = (ours.frame, ours.ref) == (theirs.frame, theirs.ref) or (
                ours.role == "radio" and ours.key and ours.key == theirs.key
            )
            if same and "\n" in (move.reading or "") and move.step.verb == "select":
                earlier.reading = None
            elif same or (earlier.soft and earlier.step.target == move.step.target):
                moves.remove(earlier)
        moves.append(move)
        if len(moves) > _MOST_MOVES:
            moves.remove(next((each for each in moves if each.reading is None), moves[0]))
            self.checkpoint.replayable = False

    def _after_write(self, move: ReplayableAction, arrival: Arrival) -> None:
        checkpoint = self.checkpoint
        if move.step.verb not in TRIGGERS:
            return
        self.previous = None
        if arrival.url != checkpoint.url:
            self.checkpoint = Checkpoint(arrival.url, arrival.doc, arrival.heading)
            return
        # The click that chose the record on show is still needed to get back to it.
        chooser = next(
            (each for each in reversed(checkpoint.actions) if each.subject and each.subject == arrival.subject), None
        )
        kept = [each for each in checkpoint.actions if each.reading is not None or each.element.expanded is not None][
            -50:
        ]
        checkpoint.actions = [each for each in checkpoint.actions if each in kept or each is chooser]
        checkpoint.replayable = True
        for each in kept:
            each.soft = each is not chooser

    def _note_login(self, move: ReplayableAction, arrival: Arrival) -> None:
        moves = (*(each for each in self.checkpoint.actions if not each.soft), move)
        if lexicon.says(move.element.name, "sign_out"):
            self.login = None
        elif arrival.signed_in and (not self.login or sum(each.step.verb == "fill" for each in moves) > 1):
            start, lead_in = self._lead_in or (self.checkpoint.url, ())
            self.login = Login(start, self.checkpoint.url, (*lead_in, *moves))
        # Some sites ask for the name on one page and for the password on the next.
        typed = [each for each in moves if each.step.verb == "fill"]
        names_user = len(typed) == 1 and lexicon.says(f"{typed[0].element.name} {typed[0].element.key}", "user")
        names_user = names_user and lexicon.says(move.element.name, "forward", "sign_in") and not arrival.signed_in
        if arrival.wrote or arrival.doc != self.checkpoint.doc:
            self._lead_in = (self.checkpoint.url, moves) if names_user and not self.login else None
