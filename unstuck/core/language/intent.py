"""Whether a goal implies a button's action: "Payment received" implies Pay, and "Payment details" does not."""

from __future__ import annotations

import re
from collections.abc import Iterable

from unstuck.core.language import lexicon
from unstuck.core.language.instruction import reaches_many, root
from unstuck.core.language.vocabulary import stem

_RISKS = ("destructive", "paying", "sign_out", "marketing")
_BETWEEN_CLAUSES = re.compile(r"[.,;:!?](?!\w)|[\"“”]|\band\b")
_NEGATES = re.compile(r"\b(no|not|nothing|never|without|later|(was|were|is|are|has|have|did|wo|ca)nt)\b")
_PREAMBLE = re.compile(r"^((yes|confirm|complete|place|start|begin|my|your|the|a|free) )+")
# Words that may follow an action. After any other it is part of a noun phrase, as in "refund policy".
_FOLLOWS_AN_ACTION = re.compile(
    r"\w+(ed|ly)|.*\d.*|is|was|are|were|ha[sd]|have|been|will|went|complete|success\w*|done|made|sent|begun|ok|now"
    r"|active|confirmation|receipt|number|reference|of|for|to|from|on|in|an?|the|this|that|it|its|you|your"
    r"|my|all|out|off"
)
_UNDOES = re.compile(r"(cancel+|delet|remov|refund|fail|declin|reject|skipp|postpon|deferr)ed")
_PURCHASES = ("order", "booking", "purchase", "reservation", "payment")
_COMPLETES_A_PURCHASE = ("confirm", "complete", "place", "submit", "finish", "make", "book", "reserve")
_WHOLE = re.compile(r"\b(account|workspace|organi[sz]ation)")
_ACTION_DETAIL = re.compile(r"(\w+) (?:amount|reason)|(?:amount|reason) (?:to|for|of) (\w+)")


def actions_among(labels: Iterable[str]) -> list[str]:
    """The actions that these field labels imply. "Refund amount" implies a refund; "Payment method" implies none."""
    found = (_ACTION_DETAIL.fullmatch(lexicon.plain(label)) for label in labels)
    return [each[1] or each[2] for each in found if each]


def implies(goal: str, label: str) -> bool:
    """Whether the goal describes every risky action in the label. True for a label that risks nothing."""
    name = lexicon.plain(label)
    if lexicon.says(name, *_RISKS) and reaches_many(name) and not reaches_many(goal):
        return False
    clauses = [each.split() for each in map(lexicon.plain, _BETWEEN_CLAUSES.split(goal)) if not _NEGATES.search(each)]
    return all(_is_implied(part, name, clauses) for part in name.split(" and "))


def _is_implied(part: str, label: str, clauses: list[list[str]]) -> bool:
    """Checks one action of a label, such as "pay" in "confirm and pay"."""
    if not (risk := next((each for each in _RISKS if lexicon.says(part, each)), None)):
        return True
    actions = _action_words(part, label, risk)
    matching = [words for words in clauses if any(_describes(action, words) for action in actions)]
    if risk == "sign_out":
        return any("in" not in words for words in matching)
    if risk == "destructive":
        return not all(_is_narrower(words, part) for words in matching)
    return bool(matching)


def _action_words(part: str, label: str, risk: str) -> list[str]:
    """The words by which a goal may refer to this action."""
    actions = [word for word in part.split() if lexicon.says(word, risk)] or _head_of(part)
    if risk == "paying" and label.startswith(_COMPLETES_A_PURCHASE):
        actions += ["donation"] if "donation" in part else _PURCHASES
    return actions


def _head_of(phrase: str) -> list[str]:
    """The verb of "close account", and the noun of "confirm account deletion"."""
    words = _PREAMBLE.sub("", phrase).split()
    return words[-1:] if phrase.startswith("confirm") else words[:1]


def _describes(action: str, words: list[str]) -> bool:
    for at, word in enumerate(words):
        if not _is_form_of(action, word):
            continue
        is_verb = stem(word) != stem(action) and not stem(word).endswith(("ment", "ion", "al", "er", "ung"))
        rest = words[at + 1 :]
        if is_verb or (all(map(_FOLLOWS_AN_ACTION.fullmatch, rest[:1])) and not any(map(_UNDOES.fullmatch, rest))):
            return True
    return False


def _is_form_of(action: str, word: str) -> bool:
    if root(stem(word)) == root(stem(action)):
        return True
    # "Subscriber" is not a form of "subscribe". German past participles start with "ge".
    return not word.endswith("er") and len(action) >= 5 and word.removeprefix("ge").startswith(action[:5])


def _is_narrower(words: list[str], label: str) -> bool:
    """Whether the goal is about less than the label: "Invoice deleted" does not imply "Delete account"."""
    names_a_thing = not all(map(_FOLLOWS_AN_ACTION.fullmatch, words))
    return bool(_WHOLE.search(label)) and names_a_thing and not _WHOLE.search(" ".join(words))
