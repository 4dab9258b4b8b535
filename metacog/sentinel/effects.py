"""Turns each step of an agent into what it did and what came of it, against a short memory."""

from __future__ import annotations

import re
from collections import OrderedDict, deque
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_REMEMBERED = 400
_NEAR_STATES = 6
_FAR = 6
_ADVERT_SHARE = 0.2
_LONGEST_TEXT = 20_000
_CLOCK = re.compile(
    r"\d(?:\d?:\d\d(?::\d\d)?(?:[.,]\d+)?|\d* ?(?:ms|s|secs?|seconds?|m|mins?|minutes?) ago|\d{9,12}\b)"
)
_ADVERT = re.compile(r"\b(?:ad|advert\w*|sponsored|promo\w*)\b[^\n.|]{0,80}")
_DIGIT = re.compile(r"\d")
_HANDLE = re.compile(r"^\[\w+\] (?=\S)")
_WORD = re.compile(r"[^\W\d_]{4,}")
_PLAIN_WORDS = frozenset(
    {"what", "which", "that", "this", "with", "from", "have", "find", "show", "tell", "then", "page"}
)
_KINDS = {
    "none": re.compile(r"^(none|noop|no_op|)$"),
    "type": re.compile(r"fill|type|input|select|check|upload|key|press|write"),
    "navigate": re.compile(r"go_?to|navigate|back|forward|reload|refresh|open|tab|visit"),
    "click": re.compile(r"click|tap|drag"),
}
WINDOW = 8
FEATURES = ("click", "type", "navigate", "still", "back", "new", "repeated", "new_url", "url_back", "failed", "far")


@dataclass(frozen=True, slots=True)
class Observed:
    """One step. The page's fields describe the page after the action."""

    action: str
    target: str = ""
    value: str = ""
    url: str = ""
    observation: str = ""
    state: str = ""
    error: str = ""


@dataclass(frozen=True, slots=True)
class Effect:
    kind: str
    # The page is as it was a step ago, as it was earlier, or as it never was. Just one holds.
    still: bool
    back: bool
    new: bool
    # The action has been made before; and it led to this same page then.
    repeated: bool
    retraced: bool
    new_url: bool
    url_back: bool
    # It reported an error, and brought nothing new.
    failed: bool
    # The page or the target has a word of the goal that was not on the page before.
    nearer: bool
    # It is several steps since anything was typed, or an action used before brought something new.
    far: bool

    @property
    def features(self) -> tuple[bool, ...]:
        return tuple(self.kind == name if name in _KINDS else getattr(self, name) for name in FEATURES)


class _Look(NamedTuple):
    url: str
    action: int
    raw: int
    lines: frozenset[str]
    words: frozenset[str]
    state: int


class _Recent(OrderedDict[object, object]):
    def met(self, key: object) -> bool:
        known = key in self
        self[key] = self.pop(key, key)
        if len(self) > _REMEMBERED:
            self.popitem(last=False)
        return known


@lru_cache(maxsize=256)
def kind_of(action: str) -> str:
    return next((kind for kind, words in _KINDS.items() if words.search(action[:40].lower())), "other")


class EffectReader:
    def __init__(self, goal: str = "") -> None:
        self._goal = frozenset(word[:5] for word in _WORD.findall(goal.lower()) if word not in _PLAIN_WORDS)
        self._states, self._actions, self._pairs, self._urls = (_Recent() for _ in range(4))
        self._near: deque[_Look] = deque(maxlen=_NEAR_STATES)
        self._state: object = None
        self._unanchored = 0
        self._url, self._shown = "", frozenset[str]()

    def read(self, step: Observed) -> Effect:
        action = hash((step.action, _HANDLE.sub("", step.target), step.value))
        url = step.url if "#/" in step.url or "#!" in step.url else step.url.partition("#")[0]
        text = step.observation[:_LONGEST_TEXT].lower()
        state = self._identify(step, action, url, text)
        still, known = state == self._state, self._states.met(state)
        moved, url_known = bool(url) and url != self._url, self._urls.met(hash(url))
        shown = frozenset(stem for stem in self._goal if stem in text)
        nearer = bool(shown - self._shown) or any(stem in f"{step.target} {step.value}".lower() for stem in self._goal)
        self._state, self._url, self._shown = state, url, shown
        kind, repeated = kind_of(step.action), self._actions.met(action)
        self._unanchored = 0 if kind == "type" or (repeated and not known) else self._unanchored + 1
        return Effect(
            kind,
            still=still,
            back=known and not still,
            new=not known,
            repeated=repeated,
            retraced=self._pairs.met((action, state)),
            new_url=moved and not url_known,
            url_back=moved and url_known,
            failed=bool(step.error) and known,
            nearer=nearer,
            far=self._unanchored > _FAR,
        )

    def _identify(self, step: Observed, action: int, url: str, text: str) -> object:
        """Equal for two looks at one page, whatever its clock and its adverts show."""
        if not text:
            # With nothing known of the page, only what the agent does can repeat.
            return hash(step.state) if step.state else hash((url, action))
        steady = _CLOCK.sub("", text)
        if "ad" in steady or "sponsored" in steady or "promo" in steady:
            steady = _ADVERT.sub("", steady)
        look = _Look(
            url,
            action,
            hash(step.observation),
            frozenset(steady.splitlines()),
            frozenset(steady.split()),
            hash(step.state or (url, steady, step.observation[_LONGEST_TEXT:])),
        )
        for earlier in reversed(self._near):
            # Where the text is the very same, only the caller's own hash can tell what changed beyond it.
            noise = earlier.raw != look.raw and len(step.observation) <= _LONGEST_TEXT
            # After another action, only one line may have changed: a second would be its effect.
            noise = noise and (earlier.action == action or len(look.lines - earlier.lines) <= 1)
            if noise and earlier.url == look.url and _differs_by_noise(earlier.words, look.words):
                look = look._replace(state=earlier.state)
                break
        self._near.append(look)
        return look.state


def _differs_by_noise(old: frozenset[str], new: frozenset[str]) -> bool:
    """A few words swapped for others are an advert. A changed number, or words only added or removed, is progress."""
    gone, come = old - new, new - old
    if not gone or not come:
        return not gone and not come
    return (
        len(come) <= _ADVERT_SHARE * len(new) and not _DIGIT.search("".join(come)) and not _DIGIT.search("".join(gone))
    )
