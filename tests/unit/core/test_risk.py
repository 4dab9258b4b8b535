"""The safety gate and the vetoes read one vocabulary of risky words."""

import pytest

from unstuck.core.language import lexicon, risk
from unstuck.core.language.intent import implies
from unstuck.core.language.vetoes import commits
from unstuck.core.language.vocabulary import IRREVERSIBLE, key, listed, stems, vocabulary
from unstuck.core.safety.gate import Gate, declines


@pytest.mark.parametrize("kind", IRREVERSIBLE)
def test_the_gate_and_the_vetoes_agree_on_every_verb(kind):
    for verb in risk.verbs(kind):
        label = f"{verb} the order"
        assert lexicon.says(label, kind), verb
        assert key(stems(verb)) in listed(kind) and commits(label), verb


@pytest.mark.parametrize("kind", IRREVERSIBLE)
def test_the_synonyms_of_a_risky_verb_are_listed_too(kind):
    words = vocabulary()
    synonyms = {other for verb in listed(kind) for other in words.same.get(verb, ())}
    assert synonyms & words.actions <= listed(kind)


def test_no_kind_is_defined_twice():
    assert risk.kinds().isdisjoint(lexicon._lists())


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("Withdraw", "paying"),
        ("Refund", "paying"),
        ("Refund", "destructive"),
        ("Yes, leave", "destructive"),
        ("Close my account", "destructive"),
        ("Decline the request", "destructive"),
        ("Start free trial", "paying"),
    ],
)
def test_risky_labels(label, kind):
    assert lexicon.says(label, kind) and commits(label)
    assert not implies("Profile saved", label)


@pytest.mark.parametrize("label", ["Cancel", "Close", "Close dialog", "Abbrechen", "Reject all", "Leave the tour"])
def test_dismissing_a_dialog_is_not_destructive(label):
    assert declines(label) and not risk.is_risky(label, "destructive", "paying")


@pytest.mark.parametrize("label", ["Address book", "Annual leave", "Leave a comment", "Clear filters", "Sign in"])
def test_harmless_uses_of_risky_verbs(label):
    assert not risk.is_risky(label, *IRREVERSIBLE)


@pytest.mark.parametrize(
    ("goal", "label"),
    [("Withdrawal complete", "Withdraw"), ("Reservation confirmed", "Book"), ("Your bid was placed", "Bid")],
)
def test_a_goal_can_still_ask_for_a_risky_action(goal, label):
    assert implies(goal, label)


def test_a_url_that_withdraws_from_a_record_is_not_loaded():
    gate = Gate()
    gate.admit("https://bank.test/")
    assert gate.check_visit("https://bank.test/accounts/7/withdraw")
    assert not gate.check_visit("https://bank.test/accounts/7")
