import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstuck.core.language.synonyms import ALIKE, likeness, scent
from unstuck.core.language.words import normal, tokens


def pairs(table):
    return [tuple(pair.strip().split(" / ")) for pair in table.replace("\n", ";").split(";") if pair.strip()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  First\u00a0 NAME: * ", "first name"),
        ("Don’t save…", "don't save"),
        ("Save as...", "save as"),
        ("🗑️ Delete", "delete"),
        ("\ue872 Delete", "delete"),
        ("Next →", "next"),
        ("« Back", "back"),
        ("Next >", "next"),
        ("+ Add", "add"),
        ("Ｓａｖｅ", "save"),
        ("×", "×"),
        ("→", "→"),
        ("*", "*"),
        ("C++", "c++"),
        ("+1", "+1"),
        ("< 5", "< 5"),
        ("", ""),
    ],
)
def test_normal(text, expected):
    assert normal(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("E-mail address", ("email", "address")),
        ("Prénom", ("prenom",)),
        ("ORD-10", ("ord", "10")),
        ("Pay £1,200.50", ("pay", "1,200.50")),
        ("Don’t", ("dont",)),
        ("保存", ("保存",)),
        ("×", ()),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected


ALIKE_PAIRS = """
Email / E-mail address; Next / Continue; Log in / Sign in; Login / Sign In; Save / Save changes; Save / Update
Add customer / New customer; Add customer / Create a new customer; Add to cart / Add to basket; Surname / Last name
Last name / Family name; Zip / Postcode; ZIP code / Postal code; Go / Run; Go / Apply; Qty / Quantity
Invoice / Invoices; Colour / Color; Organisation / Organization; Favourites / Favorites; Email / Your email
Pay / Pay now; Inbox / Inbox (3); Inbox (3) / Inbox (12); Cart 2 / Basket 5; Username / Username or email
Search / Search products; Yes / Yes, I'm sure; Change password / Update password; Export invoices / Download invoices
Billing address / Billing street address; Shipping address / Delivery address; Phone / Telephone number (optional)
Next / Weiter; Password / Mot de passe; Save / Enregistrer; Search / Buscar; Delete / Verwijderen; Quantity / Quantità
Place order / Place your order; Confirm password / Repeat password; Min price / Minimum price; Name / Full name
Terms & Conditions / Terms of Service; Date of birth / Birth date (DD/MM/YYYY); Email / Enter your email address
Checkout / Proceed to checkout; Close / ×; Sign up / Create an account; Project / Project name; Orders / My orders
Send / Send message; Submit / Send; Next / Continue to payment; Search products / Search; Company / Organisation name
Create customer / Add client; Edit profile / Update profile; Download report / Export report; Remove / Delete
Add to cart / Add to your bag; Upload / Upload file; Apply coupon / Redeem voucher; Full name / Your name
Next / Next step; Orders / All orders; Download CSV / Export as CSV; Export CSV / Export to CSV
Save / Save and continue
I agree to the terms / I accept the terms and conditions; Password / Choose a password
Country / Select a country
Search / Search…; Customer name / Client name; Send message / Send; Save settings / Save preferences
Save profile / Save changes; Submit request / Send request; Yes, delete / Yes, remove it
"""

UNALIKE_PAIRS = """
Pay / Country; Cart / Bags
Save / Publish; Save / Send; Save / Submit; Delete / Archive; Cancel / Delete; Save / Save draft; Pay / Continue
Save draft / Save; Run / Search; Run / Submit; Export / Import; Name / First name; Name / Username; Name / Company name
Email / Manager's email; Email / Email preferences; Continue / Continue shopping; Sign in / Sign in with Google
Sign in / Sign up; Plan A / Plan B; Order 1041 / Order 1042; Edit / Update; Orders / Cancelled orders; New / News
Export invoices / Export customers; Phone number / Card number; Address / Email address; Next / Next month
Continue / Continue as guest; Save / Save for later; Name / Number; Order number / Order details; Send / Send test
Order name / Order number; Name / Name of spouse; Save / Save as; Approve / Approve refund; Add / Add to cart
"""


@pytest.mark.parametrize(("wanted", "seen"), pairs(ALIKE_PAIRS))
def test_rewordings_are_alike(wanted, seen):
    assert likeness(wanted, seen) >= ALIKE


@pytest.mark.parametrize(("wanted", "seen"), pairs(UNALIKE_PAIRS))
def test_other_meanings_are_not(wanted, seen):
    assert likeness(wanted, seen) < ALIKE


def test_the_same_words_beat_synonyms_which_beat_additions():
    scores = [likeness("Search", seen) for seen in ("SEARCH:", "Find", "Search products", "Weather")]
    assert scores == sorted(set(scores), reverse=True)
    assert (scores[0], scores[-1]) == (1, 0)


def test_a_plain_destination_is_not_swapped_for_another():
    assert likeness("Go to page", "Go to shop") < ALIKE <= likeness("Go to checkout", "Proceed to checkout")


def test_the_page_may_supply_a_noun():
    assert likeness("Add customer", "Add") < ALIKE <= likeness("Add customer", "Add", context="Clients")


@pytest.mark.parametrize(
    ("wanted", "seen"),
    pairs("Change password / Security; Change password / Account; Invoices / Billing; Export / Data; Export / Tools"),
)
def test_a_related_topic_outranks_a_generic_menu_which_outranks_the_rest(wanted, seen):
    assert scent(wanted, seen) > scent(wanted, "More") > scent(wanted, "Careers") == 0


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_any_text_gives_scores_in_range(one, other):
    assert 0 <= likeness(one, other) <= 1
    assert 0 <= scent(one, other) <= 1
    assert likeness(one, one) == (1 if normal(one) else 0)
