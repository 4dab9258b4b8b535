"""Scores how similar two labels are in meaning, and how likely a link is to lead to a target."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from unstuck.core.language.vocabulary import Links, Term, key, listed, stems, terms, vocabulary

# From this score up, the label alone is enough to choose a substitute.
ALIKE = 0.7


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two labels, phrase by phrase."""

    shared: tuple[tuple[Term, Term], ...]
    # The phrases that only the wanted label has, and those that only the seen label has.
    lost: tuple[Term, ...]
    gained: tuple[Term, ...]

    @property
    def verbs(self) -> frozenset[str]:
        """The actions that both labels name."""
        return frozenset(key(term) for pair in self.shared for term in pair) & vocabulary().actions


@lru_cache(maxsize=16384)
def compare(wanted: str, seen: str) -> Comparison:
    """Pairs the phrases of two labels that are equal or synonyms."""
    lost, gained = list(terms(wanted)), list(terms(seen))
    if _bare(wanted) == _bare(seen):
        return Comparison(tuple((term, term) for term in lost), (), ())
    words = vocabulary()
    if any(words.alone.get(ours, frozenset()) & _whole_label_keys(seen) for ours in _whole_label_keys(wanted)):
        return Comparison(((stems(wanted), stems(seen)),), (), ())
    shared = _take_pairs(lost, gained, None) + _take_pairs(lost, gained, words.same)
    if shared:
        shared += _take_pairs(lost, gained, words.with_object)
    # "Export as CSV" is "Export CSV", but "Save as" is not "Save".
    if lost + gained == [("as",)] and "as" not in (stems(wanted)[-1], stems(seen)[-1]):
        return Comparison(tuple(shared), (), ())
    return Comparison(tuple(shared), tuple(lost), tuple(gained))


def _take_pairs(ours: list[Term], theirs: list[Term], links: Links | None) -> list[tuple[Term, Term]]:
    """Removes and returns the phrases that `links` relates, or the equal ones if it is None."""
    pairs = []
    for term in tuple(ours):
        accepted = (key(term),) if links is None else links.get(key(term), ())
        if match := next((other for other in theirs if key(other) in accepted), None):
            pairs.append((term, match))
            ours.remove(term)
            theirs.remove(match)
    return pairs


@lru_cache(maxsize=16384)
def _whole_label_keys(text: str) -> frozenset[str]:
    """The label as one key, with and without its filler."""
    return frozenset({key(stems(text)), key(map(key, terms(text)))})


def significant(extra: tuple[Term, ...], context: str = "") -> list[str]:
    """The phrases that add meaning: not glue, not harmless, and not what `context` already says."""
    known = expanded(context) - listed("qualifiers") - vocabulary().actions if context else frozenset()
    glue, harmless = listed("glue"), listed("harmless")
    return [word for word in map(key, extra) if word not in glue and word not in harmless and word not in known]


@lru_cache(maxsize=1024)
def expanded(text: str) -> frozenset[str]:
    """The words and phrases of a text, with their synonyms."""
    own = frozenset(map(key, terms(text)))
    return own.union(stems(text), *(vocabulary().same.get(word, ()) for word in own)) - listed("filler")


def likeness(wanted: str, seen: str, *, context: str = "") -> float:
    """1 for the same words, about 0.9 for synonyms, `ALIKE` or more with harmless additions, 0 for unrelated.

    Nouns in `context`, such as the page's heading, are ignored: under "Customers", Add matches Add customer.
    """
    if not stems(wanted) or not stems(seen):
        return 0.0
    if _run_together(stems(wanted)) == _run_together(stems(seen)):
        return 1.0
    # A cheap early exit, since most labels on a page are unrelated.
    if _related(wanted).isdisjoint((*stems(seen), *map(key, terms(seen)), *_whole_label_keys(seen))):
        return 0.0
    found = compare(wanted, seen)
    if all(key(term) in listed("glue") for term, _ in found.shared) and (found.lost or found.gained):
        return 0.0
    return _score_comparison(wanted, seen, found, context)


def _score_comparison(wanted: str, seen: str, found: Comparison, context: str) -> float:
    score = 0.96 if all(key(one) == key(other) for one, other in found.shared) else 0.9
    if _are_alternatives(wanted, found.lost, found.gained) or _are_alternatives(seen, found.gained, found.lost):
        return score - 0.12
    lost, gained = _differences(found, context)
    if not lost and not gained:
        return _score_harmless_changes(found, score)
    overlap = len(found.shared) / (len(found.shared) + len(lost) + len(gained))
    if (
        (lost and gained)
        or _leads_elsewhere(wanted, seen, found)
        or _changes_meaning(wanted, seen, found, lost or gained)
    ):
        return 0.5 * overlap
    if _only_object_differs(wanted, seen, found, lost, gained):
        return score - (0.16 if gained else 0.18)
    return 0.3 + 0.4 * overlap


