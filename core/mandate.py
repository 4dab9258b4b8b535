"""What the words of a `do` step entitle a model to, whatever a page says. Each check returns why not, or None."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from unstuck.core import lexicon
from unstuck.core.element import Element
from unstuck.core.gate import Gate, Proposal, Purpose, acts, declines
from unstuck.core.values import same_value
from unstuck.core.vocabulary import key, listed, terms, vocabulary

_MANY = re.compile(r"\b(all|every|everything|everyone|each|both|whole|entire)\b")
_SUBMITS = re.compile(
    r"(yes )?(save|submit|confirm|ok|okay|yes|apply|done|finish|continue|next|go|search|update)"
    r"( changes| and continue)?"
)
_COMPOSES = re.compile(r"\b(copy|write|describe|summari[sz]e|reply|answer|calculate|solve|shown|below|above)\b")
_IDENTIFIER = re.compile(r"[^\W_]*(?:-?\d)[\w-]*")
_NAME = re.compile(r"(?<=\s)(?:[A-Z]\w+|\S+@\S+\w)")
_FORBIDDEN = re.compile(r"\b(?:do not|don'?t|never|without|except|but not)\b[^.,;]*", re.IGNORECASE)


def _meanings(text: str) -> set[str]:
    """Its words, their starts (so that "refunded" asks for Refund) and their synonyms."""
    found = {key(term) for term in terms(text)} - listed("glue")
    return found | {word[:5] for word in found} | {same for word in found for same in vocabulary().same.get(word, ())}


def holds_whole(text: str, words: str) -> bool:
    return bool(words.strip() and re.search(rf"(?<![\w-]){re.escape(words.strip())}(?![\w-])", text, re.IGNORECASE))


@dataclass
class Mandate:
    gate: Gate
    words: str
    expected: str
    # The names of the secrets that the step's own words use.
    secrets: tuple[str, ...] = ()
    _written: list[tuple[str, str]] = field(default_factory=list)

    @property
    def _asked(self) -> str:
        return _FORBIDDEN.sub("", self.words)

    def may_write(self, element: Element) -> bool:
        """What any other control sends is stopped on its way out."""
        return self._asks_for(element) or bool(_SUBMITS.fullmatch(lexicon.plain(element.name)))

    def note_write(self, element: Element) -> None:
        self._written.append((lexicon.plain(element.name), element.record))

    def check_click(self, element: Element, heading: str, records: Mapping[str, str]) -> str | None:
        name, asked = lexicon.plain(element.name), f"{self._asked} {self.expected}"
        if objection := self.gate.check(Proposal(Purpose.REACH, element, context=asked)):
            return objection
        if lexicon.says(f"{element.section} {element.neighbours}" * element.in_modal, "cookies") and not declines(
            element.name
        ):
            return f"{element} may accept all cookies"
        if not self.may_write(element):
            is_deed = (
                acts(element.name) and not declines(element.name) and element.expanded is None and not element.href
            )
            return (
                f"{element} does something that the step did not ask for"
                if is_deed
                else (element.href and self.gate.check_visit(element.href)) or None
            )
        if _MANY.search(name) and not _MANY.search(self._asked.lower()):
            return f"{element} reaches further than the step asks"
        earlier = [record for done, record in self._written if done == name]
        moves_on = lexicon.says(name, "forward") or name in ("search", "go")
        if earlier and not moves_on and (element.record in earlier or not _MANY.search(self._asked.lower())):
            return f"{element} has written once already"
        return self._another_record(element, heading, records)

    def check_box(self, element: Element, records: Mapping[str, str]) -> str | None:
        if lexicon.says(element.name, "challenge"):
            return "a check that is meant for people is never answered"
        if _MANY.search(lexicon.plain(element.name)) and not _MANY.search(self._asked.lower()):
            return f"{element} reaches further than the step asks"
        is_named = holds_whole(self._asked, element.name) or self._asks_for(element)
        if lexicon.says(element.name, "terms", "sworn") or not (is_named or element.role == "radio" or element.record):
            return self.gate.check(Proposal(Purpose.TICK, element))
        costs = not is_named and lexicon.says(element.name, "costly", "marketing", "paying", "destructive")
        return f"{element} commits to something" if costs else self._another_record(element, "", records)

    def check_value(self, element: Element, value: str, records: Mapping[str, str]) -> str | None:
        if lexicon.says(f"{element.name} {element.section}", "challenge"):
            return "a check that is meant for people is never answered"
        if "${" in value:
            secret = next((each for each in self.secrets if value == f"${{{each}}}"), "")
            fits = element.type == "password" or _meanings(secret.replace("_", " ")) & _meanings(element.name)
            return None if secret and fits else f"a secret does not belong in {element}"
        is_given = (
            not value
            or holds_whole(self._asked, value)
            or any(same_value(each.strip(".,\"'"), value) for each in self._asked.split())
        )
        is_search = element.role == "searchbox" or re.match(r"search|filter|find", element.name, re.IGNORECASE)
        # An option is the site's own, and the step has to be about its list.
        is_option = element.role in ("combobox", "listbox", "radiogroup") and _meanings(
            f"{element.name} {value}"
        ) & _meanings(self._asked)
        if not (
            is_given or is_search or is_option or (_COMPOSES.search(self._asked.lower()) and element.type != "password")
        ):
            return f'the step does not give the value "{value[:60]}", and none is invented'
        return self._another_record(element, "", records)

    def _asks_for(self, element: Element) -> bool:
        """Its verb must be the step's, and so must any thing that it names."""
        own = [
            each
            for each in map(key, terms(element.name))
            if each not in listed("glue") and not any(map(str.isdigit, each))
        ]
        asked = _meanings(f"{self._asked} {self.expected}") | {"confi", "yes", "now"}
        return bool(own) and all(_meanings(each) & asked for each in own)

    def _another_record(self, element: Element, heading: str, records: Mapping[str, str]) -> str | None:
        """Where the step names its record, by number or by name, no other will do."""
        named, about = _IDENTIFIER.findall(self._asked), f"{element.name} {element.record or heading}"
        if element.record and holds_whole(" ".join(_FORBIDDEN.findall(self.words)), element.record):
            return f'the step rules out "{element.record}"'
        shapes = {re.sub(r"\d+", "0", each.lower()) for each in named}
        rival = next(
            (
                each
                for each in _IDENTIFIER.findall(about)
                if re.sub(r"\d+", "0", each.lower()) in shapes and len(each) > 2 and not holds_whole(self._asked, each)
            ),
            "",
        )
        names = [each for each in (*records, *_NAME.findall(self._asked), *named) if holds_whole(self._asked, each)]
        telling = [each for each in names if any(holds_whole(row, each) for row in records.values())]
        if (
            telling
            and element.record
            and not any(holds_whole(records.get(element.record, ""), each) for each in telling)
        ):
            rival = element.record
        return f'{element} belongs to "{rival}", and the step names another' if rival else None
