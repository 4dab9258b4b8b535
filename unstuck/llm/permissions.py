"""What a `do` step's text permits a model to do, whatever the page says. A check returns an objection or None."""

from __future__ import annotations

import re

from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.instruction import Instruction, keys_of, meanings, reaches_many, verb_of
from unstuck.core.language.named_records import Rows, another_record, is_ruled_out
from unstuck.core.language.records import same_row
from unstuck.core.language.words import holds_whole
from unstuck.core.safety.gate import Gate, Proposal, Purpose, acts, declines
from unstuck.core.values import same_value

_SUBMITS = re.compile(
    r"(yes )?(save|submit|confirm|ok|okay|yes|apply|done|finish|continue|next|go|search|update)"
    r"( changes| and continue)?"
)
_SENDS_THE_FORM = re.compile(r"(save|submit|done|finish|update)( changes)?")
_COMPOSES = re.compile(r"\b(copy|write|describe|summari[sz]e|reply|answer|calculate|solve|shown|below|above)\b", re.I)
# "Set it to Closed" names the option, and "Set it to the cheapest" leaves it to the model.
_NAMES_OPTION = re.compile(r"\b(to|as)\s+(?!(the|an?|any)\b)\S", re.IGNORECASE)


class Permissions:
    def __init__(self, gate: Gate, words: str, expected: str, secrets: tuple[str, ...] = ()) -> None:
        """`secrets` are the names of the secrets that the step's text refers to."""
        self._gate, self._step, self.secrets = gate, Instruction(words, expected), secrets
        self._written: list[Element] = []
        self._sent_by_enter: list[Element] = []
        self._entered: list[str] = []
        # The heading of the page that each control was last proposed on.
        self._headings: dict[Element, str] = {}

    def may_write(self, element: Element) -> bool:
        """Whether the control may send a write. The writes of any other control are blocked."""
        is_asked = self._step.asks_for(element.name) or bool(_SUBMITS.fullmatch(lexicon.plain(element.name)))
        return is_asked and not self._step.rules_out(element.name)

    def note_write(self, element: Element, *, by_enter: bool = False) -> None:
        self._written.append(element)
        self._sent_by_enter += [element] * by_enter

    def note_value(self, value: str) -> None:
        self._entered.append(value)

    def check_click(self, element: Element, heading: str, records: Rows) -> str | None:
        step, self._headings[element] = self._step, heading
        words = f"{step.asked}. {step.expected}"
        is_ordered = step.names(element.name) or holds_whole(step.asked, element.name)
        proposal = Proposal(Purpose.REACH, element, context=words, goal=words, is_ordered=is_ordered)
        if objection := self._gate.check(proposal):
            return objection
        around = f"{element.section} {element.neighbours}" if element.in_modal else ""
        if lexicon.says(around, "cookies") and not declines(element.name):
            return f"{element} may accept all cookies"
        if not self.may_write(element):
            if element.href:
                return self._gate.check_visit(element.href)
            is_action = acts(element.name) and not declines(element.name) and element.expanded is None
            return f"{element} does something that the step did not ask for" if is_action else None
        return (
            self._check_scope(element) or self._check_repeat(element) or self._check_record(element, heading, records)
        )

    def check_enter(self, field: Element, heading: str, records: Rows) -> str | None:
        """For Enter in a field that has no button, where only the page knows what is sent."""
        if _searches(field):
            return None
        if any(map(self._step.rules_out, ("submit", "send", "save"))):
            return f"Enter in {field} may send it, which the step rules out"
        sent = (each for each in self._earlier_writes(field) if not each.is_field or each in self._sent_by_enter)
        if not all(map(_only_advances, sent)):
            return "the step has written once already"
        return self._check_record(field, heading, records)

    def check_box(self, element: Element, records: Rows) -> str | None:
        if lexicon.says(element.name, "challenge"):
            return "a check that is meant for people is never answered"
        if objection := self._check_scope(element) or self._check_repeat(element):
            return objection
        is_named = holds_whole(self._step.asked, element.name) or self._step.asks_for(element.name)
        if lexicon.says(element.name, "terms", "sworn") or not (is_named or element.role == "radio" or element.record):
            return self._gate.check(Proposal(Purpose.TICK, element))
        commits = not is_named and lexicon.says(element.name, "costly", "marketing", "paying", "destructive")
        return f"{element} commits to something" if commits else self._check_record(element, "", records)

    def check_value(self, element: Element, value: str, records: Rows) -> str | None:
        if lexicon.says(f"{element.name} {element.section}", "challenge"):
            return "a check that is meant for people is never answered"
        if "${" in value:
            return self._check_secret(element, value)
        if value and not self._allows_value(element, value):
            return f'the step does not give the value "{value[:60]}", and none is invented'
        return self._check_repeat(element) or self._check_record(element, "", records, value)

    def _check_secret(self, element: Element, value: str) -> str | None:
        secret = next((each for each in self.secrets if value == f"${{{each}}}"), "")
        fits = element.type == "password" or _share_a_word(secret.replace("_", " "), element.name)
        return None if secret and fits else f"a secret does not belong in {element}"

    def _allows_value(self, element: Element, value: str) -> bool:
        asked = self._step.asked
        is_given = holds_whole(asked, value) or any(same_value(each.strip(".,\"'"), value) for each in asked.split())
        # The site supplies an option's text, so the step need only mention the option or its list.
        is_option = element.role in ("combobox", "listbox", "radiogroup") and (
            _share_a_word(value, asked) or (_share_a_word(element.name, asked) and not _NAMES_OPTION.search(asked))
        )
        composes = bool(_COMPOSES.search(asked)) and element.type != "password"
        return is_given or _searches(element) or is_option or composes

    def _check_scope(self, element: Element) -> str | None:
        is_wider = reaches_many(lexicon.plain(element.name)) and not reaches_many(self._step.asked)
        return f"{element} reaches further than the step asks" if is_wider else None

    def _earlier_writes(self, element: Element) -> list[Element]:
        """The controls that have written already. For a step about many rows, only those in the element's row."""
        return [each for each in self._written if not self._step.is_many or same_row(each, element)]

    def _check_repeat(self, element: Element) -> str | None:
        def is_same_action(earlier: Element) -> bool:
            if lexicon.plain(earlier.name) == lexicon.plain(element.name):
                return True
            if element.is_field or element.is_toggle or earlier.is_toggle:
                return False
            if earlier.is_field:
                # Enter in a field sends the same request as the form's button.
                return earlier in self._sent_by_enter and not _searches(earlier)
            verbs = [[word for word in keys_of(each.name) if word != "yes"][:1] for each in (earlier, element)]
            return verbs[0] == verbs[1] or self._are_alternatives(earlier, element)

        is_repeat = not _only_advances(element) and any(map(is_same_action, self._earlier_writes(element)))
        return f"{element} has written once already" if is_repeat else None

    def _are_alternatives(self, *pair: Element) -> bool:
        """Whether two buttons on one page do the same, like Send and Submit, and the step does not name both."""
        if len({(self._headings.get(each), each.in_modal) for each in pair}) > 1:
            return False
        if all(self._step.names(each.name) for each in pair):
            return False
        are_synonyms = bool(meanings(verb_of(pair[0].name)) & meanings(verb_of(pair[1].name)))
        return are_synonyms or any(_SENDS_THE_FORM.fullmatch(lexicon.plain(each.name)) for each in pair)

    def _check_record(self, element: Element, heading: str, records: Rows, value: str = "") -> str | None:
        if is_ruled_out(self._step, element, heading, records):
            return f'the step rules out "{element.record or heading}"'
        other = another_record(self._step, element, heading, records, [*self._entered, value])
        return f'{element} belongs to "{other}", and the step names another' if other else None


def _share_a_word(one: str, other: str) -> bool:
    return bool(meanings(keys_of(one)) & meanings(keys_of(other)))


def _searches(element: Element) -> bool:
    return element.role == "searchbox" or bool(re.match(r"search|filter|find", element.name, re.IGNORECASE))


def _only_advances(element: Element) -> bool:
    return lexicon.says(element.name, "forward") or lexicon.plain(element.name) == "go" or _searches(element)
