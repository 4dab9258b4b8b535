"""The words of a page's messages."""

import pytest

from unstuck.agent.verify.messages import denies_verb_of


@pytest.mark.parametrize(
    ("label", "message", "denies"),
    [
        ("Save record", "Your changes were not saved.", True),
        ("Submit", "The claim couldn't be submitted", True),
        ("Apply", "Nothing was applied", True),
        ("Änderungen speichern", "Die Änderungen wurden nicht gespeichert.", True),
        ("Enregistrer", "La fiche n'a pas été enregistrée", True),
        ("Bewaren", "De factuur is bewaard", False),
        ("Speichern", "Noch nicht gespeichert", False),
        ("Save", "Drafts are not saved automatically", False),
        ("Save", "Do not save it twice", False),
        ("Save", "It was not mailed, but saved", False),
        ("Save", "It was not saved because the period is not open", True),
        ("Save", "Changes were not saved and will be lost", True),
        ("Add address", "You have not added a phone number yet", False),
        ("Post", "Payments not yet posted: 2", False),
        ("Publish", "It has not been published yet", False),
        ("Save", "The mail was not delivered", False),
        ("", "It was not saved", False),
    ],
)
def test_a_notice_denies_only_the_buttons_own_verb(label, message, denies):
    assert denies_verb_of(message, label) == denies
