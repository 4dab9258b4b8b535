"""Chooses a substitute for a missing element. Finding none is better than picking a wrong one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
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
_MIN_LEAD = 0.07
# Words that overlap this much are enough together with a stable id.
_PARTLY_ALIKE = 0.45
# Below this, a candidate is a different element that happens to have the same label.
_MIN_ATTRIBUTE_SCORE = 0.4
_NAV_PENALTY = 0.15


@dataclass(frozen=True, slots=True)
class Relocation:
    """The result of looking for a substitute."""

    element: Element | None
    score: float
    # Why this element, or why none.
    reason: str
    vetoed: bool = False
    tied: bool = False

    @classmethod
    def from_veto(cls, closest: Element, reason: str) -> Relocation:
        return cls(None, 0.0, f"the closest, {closest}, was vetoed because {reason}", vetoed=True)


@dataclass(frozen=True, slots=True)
class _ScoredCandidate:
    element: Element
    score: float
    words: float
    reason: str


def relocate(wanted: Element, candidates: Sequence[Element], *, remembered: bool, page_words: str = "") -> Relocation:
    """Picks the one candidate that may replace `wanted`.

    Args:
        wanted: The missing element.
        candidates: The controls on the page.
        remembered: True if an earlier run saw `wanted`. Otherwise only its label or selector is known.
        page_words: The page's title and main heading.
    """
    if not remembered and not label(wanted):
        return _by_selector_words(wanted, candidates, page_words)
    if remembered:
        wanted = _without_shared_testid(wanted, candidates)
    matches = _ranked(wanted, candidates, remembered, page_words)
    sections = {normal(candidate.section) for candidate in candidates} if wanted.section else set()

    def veto_reason(candidate: Element) -> str | None:
        return veto(wanted, candidate, page_words=page_words) or _another_section(wanted, candidate, sections)

    allowed = (match for match in matches if not veto_reason(match.element))
    if not (best := next(allowed, None)):
        closest = matches[0].element if matches else _nearest_miss(wanted, candidates)
        if closest and (reason := veto_reason(closest)):
            return Relocation.from_veto(closest, reason)
        return Relocation(None, 0.0, f"nothing on the page is close to {wanted}")
    if tie := _tied_with(wanted, best, allowed, remembered):
        reason = f"there is no clear lead between {_with_location(best.element)} and {_with_location(tie)}"
        return Relocation(None, best.score, reason, tied=True)
    return Relocation(best.element, best.score, f"{best.element} {best.reason}")


def _without_shared_testid(wanted: Element, candidates: Sequence[Element]) -> Element:
    """A test id proves nothing if controls with different labels share it."""
    is_shared = wanted.testid and len({label(each) for each in candidates if each.testid == wanted.testid}) > 1
    return replace(wanted, testid="") if is_shared else wanted


def _ranked(
    wanted: Element, candidates: Sequence[Element], remembered: bool, page_words: str
) -> list[_ScoredCandidate]:
    score = _by_memory if remembered else _by_words
    matches = filter(None, (score(wanted, candidate, page_words) for candidate in candidates))
    # A total order, so that the result does not depend on the order of the candidates.
    return sorted(matches, key=lambda match: (not match.element.in_modal, -match.score, _sort_key(match.element)))


def _tied_with(
    wanted: Element, best: _ScoredCandidate, others: Iterable[_ScoredCandidate], remembered: bool
) -> Element | None:
    """A runner-up that does something else and is not clearly behind."""
    for other in others:
        if best.element.in_modal and not other.element.in_modal:
            break
        if not _do_the_same(best.element, other.element) and not _has_clear_lead(wanted, best, other, remembered):
            return other.element
    return None


def is_same(remembered: Element, found: Element) -> bool:
    """Whether the element that a selector matches now is the one it matched in an earlier run."""
    if veto(remembered, found) or opposed(remembered.section, found.section):
        return False
    if _proof(remembered, found):
        return True
    if label(remembered) and label(found):
        return word_score(remembered, found) >= ALIKE
    # With no labels to compare, the selector is trusted unless a stable attribute differs.
    stable = ((remembered.key, found.key), (remembered.testid, found.testid), (address(remembered), address(found)))
    if any(ours and theirs and ours != theirs for ours, theirs in stable):
        return False
    return not (label(remembered) or label(found)) or same_stable_id(remembered, found)


def pick_remembered(remembered: Element, matches: Sequence[Element]) -> Element | None:
    """Among elements with the same label, the one that an earlier run used. Position never decides."""
    sections = {normal(match.section) for match in matches}
    left = [m for m in matches if not veto(remembered, m) and not _another_section(remembered, m, sections)]
    # A clue that fits every match, or none, is useless. The rest must all agree.
    useful = [clue for clue in _clues(remembered) if 0 < sum(map(bool, map(clue, matches))) < max(len(matches), 2)]
    left = sorted((match for match in left if all(clue(match) for clue in useful)), key=_sort_key)
    if useful and left and all(_do_the_same(left[0], other) for other in left[1:]):
        return left[0]
    return None


def _clues(remembered: Element) -> list[Callable[[Element], object]]:
    """Tests of whether an element shares an attribute with the remembered one."""
    return [
        lambda match: remembered.record and match.record and in_wanted_row(remembered, match),
        lambda match: remembered.section and normal(remembered.section) == normal(match.section),
        lambda match: same_address(remembered, match),
        lambda match: remembered.key and remembered.key == match.key,
        lambda match: remembered.testid and remembered.testid == match.testid,
        lambda match: remembered.submits and remembered.submits == match.submits,
        lambda match: same_stable_id(remembered, match),
    ]


def _by_words(wanted: Element, candidate: Element, page_words: str) -> _ScoredCandidate | None:
    words = word_score(wanted, candidate, page_words)
    if words < ALIKE:
        return None
    # Next, Save or Search in a step means the one in the page before the one in the site's header.
    generic = candidate.in_nav and key(terms(label(wanted))[0]) in vocabulary().actions
    return _ScoredCandidate(candidate, words - _NAV_PENALTY * generic, words, f'means the same as "{label(wanted)}"')


def _by_selector_words(wanted: Element, candidates: Sequence[Element], page_words: str) -> Relocation:
    """Uses the words in a selector that no longer matches. They are enough only for a field or a harmless control."""
    hint = spelled_out(wanted.id)
    if not hint:
        return Relocation(None, 0.0, "the selector contains no words, and no earlier run saw its element")
    found = relocate(replace(wanted, name=hint), candidates, remembered=False, page_words=page_words)
    if not (element := found.element):
        return found
    verbs = {key(term) for term in terms(label(element))} & vocabulary().actions
    acts = (
        element.submits.lower().startswith("post") or element.is_toggle or verbs - listed("looking") - listed("moving")
    )
    only_navigates = element.is_field or address(element) or verbs or element.expanded is not None
    if not element.is_field and (acts or not only_navigates):
        return Relocation.from_veto(element, "a selector's words are too weak to commit to an action")
    return Relocation(element, found.score * 0.8, f'{element} means the same as the selector\'s words, "{hint}"')


def _by_memory(wanted: Element, candidate: Element, page_words: str) -> _ScoredCandidate | None:
    words = word_score(wanted, candidate, page_words)
    proof = _proof(wanted, candidate)
    if proof:
        reason = f"has the same {proof} as before"
    elif words >= ALIKE and label(wanted) == label(candidate):
        reason = "is what this step used before"
    elif words >= ALIKE:
        reason = f'means the same as "{label(wanted)}" and resembles it most'
    elif same_stable_id(wanted, candidate) and (words >= _PARTLY_ALIKE or not (label(wanted) and label(candidate))):
        reason = "has the same id, and its label does not conflict"
    elif not label(wanted) and not label(candidate) and _same_icon(wanted, candidate):
        reason = "has no label, and the same classes as before"
    else:
        return None
    score = attribute_score(wanted, candidate, words)
    if not proof and (score < _MIN_ATTRIBUTE_SCORE or _leads_elsewhere(wanted, candidate)):
        return None
    return _ScoredCandidate(candidate, score, words, reason)


def _proof(wanted: Element, candidate: Element) -> str:
    """The name of a stable attribute that proves the two are one element whatever their labels, if any."""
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
    """The URL must be similar for a generic link ("Learn more"), and for a same-named link in the site's menu."""
    if not address(wanted) or not address(candidate):
        return False
    vague = all(key(term) in listed("vague_links") for term in terms(label(wanted)))
    return (vague or (candidate.in_nav and not wanted.in_nav)) and address_likeness(wanted, candidate) < 0.5


