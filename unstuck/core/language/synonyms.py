"""How alike two labels are in meaning, and how likely one leads toward the other."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from unstuck.core.language.vocabulary import Term, key, listed, stems, terms, vocabulary

# From this likeness up, the words alone may name a substitute.
ALIKE = 0.7


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two labels, phrase by phrase."""

    shared: tuple[tuple[Term, Term], ...]
    # What only the wanted label says, and what only the seen one says.
    lost: tuple[Term, ...]
    gained: tuple[Term, ...]

    @property
    def verbs(self) -> frozenset[str]:
        """The actions that both labels name."""
        return frozenset(key(term) for pair in self.shared for term in pair) & vocabulary().actions


@lru_cache(maxsize=16384)
def compare(wanted: str, seen: str) -> Comparison:
    words = vocabulary()
    lost, gained = list(terms(wanted)), list(terms(seen))
    if _bare(wanted) == _bare(seen):
        return Comparison(tuple((term, term) for term in lost), (), ())
    for ours in (key(stems(wanted)), key(map(key, lost))):
        if ours in words.alone and words.alone[ours] & {key(stems(seen)), key(map(key, gained))}:
            return Comparison(((stems(wanted), stems(seen)),), (), ())
    shared: list[tuple[Term, Term]] = []
    for links in (None, words.same, words.with_object):
        if links is words.with_object and not shared:
            break
        for term in tuple(lost):
            accepted = (key(term),) if links is None else links.get(key(term), ())
            if match := next((other for other in gained if key(other) in accepted), None):
                shared.append((term, match))
                lost.remove(term)
                gained.remove(match)
    # "Export as CSV" is "Export CSV", but "Save as" is not "Save".
    if lost + gained == [("as",)] and "as" not in (stems(wanted)[-1], stems(seen)[-1]):
        return Comparison(tuple(shared), (), ())
    return Comparison(tuple(shared), tuple(lost), tuple(gained))


def telling(extra: tuple[Term, ...], context: str = "") -> list[str]:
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

    Nouns that `context` holds, such as the page's heading, may come and go: Add is Add customer under "Customers".
    """
    if not stems(wanted) or not stems(seen):
        return 0.0
    if _run_together(stems(wanted)) == _run_together(stems(seen)):
        return 1.0
    # Most of a page is unrelated, and this finds that out cheaply.
    if _related(wanted).isdisjoint(
        (*stems(seen), *map(key, terms(seen)), key(stems(seen)), key(map(key, terms(seen))))
    ):
        return 0.0
    found = compare(wanted, seen)
    if all(key(term) in listed("glue") for term, _ in found.shared) and (found.lost or found.gained):
        return 0.0
    score = 0.96 if all(key(one) == key(other) for one, other in found.shared) else 0.9
    if _are_alternatives(wanted, found.lost, found.gained) or _are_alternatives(seen, found.gained, found.lost):
        return score - 0.12
    lost, gained = telling(found.lost, context), telling(found.gained, context)
    if not found.verbs:
        lost, gained = ([word for word in side if word not in listed("prompts")] for side in (lost, gained))
    if not lost and not gained:
        sides = sum(any(key(term) not in listed("glue") for term in side) for side in (found.lost, found.gained))
        # Words that are harmless to add are not harmless to swap: Order name, Order number.
        return 0.5 if sides == 2 else score - 0.08 * sides
    overlap = len(found.shared) / (len(found.shared) + len(lost) + len(gained))
    if lost and gained:
        return 0.5 * overlap
    extra = lost or gained
    if not listed("qualifiers").isdisjoint(extra) or not vocabulary().actions.isdisjoint(extra):
        return 0.5 * overlap
    # A verb may be given its object. A noun with a new modifier is another thing: Email, Manager's email.
    leads_with_verb = key(terms(seen)[0]) in found.verbs and key(terms(wanted)[0]) in found.verbs
    if found.verbs & listed("moving") and "to" not in stems(wanted) + stems(seen) and ":" not in wanted + seen:
        return 0.5 * overlap
    if leads_with_verb and len(extra) <= 2:
        if gained and (len(found.shared) == 1 or found.verbs & listed("gentle")):
            return score - 0.16
        if lost and found.verbs & listed("gentle"):
            return score - 0.18
    return 0.3 + 0.4 * overlap


def scent(wanted: str, seen: str) -> float:
    """How likely a menu, tab or link named `seen` leads toward `wanted`, from 0 to 1."""
    if not stems(wanted) or not stems(seen):
        return 0.0
    words = vocabulary()
    offered = expanded(seen) - listed("glue")
    sought = [term for term in terms(wanted) if key(term) not in listed("glue")]
    clues = [0.15] if offered & listed("holders") else []
    for term in sought:
        own = {key(term), *term, *words.same.get(key(term), ())} - listed("glue")
        # The thing says more about where to look than what is done to it.
        weight = 0.6 if key(term) in words.actions and len(sought) > 1 else 1.0
        if own & offered:
            clues.append(0.7 * weight)
        elif any(words.leads_to.get(word, frozenset()) & offered for word in own):
            clues.append(0.45 * weight)
    doubt = 1.0
    for clue in clues:
        doubt *= 1 - clue
    return max(likeness(wanted, seen), min(1 - doubt, 0.85))


@lru_cache(maxsize=1024)
def _related(text: str) -> frozenset[str]:
    """Every word or phrase that `compare` could pair with one in the text."""
    words = vocabulary()
    wholes = {key(stems(text)), key(map(key, terms(text)))}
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
