from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstuck.agent.locate.relocate import is_same, pick_remembered, relocate
from unstuck.core.element import Element
from unstuck.core.language.vetoes import veto


def button(name, **more):
    return Element(**{"tag": "button", "role": "button", "name": name, **more})


def link(name, href, **more):
    return Element(tag="a", role="link", name=name, href=href, effect=f"go {href}", **more)


def field(name, **more):
    return Element(**{"tag": "input", "role": "textbox", "name": name, **more})


def by_words(name, *candidates, page_words=""):
    return relocate(Element(name=name), candidates, remembered=False, page_words=page_words)


def by_memory(wanted, *candidates):
    return relocate(wanted, candidates, remembered=True)


def test_a_synonym_is_found():
    assert by_words("Log in", button("Sign up"), button("Sign in")).element.name == "Sign in"


def test_an_alias_counts():
    assert by_words("Zip", field("", aliases=("Postcode",)), field("Town")).element.aliases == ("Postcode",)


def test_the_three_reasons_for_none():
    nothing, vetoed = by_words("Save", button("Weather")), by_words("Follow", button("Unfollow"))
    tied = by_words("Export", button("Export users"), button("Export orders"))
    assert [(r.element, r.vetoed, r.tied) for r in (nothing, vetoed, tied)] == [
        (None, False, False),
        (None, True, False),
        (None, False, True),
    ]
    assert "opposite" in vetoed.reason
    assert "Export users" in tied.reason


def test_links_to_one_address_are_one():
    assert by_words("Basket", link("Cart", "/cart"), link("Shopping cart", "/cart")).element


def test_a_modal_comes_first_and_the_site_menu_last():
    assert by_words("Next", button("Continue"), button("Proceed", in_modal=True)).element.in_modal
    assert not by_words("Find", button("Search", in_nav=True), button("Search")).element.in_nav


@pytest.mark.parametrize(
    ("selector", "candidate", "found"),
    [
        ("#txtEmail", field("E-mail address"), True),
        ("#settings-link", link("Preferences", "/prefs"), True),
        ("#next-btn", button("Continue"), True),
        ("#next-btn", button("Continue", submits="post /order"), False),
        ("#delete-btn", button("Delete"), False),
        ("#save", button("Save"), False),
        ("#btn-81f3", button("Open"), False),
    ],
)
def test_the_words_of_a_dead_selector_never_commit(selector, candidate, found):
    assert bool(relocate(Element(id=selector), [candidate], remembered=False).element) == found


def test_id_classes_and_position_do_not_outvote_words():
    old = button("Archive", id="main", classes=("big",), xpath="/div/button", box=(5, 5, 80, 20))
    moved = link("Archive", "#", box=(900, 700, 40, 20), in_nav=True)
    assert by_memory(old, replace(old, name="Purge"), moved).element is moved
    assert by_memory(old, replace(old, name="Frobnicate")).element is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (field("Company", key="org"), field("Who do you work for?", key="org")),
        (link("Money", "/finance"), link("Markets", "/finance/")),
        (button("Launch", testid="go"), button("Lift off", testid="go")),
        (button("", id="gear"), button("", id="gear", classes=("new",))),
        (button("Inbox (3)"), button("Inbox (8)")),
        (button("Save"), button("Save changes")),
    ],
)
def test_what_survives_a_rewording(old, new):
    assert by_memory(old, button("Other"), field("Other"), new).element is new
    assert is_same(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (button("Save draft", id="b"), button("Send to all", id="b")),
        (button("Edit", record="ORD-1"), button("Edit", record="ORD-2")),
        (field("Minimum", key="n"), field("Maximum", key="n")),
        (field("Street", section="Billing"), field("Street", section="Shipping")),
        (field("Street", key="home_street"), field("Colour", key="colour")),
        (field("Street", key="billing_street"), field("Street", key="shipping_street")),
        (link("Tea", "#"), link("Coffee", "#")),
        (Element(role="radio", name="Tea", key="drink"), Element(role="radio", name="Coffee", key="drink")),
        (button("", id="tool"), button("Delete", id="tool")),
        (button("Tea", testid="item"), button("Purge", testid="item")),
    ],
)
def test_drift(old, new):
    assert not is_same(old, new)
    assert by_memory(old, new).element is None


