"""Indexes the word lists of synonyms.toml on first use, and splits labels into phrases."""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from unstuck.core.language import risk
from unstuck.core.language.additions import ADDED
from unstuck.core.language.words import normal, tokens

# A phrase as the stems of its words. Lists are keyed by the stems run together, so "log in" is "login".
Term = tuple[str, ...]
Links = dict[str, frozenset[str]]

# The kinds of risk that a substitute may neither gain nor lose.
IRREVERSIBLE = ("destructive", "paying", "sending", "sign_out")

_LONGEST_PHRASE = 5
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_COUNT = re.compile(r"\d{1,3}(?:,\d{3})*\+?(?: (?:new|unread|items?|results?))?")


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The tables of synonyms.toml, which describes each of them."""

    same: Links
    alone: Links
    with_object: Links
    leads_to: Links
    opposites: Links
    actions: frozenset[str]
    phrases: frozenset[str]
    lists: dict[str, frozenset[str]]


def key(term: Iterable[str]) -> str:
    return "".join(term)


def listed(name: str) -> frozenset[str]:
    """One of the `[lists]` of synonyms.toml, or the verbs of an irreversible kind of risk, as keys."""
    return vocabulary().lists[name]


def has_known_word(label: str) -> bool:
    """If it has none, the vetoes' silence about a label means nothing."""
    known = vocabulary()
    tables = (known.same, known.alone, known.with_object, known.leads_to, known.opposites, known.actions)
    return any(key(term) in table for term in terms(label) for table in (*tables, *known.lists.values()))


@lru_cache(maxsize=32768)
def stem(word: str) -> str:
    """One form for singular and plural, and for British and American spelling."""
    irregular: dict[str, str] = _data()["stems"]
    if word in irregular or len(word) < 4:
        return irregular.get(word, word)
    if word.endswith(("sses", "xes", "ches", "shes")):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if len(word) > 5:
        word = re.sub(r"is(?=(?:e|ed|ing|ation|er)$)", "iz", re.sub(r"our(?=$|ite)", "or", word))
    return irregular.get(word, word[:-2] + "y" if word.endswith("ie") else word)


@lru_cache(maxsize=32768)
def stems(text: str) -> Term:
    """The stems of a label without its count badge and hints. A label of symbols alone is its own stem."""
    plain = normal(text)
    if "(" in plain or "[" in plain:
        plain = _BRACKETED.sub(lambda found: " " if _is_count_or_hint(found[1]) else found[0], plain).strip() or plain
    words = tuple(stem(word) for word in tokens(plain.replace("&", " and ")))
    if len(words) > 1 and _COUNT.fullmatch(words[-1]) and key(words[:-1]) in listed("counted"):
        return words[:-1]
    return words or ((plain,) if plain else ())


@lru_cache(maxsize=32768)
def terms(text: str) -> tuple[Term, ...]:
    """The label as known phrases, longest first, and single words. Filler is left out."""
    words, phrases, filler = stems(text), vocabulary().phrases, listed("filler")
    found: list[Term] = []
    start = 0
    while start < len(words):
        term: Term = words[start : start + 1]
        whole = bare = words[start]
        # The "A" of "Plan A" or "A4" is not an article.
        is_letter = len(whole) == 1 and not key(words[start + 1 : start + 2]).isalpha()
        end = start + 1
        for at in range(start + 1, min(len(words), start + _LONGEST_PHRASE)):
            whole += words[at]
            bare += "" if words[at] in filler else words[at]
            if whole in phrases:
                term, end = words[start : at + 1], at + 1
            elif bare in phrases and words[at] not in filler:
                term, end = (words[start], *(w for w in words[start + 1 : at + 1] if w not in filler)), at + 1
        if len(term) > 1 or term[0] not in filler or is_letter:
            found.append(term)
        start = end
    return tuple(found) or tuple((word,) for word in words)


def _is_count_or_hint(text: str) -> bool:
    return bool(_COUNT.fullmatch(text)) or not listed("hints").isdisjoint(map(stem, tokens(text)))


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files("unstuck.core.language").joinpath("synonyms.toml").read_text(encoding="utf-8"))


def _keys(phrases: str) -> frozenset[str]:
    parts = (part.strip() for part in phrases.replace("\n", ",").split(","))
    return frozenset(key(map(stem, tokens(part))) or normal(part) for part in parts if part)


def _links(*blocks: str) -> Links:
    """`a, b` links all with all; `a > b` links left to right; `a | b` links each side with the other sides."""
    links: defaultdict[str, set[str]] = defaultdict(set)
    for line in "\n".join(blocks).splitlines():
        sides = [_keys(side) for side in re.split(r" [>|] ", line)]
        for side in sides[:1] if " > " in line else sides:
            others = side if len(sides) == 1 else frozenset().union(*sides) - side
            for phrase in side:
                links[phrase] |= others
    return {phrase: frozenset(others) for phrase, others in links.items()}


@cache
def vocabulary() -> Vocabulary:
    data = _data()
    groups = data["same"]
    same, alone, with_object = (
        _links(*groups.values(), *ADDED["same"]),
        _links(data["alone"]),
        _links(data["with_object"]),
    )
    lists = {name: _keys(words) for name, words in data["lists"].items()}
    # A verb's synonyms and translations belong to its lists too.
    for name in ("looking", "object_optional", "moving", "dismissing", "open_ended"):
        lists[name] = lists[name].union(*(same.get(verb, ()) for verb in lists[name]))
    lists |= {kind: _keys(",".join(risk.verbs(kind))) for kind in IRREVERSIBLE}
    lists["irreversible"] = frozenset().union(*(lists[kind] for kind in IRREVERSIBLE))
    actions = _keys(groups["actions"]) | lists["irreversible"] | lists["other_actions"]
    phrases = actions.union(same, with_object, lists["qualifiers"], lists["harmless"])
    return Vocabulary(
        same, alone, with_object, _links(data["leads_to"]), _links(data["opposites"]), actions, phrases, lists
    )
