"""What a page has always said after a write, and what is unlike it."""

import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstuck.core.safety.answers import answer_of, is_unlike, learn


def known(*lines, values=()):
    return reduce(learn, (answer_of([each], values) for each in lines), None)


@pytest.mark.parametrize(
    ("earlier", "now", "expected"),
    [
        (["Tallennettu"] * 2, "Varasto on tyhjä", True),
        (["Tallennettu"], "Varasto on tyhjä", False),
        (["Tilaus 7 on nyt matkalla", "Tilaus 81 on nyt matkalla"], "Tilaus 902 on nyt matkalla", False),
        (["Tilaus 7 on nyt matkalla", "Tilaus 81 on nyt matkalla"], "Tilaus 902 on jo peruttu", True),
        (["Ada now owns this ticket", "Bo now owns this ticket"], "Cy Young now owns this ticket", False),
        (["予約を受け付けました"] * 2, "この時間帯は満席です", True),
        # The next record of a queue is no answer.
        (["Mend the printer", "Reset the password"], "Order more toner", False),
        (["", ""], "Anything at all", False),
    ],
)
def test_an_answer_is_unlike_the_words_that_always_came(earlier, now, expected):
    assert is_unlike(known(*earlier), answer_of([now], ())) is expected


def test_the_tasks_own_values_may_change():
    usual = known(*["North wing boiler room arkistoitu"] * 2, values=["North wing boiler room"])
    assert not is_unlike(usual, answer_of(["Gatehouse arkistoitu"], ["Gatehouse"]))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(max_size=60), min_size=1, max_size=4))
def test_an_answer_that_was_learned_is_never_unlike(lines):
    stored = json.loads(json.dumps(known(*lines)))
    assert not any(is_unlike(stored, answer_of([each], ())) for each in lines)
