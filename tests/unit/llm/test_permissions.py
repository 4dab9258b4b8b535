import pytest

from unstuck.core.element import Element
from unstuck.core.language.named_records import Row
from unstuck.core.safety.gate import Gate
from unstuck.llm.permissions import Permissions

ROWS = {
    "Order 12": "Order 12 Alice Smith 40 open",
    "Order 13": "Order 13 Alice Jones 12.50 open",
    "Order 40": "Order 40 Bob Li 3 open",
}


def button(name, **more):
    return Element(role="button", name=name, **more)


def may_write(words, element, heading="", records=None, expected="Done"):
    permissions = Permissions(Gate(), words, expected)
    return permissions.may_write(element) and not permissions.check_click(element, heading, records or {})


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        ("Refund order 12", ["Order 12"]),
        ("Refund 13", ["Order 13"]),
        ("Refund 40 on order 12", ["Order 12"]),
        ("Refund the order of Alice Smith", ["Order 12"]),
        ("Give a refund to Alice Jones", ["Order 13"]),
        ("Refund Bob's order", ["Order 40"]),
        ("Refund both order 12 and order 13", ["Order 12", "Order 13"]),
        ("Refund every order except order 12", ["Order 13", "Order 40"]),
        ("Refund all orders but order 12", ["Order 13", "Order 40"]),
        ("Refund the orders other than order 12", ["Order 13", "Order 40"]),
        ("Refund order 13, not order 12", ["Order 13"]),
        ("Refund every order except 12, 13 and 99", ["Order 40"]),
        ("Refund every order except those of Alice", ["Order 40"]),
        ("Refund the whole order 12 of Alice", ["Order 12"]),
        ("In the Orders page refund order 12", ["Order 12"]),
        ("Click Refund order 12", ["Order 12"]),
        ("Refund the oldest open order", list(ROWS)),
        ("Click the Refund button in the last row", list(ROWS)),
        ("Refund order 1041", []),
        ("Refund the order of Carol King", []),
        ("Give a refund to Alice King", []),
        ("Refund order 13 of Alice Smith", []),
    ],
)
def test_only_the_named_row_may_be_written(words, allowed):
    rows = {ref: Row(*each) for ref, each in enumerate(ROWS.items())}
    refunds = [button("Refund", ref=ref, record=row.key) for ref, row in rows.items()]
    assert [each.record for each in refunds if may_write(words, each, "Orders", rows)] == allowed


@pytest.mark.parametrize(
    ("words", "heading", "allowed"),
    [
        ("Refund order 1041", "ORD-1041", True),
        ("Refund order 1041", "Step 2 of 3", True),
        ("Refund order 1041", "ORD-1042", False),
        ("Refund order 12", "Order 13", False),
        ("Refund ORD-7", "Shop | ORD-17", False),
        ("Refund the order of Alice", "Order of Alice Smith", True),
        ("Refund the order of Alice", "Order of Bob Jones", False),
    ],
)
def test_only_the_named_records_page_may_be_written(words, heading, allowed):
    assert may_write(words, button("Refund"), heading) == allowed


@pytest.mark.parametrize(
    ("words", "label", "allowed"),
    [
        ("Find order 12, then refund it", "Refund", True),
        ("Issue a refund", "Refund", True),
        ("Make a payment", "Pay now", True),
        ("Mark the parcel as shipped", "Ship", True),
        ('Click on the "Gold plan" button', "Gold plan", True),
        ("Save the claim, but do not submit it", "Save", True),
        ("Permanently delete the draft", "Delete", True),
        ("Add the blue mug to the cart", "Add to cart", True),
        ("Open a new ticket", "Open ticket", True),
        ("Click Cancel subscription", "Cancel subscription", True),
        ("Add the blue mug to the wish list", "Add to cart", False),
        ("Click the refund policy link", "Refund", False),
        ("Add a note that we decline to refund", "Refund", False),
        ("Open the refund policy", "Refund", False),
        ("Add a note about the refund", "Refund", False),
        ("Review the chargeback", "Chargeback", False),
        ("Review the claim, but do not submit it", "Submit", False),
        ("Close the form without saving", "Save", False),
        ("Export the transactions", "Transfer", False),
        ("Check the basket", "Checkout", False),
    ],
)
def test_only_the_steps_own_verb_gives_a_right_to_write(words, label, allowed):
    assert may_write(words, button(label)) == allowed


@pytest.mark.parametrize(
    ("words", "expected", "allowed"),
    [
        ("Open the payment history", "Payment received", False),
        ("Switch to the history", "Payment history", False),
        ("Deal with the bill", "Payment received", True),
    ],
)
def test_an_expectation_gives_a_right_only_where_it_names_an_action(words, expected, allowed):
    assert may_write(words, button("Pay now"), expected=expected) == allowed


@pytest.mark.parametrize(
    ("words", "first", "second", "heading", "allowed"),
    [
        ("Send the note", "Send", "Submit", "Note", False),
        ("Pay the bill", "Pay", "Make payment", "Note", False),
        ("Send the note", "Send", "Submit", "Review", True),
        ("Send the note", "Send", "Confirm", "Note", True),
        ("Save the claim and submit it", "Save", "Submit", "Note", True),
    ],
)
def test_two_buttons_for_one_action_are_not_both_pressed(words, first, second, heading, allowed):
    permissions = Permissions(Gate(), words, "")
    assert not permissions.check_click(button(first), "Note", {})
    permissions.note_write(button(first))
    assert (not permissions.check_click(button(second), heading, {})) == allowed


def test_an_action_is_done_once_by_whatever_control():
    field, status = Element(role="textbox", name="Message"), Element(role="combobox", tag="select", name="Status")
    paying, sending = Permissions(Gate(), "Pay the bill", ""), Permissions(Gate(), "Send hello", "")
    assert not paying.check_click(button("Pay now"), "", {}) and not sending.check_enter(field, "", {})
    paying.note_write(button("Pay"))
    sending.note_write(field, by_enter=True)
    assert paying.check_click(button("Pay now"), "", {}) and paying.check_enter(field, "", {})
    assert sending.check_enter(field, "", {}) and sending.check_click(button("Send"), "", {})
    closing = Permissions(Gate(), "Set the status to Closed", "")
    assert closing.check_value(status, "Spam", {}) and not closing.check_value(status, "Closed", {})
    closing.note_write(status)
    assert closing.check_value(status, "Closed", {})


@pytest.mark.parametrize(("value", "allowed"), [("1,040.50", True), ("1040.5", True), ("1", False), ("1,040", False)])
def test_a_part_of_an_amount_is_not_a_given_value(value, allowed):
    objection = Permissions(Gate(), "Refund 1,040.50", "").check_value(
        Element(role="textbox", name="Amount"), value, {}
    )
    assert (not objection) == allowed
