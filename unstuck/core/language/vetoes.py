"""Rules that forbid substituting one element for another, however similar the two are."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from unstuck.core.element import TOGGLE_ROLES, Element, without_anchor
from unstuck.core.language import risk
from unstuck.core.language.records import RecordId, Sameness, compare_records, in_wanted_row
from unstuck.core.language.synonyms import Comparison, compare, expanded, significant
from unstuck.core.language.vocabulary import Term, key, listed, stem, stems, terms, vocabulary
from unstuck.core.language.words import normal, tokens

_COMPATIBLE_ROLES = (
    frozenset({"button", "link", "menuitem", "tab", "clickable", "pixels"}),
    frozenset({"textbox", "searchbox", "spinbutton"}),
    frozenset({"combobox", "listbox", "radiogroup"}),
    TOGGLE_ROLES,
    frozenset({"option", "menuitem", "treeitem"}),
    frozenset({"text", "heading", "cell"}),
)
_NEGATING_PREFIXES = ("un", "de", "dis", "non", "in", "im", "anti")
_SIGNS = re.compile(r"[$£€¥₹]|(?<=\w)[+#%]+(?!\w)|(?<![\w-])[-<>](?=\s?\d)")
_PRICE = re.compile(r"[$£€¥₹]\s?\d[\d.,]*|\d[\d.,]*\s?(?:[$£€¥₹]|(?:usd|eur|gbp)\b)|\b(?:usd|eur|gbp) ?\d[\d.,]*")
_JOINS = re.compile(r"(?<=\w),? (?:and|&|\+|then|und|et|y|e|och|og) (?=\w)(?!continu|next|proceed|weiter)")
_COUNT = re.compile(r"\d+")


def veto(wanted: Element, candidate: Element, *, page_words: str = "") -> str | None:
    """Why `candidate` may not be used for `wanted`, or None. `page_words` are the page's title and main heading."""
    return (
        _another_role(wanted, candidate)
        or _another_record(wanted, candidate)
        or _another_address(wanted, candidate)
        or _another_label(wanted, candidate, page_words)
        or _another_key(wanted, candidate)
    )


def adds_meaning(added: str, *, is_field: bool) -> bool:
    """Whether a hint or a value after a name makes it another control's: "Password (again)", "Delete: all"."""
    words = _parts(terms(added))
    if is_field:
        return not words.isdisjoint(listed("twin_fields")) and len(tokens(added)) <= 3
    return any(not words.isdisjoint(listed(kind)) for kind in ("wider", "negations", "irreversible"))


def label(element: Element) -> str:
    return element.name or next(iter(element.aliases), "")


def commits(words: str) -> bool:
    """Whether the words name an action that destroys, pays or sends."""
    has_verb = not listed("irreversible").isdisjoint(map(key, terms(words)))
    return has_verb or risk.is_risky(words, "destructive", "paying", "sign_out")


def address(element: Element) -> str:
    """A link's URL without its scheme and tracking parameters. Empty for a link that only runs a script."""
    return _address(element.href.strip())


@lru_cache(maxsize=16384)
def _address(href: str) -> str:
    if href.endswith(("#", "#!")) or href.lower().startswith("javascript:"):
        return ""
    place, _, fragment = re.sub(r"^https?://(?:www\.)?", "", href).partition("#")
    path, _, query = place.partition("?")
    kept = [part for part in query.split("&") if part and _selects_page(part.partition("=")[0])]
    return (path.rstrip("/") or path) + ("?" + "&".join(sorted(kept)) if kept else "") + (fragment and f"#{fragment}")


def same_address(one: Element, other: Element) -> bool:
    return bool(one.href and other.href and address(one)) and address(one) == address(other)


def same_field(one: Element, other: Element) -> bool:
    """Compares `name` attributes, for fields only: radios, checkboxes and buttons share theirs with siblings."""
    return bool(one.key) and one.key == other.key and one.is_field and other.is_field


def same_button(one: Element, other: Element) -> bool:
    """Compares submit buttons by form and `name`. A generic name such as `action` or `commit` does not count."""
    distinctive = one.key and not re.search(
        r"action|commit|submit|button|btn|cmd|command|intent|^(op|do|go)$", one.key, re.I
    )
    return bool(distinctive and one.submits) and (one.submits, one.key) == (other.submits, other.key)


def opposed(wanted: str, seen: str) -> bool:
    """Whether one label says the opposite of the other, or names its counterpart (billing, shipping)."""
    found = compare(wanted, seen)
    lost, gained = _parts(found.lost), _parts(found.gained)
    if _has_antonyms(lost - gained, gained - lost):
        return True
    negations = listed("negations")
    if (found.shared or lost & gained) and bool(lost & negations) != bool(gained & negations):
        return True
    return _is_reversed(wanted, seen, found)


