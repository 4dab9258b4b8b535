"""Whether the words of a goal tell of the deed on a button: "Payment received" does of Pay, "Payment details" not."""

from __future__ import annotations

import re
from collections.abc import Iterable

from unstuck.core.language import lexicon
from unstuck.core.language.instruction import reaches_many, root
from unstuck.core.language.vocabulary import stem

_RISKS = ("destructive", "paying", "sign_out", "marketing")
_BETWEEN_CLAUSES = re.compile(r"[.,;:!?](?!\w)|[\"“”]|\band\b")
_NEGATES = re.compile(r"\b(no|not|nothing|never|without|later|(was|were|is|are|has|have|did|wo|ca)nt)\b")
_LEADS_IN = re.compile(r"^((yes|confirm|complete|place|start|begin|my|your|the|a|free) )+")
# What may follow a deed. Any other word makes it part of a thing's name, as in "refund policy".
_FOLLOWS_A_DEED = re.compile(
    r"\w+(ed|ly)|.*\d.*|is|was|are|were|ha[sd]|have|been|will|went|complete|success\w*|done|made|sent|begun|ok|now"
    r"|active|confirmation|receipt|number|reference|of|for|to|from|on|in|an?|the|this|that|it|its|you|your"
    r"|my|all|out|off"
)
_UNDOES = re.compile(r"(cancel+|delet|remov|refund|fail|declin|reject|skipp|postpon|deferr)ed")
_PURCHASES = ("order", "booking", "purchase", "reservation", "payment")
_WHOLE = re.compile(r"\b(account|workspace|organi[sz]ation)")
_DETAIL_OF_A_DEED = re.compile(r"(\w+) (?:amount|reason)|(?:amount|reason) (?:to|for|of) (\w+)")


def actions_among(labels: Iterable[str]) -> list[str]:
    """Whoever gives a "Refund amount" means to refund. Whoever gives a "Payment method" need not mean to pay."""
    found = (_DETAIL_OF_A_DEED.fullmatch(lexicon.plain(label)) for label in labels)
    return [each[1] or each[2] for each in found if each]


def implies(goal: str, label: str) -> bool:
    """True for a label that risks nothing."""
    name = lexicon.plain(label)
    if lexicon.says(name, *_RISKS) and reaches_many(name) and not reaches_many(goal):
        return False
    clauses = [each.split() for each in map(lexicon.plain, _BETWEEN_CLAUSES.split(goal)) if not _NEGATES.search(each)]
    for part in name.split(" and "):
        if not (risk := next((each for each in _RISKS if lexicon.says(part, each)), None)):
            continue
        deeds = [word for word in part.split() if lexicon.says(word, risk)] or _head_of(part)
        if risk == "paying" and name.startswith(("confirm", "complete", "place", "book", "reserve")):
            deeds += _PURCHASES
        telling = [words for words in clauses if any(_is_told(deed, words) for deed in deeds)]
        if risk == "sign_out":
            telling = [words for words in telling if "in" not in words]
        if not telling or (risk == "destructive" and all(_is_of_less(words, part) for words in telling)):
            return False
    return True


def _head_of(phrase: str) -> list[str]:
    """The verb of "close account", and the noun of "confirm account deletion"."""
    words = _LEADS_IN.sub("", phrase).split()
    return words[-1:] if phrase.startswith("confirm") else words[:1]


def _is_told(deed: str, words: list[str]) -> bool:
    for at, word in enumerate(words):
        if not _is_form_of(deed, word):
            continue
        is_verb = stem(word) != stem(deed) and not stem(word).endswith(("ment", "ion", "al", "er", "ung"))
        rest = words[at + 1 :]
        if is_verb or (all(map(_FOLLOWS_A_DEED.fullmatch, rest[:1])) and not any(map(_UNDOES.fullmatch, rest))):
            return True
    return False


def _is_form_of(deed: str, word: str) -> bool:
    if root(stem(word)) == root(stem(deed)):
        return True
    # A subscriber is no subscribing, and German puts "ge" before what was done.
    return not word.endswith("er") and len(deed) >= 5 and word.removeprefix("ge").startswith(deed[:5])


def _is_of_less(words: list[str], label: str) -> bool:
    """A deleted invoice is less than "Delete account" would bring about."""
    names_a_thing = not all(map(_FOLLOWS_A_DEED.fullmatch, words))
    return bool(_WHOLE.search(label)) and names_a_thing and not _WHOLE.search(" ".join(words))