def test_the_same_label_in_another_section_is_not_a_substitute():
    old = button("Restart", section="Web server")
    assert by_memory(old, button("Restart", section="Database")).vetoed


def test_layout_does_not_decide_between_equal_labels():
    old = button("Apply", classes=("a",), xpath="/div[1]/button", box=(0, 0, 9, 9))
    assert by_memory(old, old, button("Apply", xpath="/main/p/button", box=(900, 900, 9, 9))).tied


def test_a_vague_link_needs_its_address():
    assert by_memory(link("Learn more", "/phones"), link("Learn more", "/loans")).element is None


@pytest.mark.parametrize("attribute", ["record", "section", "href", "key", "testid", "submits", "id"])
def test_memory_picks_by_meaning(attribute):
    ours, other = button("Apply", **{attribute: "alpha"}), button("Apply", **{attribute: "beta"})
    assert pick_remembered(ours, [other, ours]) is ours
    assert pick_remembered(ours, [other, button("Apply", **{attribute: "gamma"})]) is None


def test_memory_never_picks_by_position_or_against_itself():
    first, second = (button("Apply", id=f"b{n}", xpath=f"/b[{n}]", box=(n, 0, 1, 1)) for n in (1, 2))
    assert pick_remembered(first, [first, second]) is None
    old = button("Apply", key="a", testid="t")
    assert pick_remembered(old, [button("Apply", key="a"), button("Apply", testid="t")]) is None


@pytest.mark.parametrize("remembered", [False, True])
def test_the_substitute_is_found_among_many_rows(remembered):
    rows = [link(f"Customer {n} of {remembered}", f"/c/{n}", record=f"Row {n}", id=f"r{n}") for n in range(500)]
    wanted = link("Add customer", "/new")
    found = relocate(wanted, [*rows, link("New customer", "/new")], remembered=remembered)
    assert found.element.name == "New customer"


NAMES = ["", "Save", "Save changes", "Update", "Save draft", "Delete", "Remove", "Delete all", "Next", "Continue", "×"]
elements = st.builds(
    Element,
    tag=st.sampled_from(["a", "button"]),
    role=st.sampled_from(["button", "link", "textbox"]),
    name=st.sampled_from(NAMES),
    id=st.sampled_from(["", "main", "b1"]),
    key=st.sampled_from(["", "k"]),
    href=st.sampled_from(["", "#", "/a/1", "/a/2"]),
    effect=st.sampled_from(["", "e"]),
    record=st.sampled_from(["", "", "ORD-1", "ORD-10"]),
    section=st.sampled_from(["", "", "Billing", "Shipping"]),
    in_modal=st.booleans(),
    in_nav=st.booleans(),
)
pages = st.lists(elements, max_size=8).map(lambda page: [replace(each, ref=n) for n, each in enumerate(page)])
seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(elements, pages, st.booleans())
def test_a_vetoed_candidate_is_never_chosen(wanted, page, remembered):
    for chosen in (relocate(wanted, page, remembered=remembered).element, pick_remembered(wanted, page)):
        assert chosen is None or veto(wanted, chosen) is None


@seeded
@given(elements, pages, st.booleans(), st.data())
def test_the_order_of_candidates_does_not_matter(wanted, page, remembered, data):
    shuffled = data.draw(st.permutations(page))
    assert relocate(wanted, page, remembered=remembered) == relocate(wanted, shuffled, remembered=remembered)
    assert pick_remembered(wanted, page) == pick_remembered(wanted, shuffled)


@seeded
@given(elements)
def test_an_unchanged_element_has_not_drifted(element):
    assert is_same(element, element)


@seeded
@given(st.text(), st.text(), st.booleans())
def test_any_text_is_handled(wanted, seen, remembered):
    found = relocate(button(wanted, record=seen), [button(seen, record=seen), field(wanted)], remembered=remembered)
    assert 0 <= found.score <= 1
    assert found.reason


def test_a_test_id_that_unlike_controls_share_proves_nothing():
    old = button("Tea", testid="choice")
    assert by_memory(old, button("Coffee", testid="choice"), link("Milk", "/m", testid="choice")).element is None