def _has_antonyms(ours: set[str], theirs: set[str]) -> bool:
    """Listed opposites, or a word and its negated form (lock, unlock)."""
    words = vocabulary()
    meant = theirs.union(*(words.same.get(word, ()) for word in theirs & words.actions)) - ours
    if any(words.opposites.get(word, frozenset()) & meant for word in ours):
        return True
    for plain, prefixed in ((ours, theirs), (theirs, ours)):
        roots = plain.union(*(words.same.get(word, ()) for word in plain))
        if any(prefix + root in prefixed for root in roots if len(root) > 2 for prefix in _NEGATING_PREFIXES):
            return True
    return False


def _is_reversed(wanted: str, seen: str, found: Comparison) -> bool:
    """Whether the direction changed, as from "USD to EUR" to "EUR to USD"."""
    if not any(key(term) in listed("directions") for term, _ in found.shared):
        return False
    partner = dict(found.shared)
    in_order = [partner[term] for term in terms(wanted) if term in partner]
    return in_order != [term for term in terms(seen) if term in in_order]


def _another_role(wanted: Element, candidate: Element) -> str | None:
    roles = {wanted.role, candidate.role}
    # A text box with suggestions has the role combobox, and is still typed into.
    typed_into = roles <= _COMPATIBLE_ROLES[1] | {"combobox"} and wanted.tag == candidate.tag == "input"
    if wanted.role and len(roles) > 1 and not typed_into and not any(roles <= family for family in _COMPATIBLE_ROLES):
        return f"its role is {candidate.role or 'unknown'}, not {wanted.role}"
    names_secret = bool(_parts(terms(label(wanted))) & listed("secrets"))
    if candidate.type == "password" and wanted.type != "password" and (wanted.type or not names_secret):
        return "it is a password field"
    if wanted.type == "password" and candidate.type != "password":
        return "it is not a password field"
    return None


def _another_record(wanted: Element, candidate: Element) -> str | None:
    if in_wanted_row(wanted, candidate):
        return None
    if not candidate.record:
        return f'it is outside the record "{wanted.record}"'
    return f'it belongs to another record, "{candidate.record}", not "{wanted.record}"'


def _another_address(wanted: Element, candidate: Element) -> str | None:
    # The host is left out, so that a port is not mistaken for a record's id.
    ours, theirs = (re.sub(r"^[^/?#]*[.:][^/?#]*/", "/", without_anchor(address(each))) for each in (wanted, candidate))
    if compare_records(RecordId(address=ours), RecordId(address=theirs)) is Sameness.DIFFERENT:
        return "its URL has a different number"
    return None


def _another_key(wanted: Element, candidate: Element) -> str | None:
    if wanted.is_field and wanted.key and candidate.key and opposed(wanted.key, candidate.key):
        return f'its form key "{candidate.key}" is the counterpart of "{wanted.key}"'
    return None


def _another_label(wanted: Element, candidate: Element, page_words: str) -> str | None:
    ours, theirs = label(wanted), label(candidate)
    if not ours or not theirs:
        unasked = theirs and commits(theirs) and not candidate.is_field and not _is_proven(wanted, candidate)
        return f'"{theirs}" commits to something that the wanted element did not name' if unasked else None
    if reason := _contradiction(wanted, candidate):
        return reason
    return None if normal(ours) == normal(theirs) else _changed_meaning(wanted, candidate, page_words)


def _contradiction(wanted: Element, candidate: Element) -> str | None:
    """Checks new aliases too: an accessible name can go stale while the visible text changes."""
    ours, theirs = label(wanted), label(candidate)
    is_field = wanted.is_field or candidate.is_field
    new_aliases = [] if is_field else [alias for alias in candidate.aliases if alias not in wanted.aliases]
    for shown in (theirs, *(alias for alias in new_aliases if commits(alias) or commits(ours))):
        if opposed(ours, shown):
            return f'"{shown}" is the opposite or counterpart of "{ours}"'
        if shown != theirs and listed("wider").intersection(stems(shown)).difference(stems(ours)):
            return f'"{shown}" is a wider action than "{ours}"'
    return None


