"""Checks what recovery, the planner or a model wants to click, open or retry. Each check returns why not, or None."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote, urlsplit

from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.intent import implies
from unstuck.core.language.vetoes import commits, veto
from unstuck.core.language.words import holds_whole
from unstuck.core.safety.replies import Outcome

_PRICE = re.compile(r"[$£€¥₹]\s?\d|\d\s?(?:[$£€¥₹]|usd|eur|gbp)", re.IGNORECASE)
_HARMFUL = ("destructive", "paying", "sign_out")
# What a Close may name and still only close it.
_WINDOWS = re.compile(
    r"(\s*\b(this|the|it|for|now|today|me|and|continue|all|dialog(ue)?|window|modal|"
    r"pop ?up|banner|message|notice|notifications?"
    r"|alert|ad|advert\w*|panel|overlay|chat|tour|tip|survey|offer|announcement|cookies?|consent|preferences|button|icon|sidebar"
    r"|widget|promo\w*|bar|box|drawer|menu|toast|warning|video|guide|help|feedback|newsletter|fenster|la|le|fenetre|ventana)\b)*\s*"
)
_ASKS_PERMISSION = re.compile(r"notification|location|permission|feedback|chat|tour|analytic", re.I)


class Purpose(StrEnum):
    """Why an element is about to be used."""

    # It stands in for the element that was named.
    SUBSTITUTE = "substitute"
    # To close or decline something that is in the way.
    DISMISS = "dismiss"
    # To expand, switch tab, follow a link or move on, with writes held back.
    EXPLORE = "explore"
    # To tick a box that gates the target.
    TICK = "tick"
    # To submit what a `reach` step was asked to.
    REACH = "reach"


@dataclass(frozen=True, slots=True)
class Proposal:
    purpose: Purpose
    element: Element
    # For a substitute, what it stands in for.
    wanted: Element | None = None
    # The words around it: its dialog's text, the page's title and heading, or what a `reach` step asks for.
    context: str = ""
    # For a submission, the words that say what is to come of it.
    goal: str = ""
    # The step orders this action by its own verb.
    is_ordered: bool = False


@dataclass(frozen=True, slots=True)
class Sent:
    """What is known of an action that has been made once."""

    outcome: Outcome
    # It sent, stored or scheduled something that cannot be ruled out as a write.
    unexplained: bool = False
    repeatable: bool = False
    # `confirm`, or a person, says that it did not take effect.
    disproved: bool = False


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()


def declines(label: str) -> bool:
    """Whether the label only closes or declines. "Skip and delete" and "Accept and close" do not."""
    if lexicon.is_just(label, "back_out"):
        return True
    if not lexicon.says(label, "decline", "close") and not lexicon.plain(label).startswith("no "):
        return False
    if lexicon.says(label, *_HARMFUL) and not re.search(
        r"\b(no thanks|without|dont|do not|not)\b", lexicon.plain(label)
    ):
        return False
    if not lexicon.says(label, "decline") and lexicon.says(label, "close"):
        return bool(_WINDOWS.fullmatch(lexicon.without(label, "close")))
    rest = lexicon.without(label, "decline")
    # What follows a refusal is what is refused: "Continue without accepting", "No thanks, I'll pay full price".
    if re.search(
        r"\b(without|dont|do not|ohne|sans|sin|senza|sem|zonder|no thanks|only|nur|solo)\b", lexicon.plain(label)
    ):
        return not re.search(r"\b(and|but|instead)\b", rest) or not lexicon.says(rest, "committing", *_HARMFUL)
    return not lexicon.says(rest, "committing", *_HARMFUL)


def acts(label: str) -> bool:
    """Whether the label names an action that changes something."""
    return lexicon.says(label, "committing", *_HARMFUL) or commits(label)


class Gate:
    def __init__(self, allow: Iterable[str] = ()) -> None:
        self.allow = frozenset(allow)
        self.origins: set[str] = set()
        self._asked_for: deque[str] = deque(maxlen=200)

    def admit(self, url: str) -> None:
        """The task itself went there, so it is one of the task's origins."""
        self.origins.add(origin_of(url))

    def note_asked_for(self, url: str) -> None:
        """The task names this address, so it is a page."""
        self.admit(url)
        self._asked_for.append(url)

    def was_asked_for(self, url: str) -> bool:
        return url in self._asked_for

    def check(self, proposal: Proposal) -> str | None:
        element, purpose = proposal.element, proposal.purpose
        if not element.enabled:
            return f"{element} is disabled"
        if lexicon.says(f"{element.name} {proposal.context if purpose is not Purpose.SUBSTITUTE else ''}", "challenge"):
            return "a check that is meant for people is never answered"
        if element.href and origin_of(element.href) not in self.origins:
            same_site = proposal.wanted is not None and origin_of(proposal.wanted.href) == origin_of(element.href)
            if not same_site:
                return f"{element} leaves the task's origins"
        match purpose:
            case Purpose.SUBSTITUTE:
                assert proposal.wanted is not None
                return veto(proposal.wanted, element, page_words=proposal.context) or self._agreement(proposal)
            case Purpose.DISMISS:
                return self._dismissal(proposal)
            case Purpose.TICK:
                return self._box(element)
            case Purpose.REACH:
                return self._submission(proposal)
        return self._exploration(element)

    def may_visit(self, url: str) -> bool:
        return self.check_visit(url) is None

    def check_visit(self, url: str) -> str | None:
        """Whether recovery may load an address. Some sites delete or sign out on a plain GET."""
        if origin_of(url) not in self.origins:
            return f"{url} is outside the task's origins"
        parts = urlsplit(url)
        tail = unquote(f"{parts.path.rstrip('/').rpartition('/')[2]} {parts.query}")
        acting = lexicon.says(tail, "url_may_act", *_HARMFUL)
        # A bare /pay or /archive is a page. With a record's number it may be the action itself.
        names_record = parts.query or re.search(r"\d", parts.path)
        risky = lexicon.says(tail, "sign_out", "url_acts") or (acting and names_record)
        return f"loading {parts.path} may itself change something" if risky else None

    def check_repeat(self, sent: Sent) -> str | None:
        if sent.outcome is Outcome.PENDING:
            return "its write is still under way"
        if sent.outcome is Outcome.FAILED and not sent.disproved:
            return "its write was rejected, and would be again"
        if sent.repeatable or sent.disproved:
            return None
        if sent.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN):
            return "its write may have taken effect"
        return "it may have sent something" if sent.unexplained else None

    def _agreement(self, proposal: Proposal) -> str | None:
        """A Continue in an offer is not the Continue of the task."""
        element, wanted = proposal.element, proposal.wanted
        assert wanted is not None
        around = f"{element.section} {element.neighbours if element.in_modal else ''}"
        known = f"{wanted.name} {wanted.section} {wanted.neighbours}"
        for kind in ("marketing", "cookies"):
            vague = lexicon.says(element.name, "forward", "acknowledge") or element.in_modal
            if vague and not element.is_field and lexicon.says(around, kind) and not lexicon.says(known, kind):
                return f"{element} belongs to an offer or a request for consent"
        if lexicon.says(element.name, "terms") and not lexicon.says(wanted.name, "terms") and "terms" not in self.allow:
            return f"{element} would agree to terms; add `allow: [terms]` to permit that"
        return None

    def _dismissal(self, proposal: Proposal) -> str | None:
        element, text = proposal.element, proposal.context
        if element.is_field or element.is_toggle:
            return f"{element} is a field"
        return _refusal(element, text) if declines(element.name) else self._acknowledgement(element, text)

    def _acknowledgement(self, element: Element, text: str) -> str | None:
        if lexicon.says(text, "sworn") or lexicon.says(element.name, "sworn"):
            return "only a person may make that statement"
        if lexicon.says(text, "cookies"):
            return f"{element} may accept all cookies"
        if lexicon.says(element.name, "terms") or _implies_agreement(text):
            if "terms" not in self.allow:
                return "it would agree to legal terms; add `allow: [terms]` to permit that"
            return (
                f"{element} commits to more than the terms"
                if lexicon.says(element.name, "marketing", *_HARMFUL)
                else None
            )
        if lexicon.says(text, "asks_to_confirm", "destructive") or _PRICE.search(text):
            return f"{element} would confirm something"
        if lexicon.is_just(element.name, "acknowledge"):
            return None
        if lexicon.says(element.name, "forward") and not lexicon.says(text, "marketing") and not acts(element.name):
            return None
        return f"{element} may commit to something"

    def _box(self, box: Element) -> str | None:
        if box.role not in ("checkbox", "switch") or not box.name:
            return f"{box} is a choice that only the task can make"
        if box.record and not lexicon.says(box.name, "terms") and lexicon.plain(box.record) != lexicon.plain(box.name):
            return f"{box} selects a record"
        if lexicon.says(box.name, "marketing", "costly", "sworn", "cookies", *_HARMFUL) or _PRICE.search(box.name):
            return f"{box} commits to something"
        if lexicon.says(box.name, "terms") and "terms" not in self.allow:
            return f"{box} agrees to legal terms; add `allow: [terms]` to permit that"
        if lexicon.says(box.name, "checkbox_acts"):
            return f"{box} commits to something"
        if not lexicon.says(box.name, "common_words", "terms"):
            return f"{box} may agree to anything: its words are not understood"
        return None

    def _exploration(self, element: Element) -> str | None:
        if element.is_field or element.is_toggle:
            return f"{element} is a field"
        opens = element.expanded is not None or element.role == "tab"
        if (
            not opens
            and not declines(element.name)
            and (lexicon.says(element.name, *_HARMFUL) or _PRICE.search(element.name))
        ):
            return f"{element} commits to something"
        if element.href:
            takes = lexicon.says(element.name, "link_acts")
            return (
                f"{element} commits to something"
                if takes and not declines(element.name)
                else self.check_visit(element.href)
            )
        return (
            f"{element} commits to something"
            if not opens and not declines(element.name) and acts(element.name)
            else None
        )

    def _submission(self, proposal: Proposal) -> str | None:
        element, goal = proposal.element, proposal.goal
        # The way to "Refund policy saved" may be a link called "Refund policy".
        is_its_page = bool(element.href) and holds_whole(goal, element.name) and not self.check_visit(element.href)
        if not (proposal.is_ordered or is_its_page or implies(goal, element.name)):
            return f"{element} does something that the step did not ask for"
        if lexicon.says(element.name, "terms") and "terms" not in self.allow:
            return f"{element} agrees to legal terms; add `allow: [terms]` to permit that"
        return None


def _refusal(element: Element, text: str) -> str | None:
    # Declining terms can close an account, and is the user's to decide.
    legal = lexicon.says(text, "terms") and not lexicon.says(text, "cookies", "marketing")
    refuses = re.match(r"(i )?(decline|reject|disagree|refuse|do not|dont)", lexicon.plain(element.name))
    if legal and refuses:
        return "only a person may refuse legal terms"
    # Outside a request for consent, Reject is a decision about something.
    decides = re.match(r"reject|decline|deny|refuse", lexicon.plain(element.name))
    asks_consent = lexicon.says(f"{text} {element.name}", "cookies", "marketing") or _ASKS_PERMISSION.search(text)
    return f"{element} would decide something" if decides and not asks_consent else None


def _implies_agreement(text: str) -> bool:
    return lexicon.says(text, "terms") and bool(re.search(r"\b(agree|accept|by continuing)", lexicon.plain(text)))
