"""Key names for `press`, in Playwright's spelling."""

from __future__ import annotations

import re
import string

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks.suggest import nearest, shown

_MODIFIERS = ("Control", "Shift", "Alt", "Meta", "ControlOrMeta")
_SIDED = tuple(name + side for name in _MODIFIERS[:4] for side in ("Left", "Right"))
_NAMED = """
    Enter Tab Escape Space Backspace Delete Insert Home End PageUp PageDown ArrowUp ArrowDown ArrowLeft ArrowRight
    CapsLock NumLock ScrollLock Pause PrintScreen ContextMenu AltGraph Backquote Minus Equal Backslash BracketLeft
    BracketRight Semicolon Quote Comma Period Slash NumpadAdd NumpadSubtract NumpadMultiply NumpadDivide
    NumpadDecimal NumpadEnter
"""
_KEYS = (
    *_MODIFIERS,
    *_SIDED,
    *_NAMED.split(),
    *(f"F{number}" for number in range(1, 13)),
    *(f"Key{letter}" for letter in string.ascii_uppercase),
    *(kind + digit for kind in ("Digit", "Numpad") for digit in string.digits),
)
_SPELLINGS = {key.lower(): key for key in _KEYS} | {
    "ctrl": "Control",
    "cmd": "Meta",
    "command": "Meta",
    "win": "Meta",
    "option": "Alt",
    "mod": "ControlOrMeta",
    "esc": "Escape",
    "return": "Enter",
    "del": "Delete",
    "ins": "Insert",
    "spacebar": "Space",
    "pgup": "PageUp",
    "pgdn": "PageDown",
    "plus": "+",
    **{name: f"Arrow{way.title()}" for way in ("up", "down", "left", "right") for name in (way, f"{way}arrow")},
}
_JOINER = re.compile(r"(?<=[^+\s])\s*\+\s*(?=.)")


def normal_key(text: str, place: Place) -> str:
    *held, last = (_one_key(part, place) for part in _JOINER.split(text.strip()))
    for key in held:
        if key not in _MODIFIERS and key not in _SIDED:
            fix = "Only Control, Shift, Alt and Meta go before a +. Give each other key a `press` of its own."
            raise TaskError(f"{shown(key)} cannot be held down", fix, place)
    return "+".join([*held, last])


def _one_key(name: str, place: Place) -> str:
    if len(name) == 1 and " " < name <= "~":
        return name
    folded = re.sub(r"[\s_]", "", name).lower()
    if folded in _SPELLINGS:
        return _SPELLINGS[folded]
    near = nearest(folded, _SPELLINGS)
    general = "Name a key such as Enter, Tab or Control+A. Use `click` for a button, and `fill` to type text."
    raise TaskError(f"{shown(name)} is not a key", f"Did you mean `{_SPELLINGS[near]}`?" if near else general, place)
