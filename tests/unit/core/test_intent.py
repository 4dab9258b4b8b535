import pytest

from unstuck.core.language.intent import actions_among, implies

IMPLIED = """
Payment received|Pay now
Payment successful|Pay $40
Invoice 12 was paid|Pay invoice
Thank you for your payment|Pay
Thank you for your order|Place order
Order confirmed|Place your order
Thank you for your order|Submit order
Payment received|Make payment
Thanks for your donation|Make donation
Booking confirmed|Confirm and pay
Purchase complete|Complete purchase
Thanks for your donation|Donate
Transfer complete|Transfer
Your plan was upgraded|Upgrade now
Subscription renewed|Renew
Your trial has started|Start free trial
was deleted|Delete
Deleted|Delete account
Invoice was deleted|Yes, delete it
Account deleted|Confirm account deletion
All drafts deleted|Delete all
Member removed|Remove member
Refund issued|Refund
Order cancelled|Cancel order
Your account is closed|Close account
You are signed out|Sign out
You are subscribed|Subscribe
Eintrag gelöscht|Löschen
Profile saved|Save all
"""
NOT_IMPLIED = """
Payment method saved|Pay now
Payment details updated|Pay
Payroll submitted|Pay
No payment needed|Pay
Payment cancelled|Pay now
Saved. Pay later|Pay now
Order cancelled|Place order
Order history|Place order
Address saved|Submit order
Thanks for your donation|Place order
Address confirmed|Confirm and pay
Profile complete|Complete purchase
Purchase order saved|Purchase
Transfer limits updated|Transfer
Refund policy saved|Refund
Archive settings saved|Archive
Subscriber added|Subscribe
Invoice was deleted|Delete account
Order was deleted|Delete all orders
Nothing was deleted|Delete
It wasn't deleted|Delete
Account updated|Confirm account deletion
Draft saved|Save and delete original
You are signed in|Sign out
"""


@pytest.mark.parametrize("pair", IMPLIED.strip().splitlines())
def test_a_goal_implies_the_action_that_it_describes(pair):
    goal, label = pair.split("|")
    assert implies(f'the text "{goal}"', label)


@pytest.mark.parametrize("pair", NOT_IMPLIED.strip().splitlines())
def test_a_shared_word_does_not_permit_paying_or_deleting(pair):
    goal, label = pair.split("|")
    assert not implies(f'the text "{goal}"', label)


def test_only_an_amount_or_reason_field_implies_an_action():
    labels = ["Refund amount", "Payment method", "Amount to pay", "Reason for deletion", "Transfer limit"]
    assert actions_among(labels) == ["refund", "pay", "deletion"]
