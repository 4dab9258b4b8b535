"""A write that the page has put off is sent before the page is left, within the policy's limit."""

from contextlib import closing

import pytest

from fixtures.fake_page import Control, Page
from tests.unit.agent.fake_run import after, play, post, show, together
from unstuck.recovery.storage.store import Store


def outbox(seconds):
    send = Control("Send", together(show("Sent. Undo", "plain"), after(seconds, post("/send"))))
    return {"/": Page("Mail", [send]), "/drafts": Page("Drafts")}


@pytest.mark.parametrize("then", ["", ", {goto: /drafts}"])
def test_it_is_waited_for(tmp_path, then):
    played = play(tmp_path, outbox(25), "{click: Send, expect: Sent}" + then)
    assert (played.result.status, played.written, played.result.warnings) == ("passed", ["/send"], [])


def test_a_later_step_that_fails_does_not_lose_it(tmp_path):
    played = play(tmp_path, outbox(25), "{click: Send, expect: Sent}, {fill: Subject, with: Hello}")
    assert not played.result.passed and played.written == ["/send"]


def test_a_missing_undo_does_not_wait_for_it(tmp_path):
    played = play(tmp_path, outbox(25), "{click: Send, expect: Sent}, {click: Cancel sending, timeout: 3}")
    assert not played.result.passed and played.written == []


def test_beyond_the_limit_there_is_a_warning(tmp_path):
    played = play(tmp_path, outbox(60), "{click: Send, expect: Sent}")
    assert played.written == [] and "put_off_limit" in played.result.warnings[0]


def test_an_item_sends_it_again_when_a_crash_has_lost_it(tmp_path):
    def crash(event):
        if event["type"] == "step" and "Send" in event["action"]:
            raise MemoryError

    site = outbox(25)
    site["/"].controls.append(Control("Save", post("/save", then=show("Saved"))))
    steps = '{for_each: [a], key: "${item}", steps: [{click: Save, expect: Saved}, {click: Send, expect: Sent}]}'
    with closing(Store(":memory:")) as store:
        with pytest.raises(MemoryError):
            play(tmp_path, site, steps, store, listeners=[crash])
        played = play(tmp_path, site, steps, store)
    assert played.result.passed and played.written == ["/send"]
