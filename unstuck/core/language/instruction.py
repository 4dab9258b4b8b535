"""Parses an instruction in plain English: the actions that it asks for or rules out, and the records it names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from unstuck.core.language.vocabulary import key, listed, terms, vocabulary

_MANY = re.compile(r"\b(?:all|every|everything|everyone|each|both)\b", re.IGNORECASE)
_ALL_BUT = re.compile(rf"({_MANY.pattern}[^.;]*?)\bbut\b", re.IGNORECASE)
_RULED_OUT = re.compile(
    r"\b(?:do not|don['’]?t|never|without|except|excluding|skipping|unless|apart from|(?:other|rather) than|instead of"
    r"|(?:but|and) not|(?<=[,;(] )not|(?<=[,;] )(?:skip|leave))\b"
    # It runs to the end of its clause, and on through a list of records.
    r"(?:[^.,;]|[.,](?=\w)|,(?= (?:and |or )?(?:(?:\w+ )?#?[\w-]*\d|(?-i:[A-Z]))))*",
    re.IGNORECASE,
)
_BETWEEN_CLAUSES = re.compile(r"[.,;:!](?!\w)|\b(?:and|then|but|please|also|first|finally)\b", re.IGNORECASE)
# After these, a noun is the action: "Issue a refund", "Click Refund", "Mark it as shipped".
_GENERIC_VERB = re.compile(
    r"(issue|make|give|process|do|perform|request|start|place|click|press|push|hit|tap|use)\b", re.I
)
_AFTER_OBJECT = re.compile(r"\s(?:button|link|in|on|for|to|of|from|with|beside|next|at|that)\b", re.IGNORECASE)
_AS_STATE = re.compile(r"(?:mark|set|change|move|switch|flag|update)\b.*?\b(?:as|to)\s+(\w+)", re.IGNORECASE)
_BEFORE_VERB = re.compile(
    r"^(?:(?!\w*ply\b)\w+ly|now|just|(?:in|on|from|under) .*?\b(?:page|tab|list|table|menu|section))\s+", re.IGNORECASE
)
_READ_ONLY = re.compile(
    r"(open(?! (an? )?new\b)|view|read|find|show|see|look|review|search|browse|go|visit|inspect)\b", re.I
)
_REPORTS_SUCCESS = re.compile(r"ed\b|\b(complete|success|done|made|sent)", re.IGNORECASE)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ment|ation|ion|al|e)$")
_IRREGULAR = {"paid": "pay", "sent": "send", "bought": "buy", "sold": "sell", "withdrawn": "withdraw"}
_MENTION = re.compile(
    r"(?<=[\s\"'“‘])(?P<unit>[$£€¥₹]?)"
    r"(?P<words>\S+@\S+\w|#?[\w-]*\d(?:[\w-]|[.,](?=\d))*|[A-Z][^\W\d]+\b(?![-\d])(?: [A-Z][^\W\d]+\b(?![-\d]))*)"
)
_AFTER_AMOUNT = re.compile(r" (to|on|for|from) ")
_BEFORE_VALUE = frozenset({"to", "as", "with", "by", "into", "at"})


@dataclass(frozen=True, slots=True)
class Mention:
    """A number, code, address or name."""

    words: str
    # The word before it, as in "order 12".
    label: str
    # It is more likely a value to enter, or a recipient, than a record's id.
    is_value: bool

    @property
    def number(self) -> str:
        return "".join(re.findall(r"\d+", self.words)[-1:]) if "@" not in self.words else ""


def reaches_many(label: str) -> bool:
    """Whether the text describes a bulk action, such as "Delete all"."""
    return bool(_MANY.search(label) or re.search(r"\b(whole|entire)\b", label, re.IGNORECASE))


def root(word: str) -> str:
    """One form for "ship", "shipped" and "shipment"."""
    return re.sub(r"(\w)\1$", r"\1", _ENDING.sub("", _IRREGULAR.get(word, word)))


def keys_of(text: str) -> list[str]:
    return [each for each in map(key, terms(text)) if each not in listed("glue")]


def meanings(keys: Iterable[str]) -> set[str]:
    """The roots of these words and of their synonyms."""
    return {root(same) for each in keys for same in (each, *vocabulary().same.get(each, ()))}


def mentions_in(text: str) -> list[Mention]:
    found = []
    for match in _MENTION.finditer(text):
        earlier, words = text[: match.start()].rstrip(" \"'“‘").lower().split(), match["words"].lstrip("#")
        before = earlier[-1] if earlier else ""
        is_amount = bool(match["unit"] or re.fullmatch(r"[\d.,]+[.,]\d+", words))
        # In "Refund 40 to Ada" the number is an amount, and in "Refund 1041" it is a record.
        is_amount |= words.isdigit() and len(earlier) == 1 and bool(_AFTER_AMOUNT.match(text, match.end()))
        if not (before.endswith((".", "!")) and words.isalpha()):
            found.append(Mention(words, before, is_amount or before in _BEFORE_VALUE))
    return found


def verb_of(label: str) -> list[str]:
    """The first word of a label that is an action, if any is."""
    return [each for each in keys_of(label) if each in vocabulary().actions and each != "confirm"][:1]


def _object_of(clause: str) -> list[str]:
    """The object of a generic verb: "refund", in "Issue a refund for order 12"."""
    rest = _AFTER_OBJECT.split(re.sub(r"^\w+( on\b)?", "", clause))[0]
    return _without_numbers(keys_of(re.sub(r"(?<=\w) \w+ #?[\w-]*\d.*", "", rest)))


def _without_numbers(keys: Iterable[str]) -> list[str]:
    return [each for each in keys if not any(map(str.isdigit, each))]


class Instruction:
    """The text of a `do` step, and the text that it expects afterwards."""

    def __init__(self, words: str, expected: str = "") -> None:
        words = _ALL_BUT.sub(r"\1except", words)
        self.asked, self.ruled_out = _RULED_OUT.sub("", words), "; ".join(_RULED_OUT.findall(words))
        self.expected = expected
        self.is_many = bool(_MANY.search(self.asked))
        self.mentions = mentions_in(self.asked)

    @cached_property
    def _clauses(self) -> list[str]:
        """The clauses that are not read-only."""
        clauses = (_BEFORE_VERB.sub("", each.strip()) for each in _BETWEEN_CLAUSES.split(self.asked))
        return [each for each in clauses if each and not _READ_ONLY.match(each)]

    @cached_property
    def _actions(self) -> list[str]:
        """The instruction's verbs, and the actions that the expected text reports."""
        # "Payment received" reports an action, and "Payment history" does not.
        endings = ("ed", "ment") if _REPORTS_SUCCESS.search(self.expected) else ("ed",)
        expected = keys_of(self.expected) if self._clauses else []
        actions = [each for each in expected if each in _IRREGULAR or each.endswith(endings)]
        for clause in self._clauses:
            actions += keys_of(clause)[:1]
            actions += _object_of(clause)[-1:] if _GENERIC_VERB.match(clause) else []
            actions += keys_of(state[1]) if (state := _AS_STATE.match(clause)) else []
        return actions

    def asks_for(self, label: str) -> bool:
        """Whether the instruction asks for the label's verb, and mentions each of its nouns."""
        own = _without_numbers(keys_of(label))
        if own and any(_GENERIC_VERB.match(each) and _object_of(each) == own for each in self._clauses):
            return True
        # "Add the mug to the cart" has the phrase "Add to cart" in pieces.
        pieces = [each for word in label.split() for each in _without_numbers(keys_of(word))]
        return self._covers(own) or (own != pieces and pieces[:1] == verb_of(label.split()[0]) and self._covers(pieces))

    def _covers(self, own: list[str]) -> bool:
        verbs = [each for each in own if each in vocabulary().actions and each != "confirm"][:1]
        nouns = meanings([*keys_of(" ".join([*self._clauses, self.expected])), "confirm", "yes", "now"])
        if verbs:
            nouns |= meanings(keys_of(self.asked))
        return (
            bool(own)
            and all(meanings([each]) & nouns for each in own)
            and all(meanings([each]) & meanings(self._actions) for each in verbs)
        )

    def names(self, label: str) -> bool:
        """Whether the instruction uses the label's own verb, and not a synonym."""
        return any(root(each) in map(root, self._actions) for each in verb_of(label))

    def rules_out(self, label: str) -> bool:
        """Whether the instruction forbids the label's verb. "Save it, and do not submit it" still allows Save."""
        own = [each for each in keys_of(label) if each in vocabulary().actions][:1]
        return bool(meanings(own) & set(map(root, keys_of(self.ruled_out)))) and not self.names(label)
