"""Whether another element may stand in for the one a step wants. No substitute is better than a wrong one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from unstuck.agent.locate.similarity import (
    address_likeness,
    attribute_score,
    same_stable_id,
    spelled_out,
    word_score,
)
from unstuck.core.element import Element
from unstuck.core.language.records import in_wanted_row
from unstuck.core.language.synonyms import ALIKE, likeness
from unstuck.core.language.vetoes import (
    address,
    commits,
    label,
    opposed,
    same_address,
    same_button,
    same_field,
    veto,
)
from unstuck.core.language.vocabulary import key, listed, terms, vocabulary
from unstuck.core.language.words import normal

# How far the winner must be ahead of anything that does something else.
_LEAD = 0.07
# Words that overlap this much are enough together with a stable id.
_PARTLY_ALIKE = 0.45
# A remembered element that kept its words and little else is a namesake.
_LEAST_RESEMBLANCE = 0.4
_NAV_PENALTY = 0.15


@dataclass(frozen=True, slots=True)
class Relocation:
    element: Element | None
    score: float
    # Why this element, or why none.
    reason: str
    vetoed: bool = False
    tied: bool = False


@dataclass(frozen=True, slots=True)
class _ScoredCandidate:
    element: Element
    score: float
    words: float
    grounds: str


def relocate(wanted: Element, candidates: Sequence[Element], *, remembered: bool, page_words: str = "") -> Relocation:
    """The one candidate that may stand in for `wanted`, which is a full record only when `remembered`."""
    if remembered:
        # A test id that several unlike controls carry proves nothing.
        if wanted.testid and len({label(each) for each in candidates if each.testid == wanted.testid}) > 1:
            wanted = replace(wanted, testid="")
        found = (_by_memory(wanted, candidate, page_words) for candidate in candidates)
    elif not label(wanted):
        return _by_selector_words(wanted, candidates, page_words)
    else:
        found = (_by_words(wanted, candidate, page_words) for candidate in candidates)
    # The order is total, so that the order of the candidates decides nothing.
    matches = sorted(
        filter(None, found), key=lambda match: (not match.element.in_modal, -match.score, _identity(match.element))
    )
    sections = {normal(candidate.section) for candidate in candidates} if wanted.section else set()

    def objection(candidate: Element) -> str | None:
        return veto(wanted, candidate, page_words=page_words) or _another_section(wanted, candidate, sections)

    allowed = (match for match in matches if not objection(match.element))
    if not (best := next(allowed, None)):
        closest = matches[0].element if matches else _nearest_miss(wanted, candidates)
        if closest and (reason := objection(closest)):
            return Relocation(None, 0.0, f"the closest, {closest}, was vetoed because {reason}", vetoed=True)
        return Relocation(None, 0.0, f"nothing on the page is close to {wanted}")
    for other in allowed:
        if best.element.in_modal and not other.element.in_modal:
            break
        if not _do_the_same(best.element, other.element) and not _leads(wanted, best, other, remembered):
            reason = f"there is no clear lead between {_placed(best.element)} and {_placed(other.element)}"
            return Relocation(None, best.score, reason, tied=True)
    return Relocation(best.element, best.score, f"{best.element} {best.grounds}")


def is_same(remembered: Element, found: Element) -> bool:
    """Whether the element that a selector matches now is the one it matched in an earlier run."""
    if veto(remembered, found) or opposed(remembered.section, found.section):
        return False
    if _proof(remembered, found):
        return True
    if label(remembered) and label(found):
        return word_score(remembered, found) >= ALIKE
    # With no words to go by, the selector is trusted unless something durable says otherwise.
    durable = ((remembered.key, found.key), (remembered.testid, found.testid), (address(remembered), address(found)))
    if any(ours and theirs and ours != theirs for ours, theirs in durable):
        return False
    return not (label(remembered) or label(found)) or same_stable_id(remembered, found)


def pick_remembered(remembered: Element, matches: Sequence[Element]) -> Element | None:
    """Among namesakes, the one that memory singles out by meaning. Position never decides."""
    sections = {normal(match.section) for match in matches}
    left = [m for m in matches if not veto(remembered, m) and not _another_section(remembered, m, sections)]
    clues: list[Callable[[Element], object]] = [
        lambda match: remembered.record and match.record and in_wanted_row(remembered, match),
        lambda match: remembered.section and normal(remembered.section) == normal(match.section),
        lambda match: same_address(remembered, match),
        lambda match: remembered.key and remembered.key == match.key,
        lambda match: remembered.testid and remembered.testid == match.testid,
        lambda match: remembered.submits and remembered.submits == match.submits,
        lambda match: same_stable_id(remembered, match),
    ]
    # A clue that fits every match, or none, tells nothing. The rest must all agree.
    telling = [clue for clue in clues if 0 < sum(bool(clue(m)) for m in matches) < max(len(matches), 2)]
    left = sorted((match for match in left if all(clue(match) for clue in telling)), key=_identity)
    if telling and left and all(_do_the_same(left[0], other) for other in left[1:]):
        return left[0]
    return None


def _by_words(wanted: Element, candidate: Element, page_words: str) -> _ScoredCandidate | None:
    words = word_score(wanted, candidate, page_words)
    if words < ALIKE:
        return None
    # Next, Save or Search in a step means the one in the page before the one in the site's header.
    generic = candidate.in_nav and key(terms(label(wanted))[0]) in vocabulary().actions
    return _ScoredCandidate(candidate, words - _NAV_PENALTY * generic, words, f'means the same as "{label(wanted)}"')


def _by_selector_words(wanted: Element, candidates: Sequence[Element], page_words: str) -> Relocation:
    """All that is known is a dead selector, whose words may still name a field or a harmless control."""
    hint = spelled_out(wanted.id)
    if not hint:
        return Relocation(None, 0.0, "the selector holds no words, and no earlier run knows its element")
    found = relocate(replace(wanted, name=hint), candidates, remembered=False, page_words=page_words)
    if not (element := found.element):
        return found
    verbs = {key(term) for term in terms(label(element))} & vocabulary().actions
    acts = (
        element.submits.lower().startswith("post") or element.is_toggle or verbs - listed("looking") - listed("moving")
    )
    only_leads_on = element.is_field or address(element) or verbs or element.expanded is not None
    if not element.is_field and (acts or not only_leads_on):
        reason = f"the closest, {element}, was vetoed because a selector's words are too weak to commit to an action"
        return Relocation(None, 0.0, reason, vetoed=True)
    return Relocation(element, found.score * 0.8, f'{element} means the same as the selector\'s words, "{hint}"')


def _by_memory(wanted: Element, candidate: Element, page_words: str) -> _ScoredCandidate | None:
    words = word_score(wanted, candidate, page_words)
    proof = _proof(wanted, candidate)
    if proof:
        grounds = f"has the same {proof} as before"
    elif words >= ALIKE and label(wanted) == label(candidate):
        grounds = "is what this step used before"
    elif words >= ALIKE:
        grounds = f'means the same as "{label(wanted)}" and resembles it most'
    elif same_stable_id(wanted, candidate) and (words >= _PARTLY_ALIKE or not (label(wanted) and label(candidate))):
        grounds = "kept its id, and its words do not disagree"
    elif not label(wanted) and not label(candidate) and _same_icon(wanted, candidate):
        grounds = "has no words, and the same classes as before"
    else:
        return None
    score = attribute_score(wanted, candidate, words)
    if not proof and (score < _LEAST_RESEMBLANCE or _leads_elsewhere(wanted, candidate)):
        return None
    return _ScoredCandidate(candidate, score, words, grounds)


def _proof(wanted: Element, candidate: Element) -> str:
    """The durable attribute that shows the two to be one element whatever their words, if any."""
    if same_field(wanted, candidate):
        return "form key"
    if same_address(wanted, candidate):
        return "address"
    if same_button(wanted, candidate):
        return "form and key"
    return "test id" if wanted.testid and wanted.testid == candidate.testid else ""


def _same_icon(wanted: Element, candidate: Element) -> bool:
    if wanted.key != candidate.key or address(wanted) != address(candidate) or wanted.is_field or wanted.is_toggle:
        return False
    return bool(spelled_out(" ".join(wanted.classes))) and set(wanted.classes) == set(candidate.classes)


def _leads_elsewhere(wanted: Element, candidate: Element) -> bool:
    """The address has to agree for words that fit any link ("Learn more"), and for a namesake in the site's menu."""
    if not address(wanted) or not address(candidate):
        return False
    vague = all(key(term) in listed("vague_links") for term in terms(label(wanted)))
    return (vague or (candidate.in_nav and not wanted.in_nav)) and address_likeness(wanted, candidate) < 0.5