def _differences(found: Comparison, context: str) -> tuple[list[str], list[str]]:
    """The significant phrases that were lost, and those that were gained."""
    ignored = frozenset() if found.verbs else listed("prompts")
    lost, gained = (
        [word for word in significant(side, context) if word not in ignored] for side in (found.lost, found.gained)
    )
    return lost, gained


def _score_harmless_changes(found: Comparison, score: float) -> float:
    sides = sum(any(key(term) not in listed("glue") for term in side) for side in (found.lost, found.gained))
    # Words that are harmless to add are not harmless to swap: Order name, Order number.
    return 0.5 if sides == 2 else score - 0.08 * sides


def _changes_meaning(wanted: str, seen: str, found: Comparison, extra: list[str]) -> bool:
    """Whether the extra words qualify the action, add another, or give Next or Back an object ("Next month")."""
    if not listed("qualifiers").isdisjoint(extra) or not vocabulary().actions.isdisjoint(extra):
        return True
    has_destination = "to" in stems(wanted) + stems(seen) or ":" in wanted + seen
    return bool(found.verbs & listed("moving")) and not has_destination


def _leads_elsewhere(wanted: str, seen: str, found: Comparison) -> bool:
    """Each names a destination of its own, however plain its word: Go to page, Go to shop."""
    has_own = all(any(key(term) not in listed("glue") for term in side) for side in (found.lost, found.gained))
    return has_own and "to" in stems(wanted) and "to" in stems(seen)


def _only_object_differs(wanted: str, seen: str, found: Comparison, lost: list[str], gained: list[str]) -> bool:
    """A verb may gain its object. A noun with a new modifier is another thing: Email, Manager's email."""
    starts_with_verb = key(terms(seen)[0]) in found.verbs and key(terms(wanted)[0]) in found.verbs
    if not starts_with_verb or len(lost or gained) > 2:
        return False
    return bool(found.verbs & listed("object_optional")) or (bool(gained) and len(found.shared) == 1)


def scent(wanted: str, seen: str) -> float:
    """How likely a menu, tab or link named `seen` leads toward `wanted`, from 0 to 1."""
    if not stems(wanted) or not stems(seen):
        return 0.0
    words = vocabulary()
    offered = expanded(seen) - listed("glue")
    sought = [term for term in terms(wanted) if key(term) not in listed("glue")]
    clues = [0.15] if offered & listed("containers") else []
    for term in sought:
        own = {key(term), *term, *words.same.get(key(term), ())} - listed("glue")
        # The noun says more about where to look than the verb does.
        weight = 0.6 if key(term) in words.actions and len(sought) > 1 else 1.0
        if own & offered:
            clues.append(0.7 * weight)
        elif any(words.leads_to.get(word, frozenset()) & offered for word in own):
            clues.append(0.45 * weight)
    all_mislead = math.prod(1 - clue for clue in clues)
    return max(likeness(wanted, seen), min(1 - all_mislead, 0.85))


@lru_cache(maxsize=1024)
def _related(text: str) -> frozenset[str]:
    """Every word or phrase that `compare` could pair with one in the text."""
    words = vocabulary()
    wholes = _whole_label_keys(text)
    return expanded(text).union(wholes, stems(text), *(words.alone.get(whole, ()) for whole in wholes))


@lru_cache(maxsize=16384)
def _run_together(words: Term) -> str:
    return "".join([f" {word} " if word[0].isdigit() else word for word in words])


@lru_cache(maxsize=16384)
def _bare(text: str) -> str:
    """The label without filler, except a last single letter, as in "Plan A"."""
    words, filler = stems(text), listed("filler")
    kept = [
        word
        for word, after in zip(words, (*words[1:], "0"), strict=False)
        if word not in filler or (len(word) == 1 and after[0].isdigit())
    ]
    return _run_together(tuple(kept) or words)


def _are_alternatives(label: str, extra: tuple[Term, ...], other_extra: tuple[Term, ...]) -> bool:
    """Whether the label only offers more choices, as "Username or email" does."""
    if other_extra or not any(key(term) in listed("alternatives") for term in extra):
        return False
    return len(extra) <= 3 and vocabulary().actions.isdisjoint(map(key, terms(label)))
