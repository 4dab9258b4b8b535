"""The ledger, checked in every state that one write can reach: through crashes, lost replies, answers and resuming."""

from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field

import pytest

from unstuck.core.errors import SetupError
from unstuck.core.incident import Stop
from unstuck.core.safety import write_states
from unstuck.core.safety.ledger import Ledger
from unstuck.core.safety.write_states import WriteEvent, WriteState

PATH, STEP = "/pay", ("/pay", "click Pay", 1)


@dataclass
class Storage:
    entries: dict = field(default_factory=dict)
    is_full: bool = False

    def read(self):
        return list(self.entries.values())

    def write(self, entry):
        if self.is_full:
            raise SetupError("the disk is full", "Free some space.")
        self.entries[entry.path] = entry


class Model:
    """A site, and an engine that may try its action at any moment. Replies and people tell the truth."""

    def __init__(self):
        self.storage = Storage()
        self.ledger = Ledger(self.storage)
        # `page` is "idle", "clicked", "sending", or "sent" once no reply can come any more.
        self.page, self.landed = "idle", 0

    @property
    def key(self):
        stored = tuple(sorted((path, each.status, each.in_doubt) for path, each in self.storage.entries.items()))
        return self.page, self.landed, self.ledger.state(PATH), stored, bool(self.ledger.earlier)

    def moves(self):
        always = [self.crash_and_resume, self.give_up, self.cancel]
        if self.page == "clicked":
            return [*always, self.send, self.send_by_socket, self.miss]
        if self.page == "sending":
            return [*always, self.accept, self.lose_reply, self.lose_request, self.refuse, self.reject, self.click]
        return [*always, self.click, self.answer]

    def click(self):
        try:
            self.ledger.arm(*STEP)
        except Stop:
            return
        # The first request may still land.
        self.landed += self.page == "sending"
        self.page = "clicked"

    def send(self):
        self.ledger.send(*STEP)
        self.page = "sending"

    def send_by_socket(self):
        """The firewall does not see it, and the page reports it only afterwards."""
        self.landed += 1
        self.ledger = Ledger(self.storage)
        self.page = "sent"

    def miss(self):
        self.ledger.settle(PATH, WriteEvent.CANCEL)
        self.page = "idle"

    def cancel(self):
        """A mistaken belief that the click missed."""
        if self.page != "clicked":
            self.ledger.settle(PATH, WriteEvent.CANCEL)

    def accept(self):
        self.lose_reply()
        self.ledger.done(*STEP, arrival={"wrote": True})

    def lose_reply(self):
        self.landed += 1
        self.page = "sent"

    def lose_request(self):
        self.page = "sent"

    def refuse(self):
        self.ledger.settle(PATH, WriteEvent.REFUSE)
        self.page = "idle"

    def reject(self):
        self.ledger.settle(PATH, WriteEvent.REJECT)
        self.page = "idle"

    def give_up(self):
        if self.page != "idle":
            self.ledger.doubt(PATH, "no reply")

    def answer(self):
        if self.landed:
            self.ledger.done(*STEP, arrival={"wrote": True})
        else:
            self.ledger.settle(PATH, WriteEvent.DISPROVE)

    def crash_and_resume(self):
        self.landed += self.page == "sending"
        self.ledger, self.page = Ledger(self.storage), "idle"


def reachable():
    """Each state, with the shortest sequence of moves that leads to it."""
    seen, queue = set(), deque([(Model(), ())])
    while queue:
        model, way = queue.popleft()
        if model.key in seen:
            continue
        seen.add(model.key)
        yield model, way
        for index, move in enumerate(model.moves() if model.landed < 2 else ()):
            (after := deepcopy(model)).moves()[index]()
            queue.append((after, (*way, move.__name__)))


def test_no_sequence_of_events_writes_twice_or_forgets_a_write():
    states = list(reachable())
    assert {model.ledger.state(PATH) for model, _ in states} == set(WriteState)
    for model, way in states:
        assert model.landed <= 1, way
        after_crash = Ledger(model.storage)
        assert not model.landed or after_crash.in_doubt() or after_crash.state(PATH) is WriteState.DONE, way
        assert model.landed or after_crash.state(PATH) is not WriteState.DONE, way


@pytest.mark.parametrize("state", [WriteState.SENT, WriteState.DONE, WriteState.UNKNOWN])
def test_the_check_finds_a_table_that_allows_a_repeat(monkeypatch, state):
    monkeypatch.setitem(write_states._TRANSITIONS[WriteEvent.ARM], state, WriteState.ARMED)
    assert any(model.landed > 1 for model, _ in reachable())


def test_an_entry_that_cannot_be_stored_changes_nothing():
    ledger = Ledger(Storage(is_full=True))
    with pytest.raises(SetupError):
        ledger.arm(*STEP)
    assert ledger.state(PATH) is WriteState.IDLE


def test_a_write_after_its_step_is_in_doubt_only_if_the_run_dies_before_judging_it():
    ledger = Ledger(storage := Storage())
    ledger.done(*STEP)
    ledger.send(*STEP, values={"Amount": "40"})
    assert not ledger.in_doubt()
    assert [each.as_doubt()["values"] for each in Ledger(storage).in_doubt()] == [{"Amount": "40"}]
    (resumed := Ledger(deepcopy(storage))).settle_late()
    assert resumed.in_doubt()
    ledger.settle_late()
    assert not Ledger(storage).in_doubt()