def _another_section(wanted: Element, candidate: Element, sections: set[str]) -> str | None:
    """A namesake under another heading is another control, unless the heading was only reworded."""
    if not wanted.section or not candidate.section or likeness(wanted.section, candidate.section) >= ALIKE:
        return None
    reason = f'it is under "{candidate.section}", not "{wanted.section}"'
    if opposed(wanted.section, candidate.section):
        return reason
    if _proof(wanted, candidate) or same_stable_id(wanted, candidate):
        return None
    return reason if normal(wanted.section) in sections or commits(label(wanted)) else None


def _leads(wanted: Element, best: _ScoredCandidate, other: _ScoredCandidate, remembered: bool) -> bool:
    if best.score - other.score < _LEAD and not (best.words == 1 and other.words <= 0.9 and best.score > other.score):
        return False
    if not remembered:
        return True
    if other.words > best.words + _LEAD and not _proof(wanted, best.element):
        return False
    # Between twins that act on something, layout alone must not decide.
    twins = normal(label(best.element)) == normal(label(other.element))
    if twins and best.element.tag == other.element.tag and not address(best.element):
        return pick_remembered(wanted, [best.element, other.element]) is best.element
    return True


def _nearest_miss(wanted: Element, candidates: Sequence[Element]) -> Element | None:
    """What a careless matcher would have taken, so that the reason can say why it was not."""
    from rapidfuzz.fuzz import partial_ratio, ratio

    ours = normal(label(wanted))

    def nearness(candidate: Element) -> float:
        if wanted.id and wanted.id == candidate.id:
            return 100.0
        theirs = normal(label(candidate))
        score = ratio(ours, theirs, score_cutoff=45)
        return score if score >= 70 or (score and partial_ratio(ours, theirs, score_cutoff=90)) else 0.0

    near = [(score, candidate) for candidate in candidates if (score := nearness(candidate))]
    nearest = max((score for score, _ in near), default=0.0)
    return min((candidate for score, candidate in near if score == nearest), key=_identity, default=None)


def _do_the_same(one: Element, other: Element) -> bool:
    return bool(one.effect) and one.effect == other.effect


def _identity(element: Element) -> tuple[bool, bool, int, int, str, str]:
    return not element.visible, not element.enabled, element.frame, element.ref, element.name, element.xpath


def _placed(element: Element) -> str:
    place = element.record or element.section
    return f'{element} in "{place}"' if place else str(element)
