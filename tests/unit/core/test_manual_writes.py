from urllib.parse import urlencode

import pytest

from unstuck.core.safety.manual_writes import ManualWrite
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.permits import StepInfo

TOKEN, OTHER_TOKEN = "a" * 32, "b" * 32


def post(path="/pay", **fields):
    return Outgoing("POST", f"https://shop.test{path}", urlencode(fields).encode())


@pytest.mark.parametrize(
    ("theirs", "ours", "item", "values", "is_twin", "is_twin_after_a_crash"),
    [
        (post(sum="120.00"), post(sum="120"), "a", ["120"], True, True),
        (post("/form/71/pay", sum="5"), post("/form/92/pay", sum="120"), "a", ["120"], True, True),
        (post(sum="120", to="Ada"), post(sum="120", to="Bo"), "b", ["120", "Bo"], False, False),
        (post(sum="120", to="Bo"), post(sum="120", to="Bo"), "b", ["120", "Bo"], True, False),
        (post("/lease"), post(sum="120"), "a", ["120"], False, False),
        (post("/api", op="lease"), post("/api", op="pay", sum="120"), "a", ["120"], False, True),
        (post(note="x"), post(sum="120"), "a", ["120"], True, True),
        (post("/api", op="lease"), post("/api", op="migrate"), "a", [], False, True),
        (post(id="41", csrf=TOKEN), post(id="41", csrf=OTHER_TOKEN), "a", [], True, True),
        (post("/41/ship"), post("/42/ship"), "a", [], False, False),
    ],
)
def test_which_write_repeats_a_persons(theirs, ours, item, values, is_twin, is_twin_after_a_crash):
    write, step = (
        ManualWrite.of(StepInfo(item="a"), theirs),
        StepInfo(item=item, values={each: each for each in values}),
    )
    assert write.is_repeated_by(ours, step) == is_twin
    stored = ManualWrite.from_stored("", {"by_hand": write.stored, "item": "a"})
    assert stored.is_repeated_by(ours, step) == is_twin_after_a_crash
