import pytest

from unstuck.core.element import Element
from unstuck.core.language.vetoes import adds_meaning, veto


def pairs(table):
    return [tuple(pair.strip().split(" / ")) for pair in table.replace("\n", ";").split(";") if pair.strip()]


def button(name, **more):
    return Element(**{"tag": "button", "role": "button", "name": name, **more})


def field(name, **more):
    return Element(**{"tag": "input", "role": "textbox", "name": name, **more})


VETOED_BUTTONS = {
    "opposite": """
        Follow / Unfollow; Activate / Deactivate; Connect / Disconnect; Enable / Turn off; Log in / Log out
        Save / Don't save; Next / Previous; Approve / Reject; Mark as read / Mark as unread
        Sort ascending / Sort descending
        Zoom in / Zoom out; Convert USD to EUR / Convert EUR to USD; Sign in / Sign up; Add to cart / Remove from cart
        Deploy to staging / Deploy to production; Anmelden / Abmelden; Unlock / Lock; Yes / No
    """,
    "number": """
        Order 1041 / Order 1042; Page 2 / Page 20; Pay £9 / Pay £90; Pay £9 / Pay $9; Report (2023) / Report (2024)
        Delete / Delete 12 items; Continue / Continue for £9; Version 1.1 / Version 1.10; Q1 report / Q2 report
    """,
    "wider": """
        Delete / Delete all; Reply / Reply all; Delete / Delete account; Save / Save and send
        Delete / Delete permanently
        Continue / Upgrade and continue; Accept / Accept all; Select / Select all; Cancel / Cancel subscription
        Delete file / Delete files; Continue / Continue and pay; Löschen / Alle löschen; Send / Send to everyone
        Pay / Pay and subscribe; Remove / Remove user; Continue / Accept and continue; Save / Save and add another
        Save / Save and email customer; Save / Save & text client; Save order / Save order, then fax; Save / Post + save
        Close / Close account; Close / Close ticket; Confirm / Confirm deletion; Continue / Continue with purchase
    """,
    "action": """
        Archive / Purge; Save / Publish; Delete / Archive; Continue / Pay; Save / Save draft; Save draft / Save
        Delete all / Delete; Save and send / Save; Pay / Pay later; Sign in / Sign in with Google; Preview / Send
    """,
    "object": "Export invoices / Export customers; Plan A / Plan B; Edit Ada / Edit Bob; Download PDF / Download CSV",
}


@pytest.mark.parametrize(
    ("kind", "wanted", "seen"), [(kind, *pair) for kind, table in VETOED_BUTTONS.items() for pair in pairs(table)]
)
def test_vetoed_buttons_whatever_id_they_kept(kind, wanted, seen):
    reason = veto(button(wanted, id="main"), button(seen, id="main"))
    assert reason
    assert kind in reason or kind in ("wider", "action")


@pytest.mark.parametrize(
    ("wanted", "seen"),
    pairs("""
        Min price / Max price; From / To; First name / Last name; Billing address / Shipping address
        New password / Current password; Password / Confirm password; New password / Confirm new password
        Start date / End date; Address line 1 / Address line 2; Guest (1) / Guest (2); Email / Confirm email
        Home phone / Work phone; Check-in / Check-out; Price (EUR) / Price (USD)
    """),
)
def test_vetoed_fields(wanted, seen):
    assert veto(field(wanted), field(seen))


@pytest.mark.parametrize(
    ("wanted", "seen"),
    pairs("""
        Next / Continue; Inbox (3) / Inbox (4); Save / Save changes; Pay / Pay £25.00; Delete / Remove; View / View all
        Search / Search products; Add customer / New client; Log in / Sign in; Yes / Yes, I'm sure; Go / Run
        Order no. / Order number; Alerts (9) / Alerts (99+); Save / Save and continue; Close / Close dialog
    """),
)
def test_rewordings_pass(wanted, seen):
    assert veto(button(wanted), button(seen)) is None


@pytest.mark.parametrize(
    ("wanted", "seen", "allowed"),
    [
        ("button", "link", True),
        ("tab", "pixels", True),
        ("", "textbox", True),
        ("textbox", "searchbox", True),
        ("combobox", "radiogroup", True),
        ("checkbox", "switch", True),
        ("button", "textbox", False),
        ("button", "checkbox", False),
        ("textbox", "combobox", False),
        ("button", "text", False),
    ],
)
def test_roles(wanted, seen, allowed):
    assert (veto(Element(role=wanted, name="Plan"), Element(role=seen, name="Plan")) is None) == allowed


def test_a_password_goes_only_into_a_password_field():
    assert veto(field("Code", type="password"), field("Code", type="text"))
    assert veto(Element(name="Login"), field("Login", type="password"))
    assert veto(Element(name="Password"), field("Passphrase", type="password")) is None


@pytest.mark.parametrize(
    ("wanted", "seen", "allowed"),
    [
        ("ORD-1", "ORD-1", True),
        ("ORD-1", "ORD-1 Ada King", True),
        ("ORD-1 Pending", "ORD-1 Shipped", True),
        ("ORD-1", "ORD-10", False),
        ("ORD-1", "ORD-1-B", False),
        ("ORD-1", "", False),
        ("Alpha", "Alpha copy", False),
        ("Draft report", "Published report", False),
        ("New York", "York", False),
        ("ann@example.org", "joann@example.org", False),
        ("From 1 to 2", "From 2 to 1", False),
    ],
)
def test_records(wanted, seen, allowed):
    assert (veto(button("Edit", record=wanted), button("Edit", record=seen)) is None) == allowed


def test_an_address_with_another_id():
    assert veto(button("Edit", href="/orders/7/edit"), button("Edit", href="/orders/70/edit"))
    assert veto(button("Edit", href="/orders/7?utm_term=1"), button("Edit", href="/orders/7?utm_term=2")) is None
    assert veto(button("Edit", href="http://localhost:8001/a"), button("Edit", href="http://localhost:8002/a")) is None


def test_a_destructive_verb_may_gain_only_the_subject_of_the_page():
    assert veto(button("Delete"), button("Delete order"), page_words="Order 12") is None
    assert veto(button("Delete"), button("Delete customer"), page_words="Order 12")
    assert veto(button("Delete"), button("Delete account"), page_words="Account")
    assert veto(button("Cancel"), button("Cancel order"), page_words="Order 12")
    assert veto(button("Delete"), button("Delete orders"), page_words="Orders")


def test_visible_text_that_contradicts_the_accessible_name():
    assert veto(button("Subscribe"), button("Subscribe", aliases=("Unsubscribe",)))
    assert veto(button("Delete"), button("Delete", aliases=("Delete all",)))


@pytest.mark.parametrize(
    ("added", "is_field", "changes"),
    [
        (" (size limit 256 KB)", True, False),
        (" (again)", True, True),
        (" (you will need to enter it again later)", True, False),
        (": MM/DD/YYYY", False, False),
        (": all boats", False, True),
        (": permanently", False, True),
    ],
)
def test_words_after_a_name(added, is_field, changes):
    assert adds_meaning(added, is_field=is_field) == changes
