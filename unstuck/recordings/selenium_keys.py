"""Reads the value of Selenium IDE's `sendKeys`: text mixed with `${KEY_…}` codes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.recordings.draft import Unsupported
from unstuck.recordings.source import SourceObject
from unstuck.tasks.grammar import MODIFIERS
from unstuck.tasks.keyboard import normal_key

# The number pad's keys become characters, because Playwright's pad has Num Lock off.
_NAMES = {
    "BKSP": "Backspace",
    "EQUALS": "=",
    "ADD": "+",
    "SUBTRACT": "-",
    "DECIMAL": ".",
    **dict.fromkeys(("MULTIPLY", "MUL"), "*"),
    **dict.fromkeys(("DIVIDE", "DIV"), "/"),
    **dict.fromkeys(("SEPARATOR", "SEP"), ","),
    **{f"{prefix}{digit}": str(digit) for prefix in ("N", "NUMPAD") for digit in range(10)},
}


def keystrokes(value: str, place: Place) -> Iterator[tuple[Literal["press", "type"], str]]:
    """As in WebDriver, a modifier stays down until it is named again, or until KEY_NULL."""
    held: list[str] = []
    for index, part in enumerate(re.split(r"\$\{KEY_(\w+)\}", value)):
        if not index % 2:
            if held:
                yield from (("press", _chord(held, each, place)) for each in _characters(part))
            elif part:
                yield "type", part
        elif part == "NULL":
            held = []
        elif (key := _key(_NAMES.get(part, part), place)) in MODIFIERS:
            held = [each for each in held if each != key] if key in held else [*held, key]
        else:
            yield "press", _chord(held, key, place)


def follow_caret(steps: list[SourceObject], previous: SourceObject) -> None:
    """WebDriver's keys go to the caret, wherever earlier keys have put it, whereas `type` adds to a field's end."""
    has_left = False
    for before, step in zip([previous, *steps], steps, strict=False):
        key = before.get("press", "") if before.get("into") == step.get("type") else ""
        if "type" in step and (has_left or key.endswith(("Home", "ArrowLeft"))):
            raise Unsupported("text cannot follow Tab, Home or Left. Give each field its whole value with `type`")
        if "type" in step and key in ("Control+a", "Control+A", "Meta+a", "Meta+A"):
            rest = {"fill" if name == "type" else name: value for name, value in step.items()}
            step.clear()
            step.update(rest)
        if has_left:
            del step["into"]
        has_left = has_left or step.get("press") in ("Tab", "Shift+Tab")


def _characters(text: str) -> list[str]:
    if "${" in text:
        raise Unsupported("a variable cannot be typed while a modifier key is down")
    return [{" ": "Space", "\n": "Enter"}.get(each, each) for each in text]


def _chord(held: list[str], key: str, place: Place) -> str:
    return "+".join([*held, _key(key.upper() if "Shift" in held and len(key) == 1 else key, place)])


def _key(name: str, place: Place) -> str:
    try:
        return normal_key(name, place)
    except TaskError as error:
        raise Unsupported(error.cause) from None
