"""Classifies each step of an agent by its action and its effect, compared with recent steps."""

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
# Actions that differ only by a number are one routine when they paginate, or process a list of items.
_SERIES = re.compile(
    r"^\W*(link|button)?\W*(page )?0\W*$|://|^/|approve|delete|edit|mark|save|ship|archive|order|row|item"
)
_HANDLE = re.compile(r"^\[\w+\] (?=\S)")
_WORD = re.compile(r"[^\W\d_]{4,}")
_STOP_WORDS = frozenset(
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
    # Exactly one is true: the page is unchanged, is back in an earlier state, or is in a new state.
    still: bool
    back: bool
    new: bool
    # `repeated`: the action was taken before. `retraced`: it also led to this same page then.
    repeated: bool
    retraced: bool
    # It is repeated, or it is the next of a numbered series.
    habitual: bool
    new_url: bool
    url_back: bool
    # It reported an error, and reached no new state.
    failed: bool
    # The page or the target has a word of the goal that was not on the page before.
    nearer: bool
    # Several steps have passed since anything was typed, or since a habitual action reached a new state.
    far: bool

    @property
    def features(self) -> tuple[bool, ...]:
        return tuple(self.kind == name if name in _KINDS else getattr(self, name) for name in FEATURES)


class _PageText(NamedTuple):
    url: str
    action: int
    raw: int
    text: str
    state: int


class _Recent(OrderedDict[object, object]):
    def check_and_add(self, key: object) -> bool:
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
        self._goal = frozenset(word[:5] for word in _WORD.findall(goal.lower()) if word not in _STOP_WORDS)
        self._states, self._actions, self._pairs, self._urls = (_Recent() for _ in range(4))
        self._near: deque[_PageText] = deque(maxlen=_NEAR_STATES)
        self._state: object = None
        self._since_routine = 0
        self._url, self._shown = "", frozenset[str]()

    def read(self, step: Observed) -> Effect:
        action = hash((step.action, _HANDLE.sub("", step.target), step.value))
        url = steady(step.url if re.search(r"#.*[/!=\d]", step.url) else step.url.partition("#")[0])
        state = self._identify(step, action, url)
        still, known = state == self._state, self._states.check_and_add(state)
        moved, url_known = bool(url) and url != self._url, self._urls.check_and_add(hash(url))
        self._state, self._url = state, url
        kind, repeated = kind_of(step.action), self._actions.check_and_add(action)
        habitual = self._continues_series(step) or repeated
        # Many agents' page text leaves out field values, so typing looks like no change.
        if kind == "type" and not repeated and not step.state and not step.error:
            still = known = False
        self._since_routine = 0 if kind == "type" or (habitual and not known) else self._since_routine + 1
        return Effect(
            kind,
            still=still,
            back=known and not still,
            new=not known,
            repeated=repeated,
            habitual=habitual,
            retraced=self._pairs.check_and_add((action, state)),
            new_url=moved and not url_known,
            url_back=moved and url_known,
            failed=bool(step.error) and known,
            nearer=self._approaches_goal(step),
            far=self._since_routine > _FAR,
        )

    def _approaches_goal(self, step: Observed) -> bool:
        """Whether the action uses a word of the goal, or the page shows one that the last page did not."""
        text = step.observation[:_LONGEST_TEXT].lower()
        before, self._shown = self._shown, frozenset(stem for stem in self._goal if stem in text)
        return bool(self._shown - before) or any(stem in f"{step.target} {step.value}".lower() for stem in self._goal)

    def _continues_series(self, step: Observed) -> bool:
        """Whether an earlier action differed from this one only by a number."""
        numbered = _NUMBER.sub("0", f"{_HANDLE.sub('', step.target)} {step.value}"[:200].lower()).strip()
        return bool(_SERIES.search(numbered)) and self._actions.check_and_add((step.action, numbered))

    def _identify(self, step: Observed, action: int, url: str) -> object:
        """A key that is equal for two snapshots of one page, whatever its clocks and ads show."""
        if not step.observation:
            # With no page text, only the agent's actions can be seen to repeat.
            return hash(step.state) if step.state else hash((url, action))
        text = steady(step.observation[:_LONGEST_TEXT]) + step.observation[_LONGEST_TEXT:]
        snapshot = _PageText(url, action, hash(step.observation), text, hash(step.state or (url, text)))
        earlier = self._same_page_as(snapshot)
        self._near.append(snapshot._replace(state=earlier.state) if earlier else snapshot)
        return self._near[-1].state

    def _same_page_as(self, now: _PageText) -> _PageText | None:
        """A recent snapshot that differs from this one only by noise."""
        # If the raw text is identical, only the caller's own hash can show whether the page changed.
        others = [each for each in reversed(self._near) if each.url == now.url and each.raw != now.raw]
        if same := next((each for each in others if each.text == now.text), None):
            return same
        for each in others[:1] + [each for each in others[1:] if each.action == now.action][:1]:
            # After a different action only one line may differ: a second would be that action's effect.
            if differs_by_advert(each.text, now.text, most_lines=3 if each.action == now.action else 1):
                return each
        return None
