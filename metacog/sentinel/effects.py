"""Turns each step of an agent into what it did and what came of it, against a short memory."""

from __future__ import annotations

import re
from collections import OrderedDict, deque
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from unstuck.metacog.sentinel.noise import differs_by_advert, steady

_REMEMBERED = 400
_NEAR_STATES = 6
_FAR = 6
_LONGEST_TEXT = 20_000
_NUMBER = re.compile(r"\d+")
# Actions that differ only by a number are one routine when they page, or deal with item after item.
_COUNTS_ON = re.compile(
    r"^\W*(link|button)?\W*(page )?0\W*$|://|^/|approve|delete|edit|mark|save|ship|archive|order|row|item"
)
_HANDLE = re.compile(r"^\[\w+\] (?=\S)")
_WORD = re.compile(r"[^\W\d_]{4,}")
_PLAIN_WORDS = frozenset(
    {"what", "which", "that", "this", "with", "from", "have", "find", "show", "tell", "then", "page"}
)
_KINDS = {
    "none": re.compile(r"^(none|noop|no_op|)$"),
    "type": re.compile(r"fill|type|input|select|check|upload|key|press|write"),
    "navigate": re.compile(r"go_?to|navigate|back|forward|reload|refresh|open|tab|visit|scroll"),
    "click": re.compile(r"click|tap|drag"),
}
WINDOW = 8
FEATURES = ("click", "type", "navigate", "still", "back", "new", "habitual", "new_url", "url_back", "failed", "far")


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
    # It is repeated, or it is the next of a numbered series.
    habitual: bool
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
    text: str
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
        url = steady(step.url if re.search(r"#.*[/!=\d]", step.url) else step.url.partition("#")[0])
        text = step.observation[:_LONGEST_TEXT].lower()
        state = self._identify(step, action, url)
        still, known = state == self._state, self._states.met(state)
        moved, url_known = bool(url) and url != self._url, self._urls.met(hash(url))
        shown = frozenset(stem for stem in self._goal if stem in text)
        nearer = bool(shown - self._shown) or any(stem in f"{step.target} {step.value}".lower() for stem in self._goal)
        self._state, self._url, self._shown = state, url, shown
        kind, repeated = kind_of(step.action), self._actions.met(action)
        numbered = _NUMBER.sub("0", f"{_HANDLE.sub('', step.target)} {step.value}"[:200].lower()).strip()
        habitual = (bool(_COUNTS_ON.search(numbered)) and self._actions.met((step.action, numbered))) or repeated
        # Many agents' text of a page leaves out what its fields hold.
        if kind == "type" and not repeated and not step.state and not step.error:
            still = known = False
        self._unanchored = 0 if kind == "type" or (habitual and not known) else self._unanchored + 1
        return Effect(
            kind,
            still=still,
            back=known and not still,
            new=not known,
            repeated=repeated,
            habitual=habitual,
            retraced=self._pairs.met((action, state)),
            new_url=moved and not url_known,
            url_back=moved and url_known,
            failed=bool(step.error) and known,
            nearer=nearer,
            far=self._unanchored > _FAR,
        )

    def _identify(self, step: Observed, action: int, url: str) -> object:
        """Equal for two looks at one page, whatever its clock and its adverts show."""
        if not step.observation:
            # With nothing known of the page, only what the agent does can repeat.
            return hash(step.state) if step.state else hash((url, action))
        text = steady(step.observation[:_LONGEST_TEXT]) + step.observation[_LONGEST_TEXT:]
        look = _Look(url, action, hash(step.observation), text, hash(step.state or (url, text)))
        # Where the text is the very same, only the caller's own hash can tell what changed beyond it.
        others = [each for each in reversed(self._near) if each.url == url and each.raw != look.raw]
        twin = next((each for each in others if each.text == text), None)
        # After another action, only one line may have changed: a second would be its effect.
        for each in [] if twin else others[:1] + [each for each in others[1:] if each.action == action][:1]:
            if not twin and differs_by_advert(each.text, text, most_lines=3 if each.action == action else 1):
                twin = each
        self._near.append(look._replace(state=twin.state) if twin else look)
        return self._near[-1].state