def _changed_meaning(wanted: Element, candidate: Element, page_words: str) -> str | None:
    ours, is_field = label(wanted), wanted.is_field or candidate.is_field
    theirs = _without_added_price(ours, label(candidate))
    found = compare(ours, theirs)
    if _numbers_differ(ours, theirs, found, is_field):
        return f'"{label(candidate)}" has a different number from "{ours}"'
    if is_field:
        if (_parts(found.lost) ^ _parts(found.gained)) & listed("twin_fields") and not same_field(wanted, candidate):
            return f'"{theirs}" is the counterpart of "{ours}"'
    elif reason := _another_action(ours, theirs, found, page_words, _is_proven(wanted, candidate)):
        return f'"{label(candidate)}" {reason} "{ours}"'
    swapped = found.shared and significant(found.lost) and significant(found.gained)
    if swapped and not same_field(wanted, candidate) and (commits(theirs) or not same_address(wanted, candidate)):
        return f'"{theirs}" is about another object than "{ours}"'
    return None


def _without_added_price(ours: str, theirs: str) -> str:
    """A payment button may start to show its amount: Pay, Pay $40."""
    if _pays(ours) and not _PRICE.search(normal(ours)):
        return _PRICE.sub(" ", normal(theirs)).strip() or theirs
    return theirs


def _numbers_differ(ours: str, theirs: str, found: Comparison, is_field: bool) -> bool:
    if any(term[0][0].isdigit() for term in found.lost + found.gained):
        return True
    if found.shared and _SIGNS.findall(_without_badge(ours)) != _SIGNS.findall(_without_badge(theirs)):
        return not (is_field and not _SIGNS.search(ours))
    # A field has no count badge: "Guest (1)" is not "Guest (2)".
    numbers = [
        _COUNT.findall(text) if is_field else [w for w in stems(text) if w[0].isdigit()] for text in (ours, theirs)
    ]
    return all(numbers) and numbers[0] != numbers[1]


def _another_action(ours: str, theirs: str, found: Comparison, page_words: str, proven: bool) -> str | None:
    if reason := _changed_verbs(found, proven):
        return reason
    if not found.verbs or found.verbs <= listed("looking"):
        return None
    return _changed_scope(ours, theirs, found) or _riskier_object(ours, theirs, found, page_words)


def _changed_verbs(found: Comparison, proven: bool) -> str | None:
    lost, gained = _keys(found.lost) & vocabulary().actions, _keys(found.gained) & vocabulary().actions
    if lost and gained and not (proven and lost | gained <= listed("looking")):
        return "is another action than"
    if gained & listed("irreversible") or (found.verbs and gained - listed("looking")):
        return "is a wider action than"
    if found.shared and (lost & listed("irreversible") or (found.verbs and lost - listed("looking"))):
        return "does less than"
    return None


def _changed_scope(ours: str, theirs: str, found: Comparison) -> str | None:
    lost, gained = _keys(found.lost), _keys(found.gained)
    # What follows an "and" is a second action, even if its verb is not listed.
    if gained & listed("wider") or len(_JOINS.findall(normal(theirs))) > len(_JOINS.findall(normal(ours))):
        return "is a wider action than"
    if (lost | gained) & (listed("qualifiers") | listed("wider")):
        return "is another form of the action"
    object_changed = _gained_nouns(found) or lost - listed("this_one")
    if found.verbs & listed("dismissing") and len(found.shared) == 1 and object_changed:
        return "is another form of the action"
    return None


def _riskier_object(ours: str, theirs: str, found: Comparison, page_words: str) -> str | None:
    if not found.verbs & (listed("destructive") | listed("paying") | listed("open_ended")):
        return None
    nouns = _gained_nouns(found)
    # A page headed "Account" has many smaller things to delete, so the heading never implies such a noun.
    if nouns - expanded(page_words) or nouns & listed("never_implied"):
        return "may be a wider action than"
    if found.verbs & listed("destructive") and _plurals(theirs) > _plurals(ours):
        return "is a wider action than"
    return None


def _gained_nouns(found: Comparison) -> set[str]:
    return _keys(found.gained) - listed("glue") - listed("this_one")


def _keys(phrases: Iterable[Term]) -> set[str]:
    return set(map(key, phrases))


def _is_proven(wanted: Element, candidate: Element) -> bool:
    same_testid = bool(wanted.testid) and wanted.testid == candidate.testid
    return same_address(wanted, candidate) or same_testid or same_button(wanted, candidate)


def _pays(words: str) -> bool:
    return not listed("paying").isdisjoint(map(key, terms(words)))


def _plurals(words: str) -> int:
    return sum(word.endswith("s") and not stem(word).endswith("s") for word in tokens(words))


def _without_badge(text: str) -> str:
    return re.sub(r"\d\+", "", normal(text))


def _parts(phrases: Iterable[Term]) -> set[str]:
    return {part for term in phrases for part in (key(term), *term)}


def _selects_page(parameter: str) -> bool:
    return not parameter.startswith("utm_") and key(map(stem, tokens(parameter))) not in listed("tracking")