def _another_section(wanted: Element, candidate: Element, sections: set[str]) -> str | None:
    """The same label under another heading is another control, unless the heading was only reworded."""
    if not wanted.section or not candidate.section or likeness(wanted.section, candidate.section) >= ALIKE:
        return None
    reason = f'it is under "{candidate.section}", not "{wanted.section}"'
    if opposed(wanted.section, candidate.section):
        return reason
    if _proof(wanted, candidate) or same_stable_id(wanted, candidate):
        return None
    return reason if normal(wanted.section) in sections or commits(label(wanted)) else None


def _has_clear_lead(wanted: Element, best: _ScoredCandidate, other: _ScoredCandidate, remembered: bool) -> bool:
    if best.score - other.score < _MIN_LEAD and not (
        best.words == 1 and other.words <= 0.9 and best.score > other.score
    ):
        return False
    if not remembered:
        return True
    if other.words > best.words + _MIN_LEAD and not _proof(wanted, best.element):
        return False
    # Layout alone must not decide between two buttons with the same label.
    same_label = normal(label(best.element)) == normal(label(other.element))
    if same_label and best.element.tag == other.element.tag and not address(best.element):
        return pick_remembered(wanted, [best.element, other.element]) is best.element
    return True


def _nearest_miss(wanted: Element, candidates: Sequence[Element]) -> Element | None:
    """The closest fuzzy match, so that the message can say why it was rejected."""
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
    return min((candidate for score, candidate in near if score == nearest), key=_sort_key, default=None)


def _do_the_same(one: Element, other: Element) -> bool:
    return bool(one.effect) and one.effect == other.effect


def _sort_key(element: Element) -> tuple[bool, bool, int, int, str, str]:
    return not element.visible, not element.enabled, element.frame, element.ref, element.name, element.xpath


def _with_location(element: Element) -> str:
    place = element.record or element.section
    return f'{element} in "{place}"' if place else str(element)
