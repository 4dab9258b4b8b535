import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstuck.core.element import Element
from unstuck.core.language.instruction import Instruction
from unstuck.core.language.named_records import Row, another_record
from unstuck.core.language.records import RecordId, Sameness, compare_records, in_wanted_row, same_row
from unstuck.core.language.vetoes import veto

SAME, DIFFERENT, UNKNOWN = Sameness.SAME, Sameness.DIFFERENT, Sameness.UNKNOWN
quick = settings(max_examples=60)
texts = st.text(max_size=12) | st.sampled_from(["", "Order 1", "Order 2", "Order 1 Paid", "Alpha", "Alpha copy"])
record_ids = st.builds(RecordId, row=texts, heading=texts, address=texts, partial=st.booleans())
two_numbers = st.lists(st.integers(1, 99999), min_size=2, max_size=2, unique=True)


@pytest.mark.parametrize(
    ("wanted", "found", "expected"),
    [
        (RecordId(row="ORD-1 Pending"), RecordId(row="ORD-1 Shipped"), SAME),
        (RecordId(row="Ada ORD-1"), RecordId(row="ORD-1 Ada"), SAME),
        (RecordId(row="Alpha"), RecordId(row="Alpha copy"), DIFFERENT),
        (RecordId(row="Alpha", partial=True), RecordId(row="Alpha Ltd"), SAME),
        (RecordId(row="ORD-1"), RecordId(), UNKNOWN),
        (RecordId(), RecordId(row="ORD-1"), UNKNOWN),
        (RecordId(), RecordId(), SAME),
        (RecordId(heading="Claim 41"), RecordId(heading="Claim 42"), DIFFERENT),
        (RecordId(heading="Claim 41"), RecordId(heading="Review"), UNKNOWN),
        (RecordId(address="/u/0a1b2c3d4e5f"), RecordId(address="/u/ffee00112233"), DIFFERENT),
        (RecordId(row="Ada", address="/u/1"), RecordId(row="Ada", address="/u/2"), DIFFERENT),
        (RecordId(key="1041"), RecordId(row="ORD-1041 Ada"), SAME),
        (RecordId(key="104"), RecordId(row="ORD-1041 Ada"), UNKNOWN),
    ],
)
def test_examples(wanted, found, expected):
    assert compare_records(wanted, found) is expected


def test_a_changed_status_is_not_exactly_the_same():
    assert compare_records(RecordId(row="ORD-1 Pending"), RecordId(row="ORD-1 Paid"), exact=True) is UNKNOWN


@quick
@given(record_ids, st.booleans())
def test_a_record_is_the_same_as_itself(record, exact):
    assert compare_records(record, record, exact=exact) is SAME


@quick
@given(record_ids, record_ids)
def test_exact_means_equal_and_never_changes_a_difference(one, other):
    exact, loose = compare_records(one, other, exact=True), compare_records(one, other)
    assert (exact is SAME) == ((one.row, one.heading, one.address) == (other.row, other.heading, other.address))
    assert (exact is DIFFERENT) == (loose is DIFFERENT)


@quick
@given(texts.filter(bool), st.sampled_from(["row", "heading", "address"]))
def test_missing_evidence_is_unknown(text, part):
    known = RecordId(**{part: text})
    assert compare_records(known, RecordId()) is compare_records(RecordId(), known) is UNKNOWN


@quick
@given(two_numbers, st.sampled_from(["row", "heading", "address"]), texts)
def test_another_number_differs_whatever_else_matches(numbers, part, shared):
    rest = dict.fromkeys(("row", "heading", "address"), shared)
    one, other = (RecordId(**{**rest, part: f"Order {number}"}) for number in numbers)
    assert compare_records(one, other) is compare_records(other, one) is DIFFERENT


@quick
@given(two_numbers)
def test_relocation_and_instructions_agree(numbers):
    right, wrong = (
        Element(ref=ref, tag="button", role="button", name="Refund", record=f"ORD-{number}")
        for ref, number in enumerate(numbers)
    )
    rows = {each.ref: Row(each.record, each.record) for each in (right, wrong)}
    step = Instruction(f"Refund order {numbers[0]}")
    assert in_wanted_row(right, right) and not veto(right, right) and not another_record(step, right, "", rows, [])
    assert not same_row(right, wrong) and veto(right, wrong) and another_record(step, wrong, "", rows, [])
