"""Chrome DevTools Recorder files."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.recordings.draft import Draft, Unsupported, is_private, literal, step_at
from unstuck.recordings.source import SourceObject
from unstuck.recordings.targets import from_chrome
from unstuck.tasks import limits
from unstuck.tasks.grammar import MODIFIERS
from unstuck.tasks.keyboard import normal_key

_LIGHTHOUSE = ("startTimespan", "endTimespan", "snapshot", "startNavigation", "endNavigation")
_BUTTONS = {"primary": None, "secondary": "right", "auxiliary": "middle"}
_DEFAULT_TIMEOUT = 5000
_KEY_NAMES = {" ": "Space", "\r": "Enter", "\n": "Enter"} | {
    name + side: name for name in MODIFIERS for side in ("Left", "Right")
}


def read_chrome(root: SourceObject) -> Draft:
    draft = Draft(root.take("title", str, "").strip() or Path(root.place.file).stem, root.place)
    reader, steps = _Reader(draft, root.number("timeout", 0)), root.entries("steps")
    for step, following in zip(steps, [*steps[1:], SourceObject()], strict=False):
        try:
            draft.steps += reader.read(step, following)
        except Unsupported as reason:
            draft.steps.append(draft.gap(step.place, f"`{step.get('type')}`: {reason}"))
    return draft


class _Reader:
    def __init__(self, draft: Draft, timeout: float) -> None:
        self._draft, self._timeout = draft, timeout
        self._held: list[str] = []
        self._tab = "main"
        self._parsers: dict[str, Callable[[SourceObject], dict[str, Any] | None]] = {
            "navigate": lambda step: {"goto": draft.address(literal(step.take("url", str)))},
            "click": lambda step: self._click("click", step),
            "doubleClick": lambda step: self._click("double_click", step),
            "hover": lambda step: {"hover": _target(step)},
            "change": self._change,
            "fill": self._change,
            "keyDown": lambda step: self._key(step, down=True),
            "keyUp": lambda step: self._key(step, down=False),
            "scroll": _scroll,
            "close": self._close,
            "setViewport": self._viewport,
            "emulateNetworkConditions": _network,
            "waitForExpression": lambda step: {"expect": {"script": literal(step.take("expression", str))}},
            "waitForElement": self._wait_for_element,
        }

    def read(self, step: SourceObject, following: SourceObject) -> Iterator[SourceObject]:
        """Yield the task steps for one Recorder step."""
        kind, tab = step.take("type", str), step.take("target", str, "") or "main"
        if self._is_part_of_fill(step, following) or not (keys := self._keys(kind, step)):
            return
        if tab != self._tab:
            self._tab = tab
            name = "1" if tab == "main" else literal(tab.removeprefix(self._draft.base) or tab)
            if "://" in name:
                # The Recorder names a frame of another site just as it names a tab.
                words = "its `target` is read as a tab. If that is a frame, convert the file and remove the `tab` step"
                self._draft.note(step.place, words)
            yield step_at(step.place, {"tab": name})
        keys |= self._frame_and_timeout(step)
        if not self._merge_expectation(step, keys):
            yield step_at(step.place, keys, self._navigation_comment(step))

    def _is_part_of_fill(self, step: SourceObject, following: SourceObject) -> bool:
        """Whether this is a click into a field, or a value, that the next `change` step makes redundant."""
        if step["type"] not in ("click", "change") or following.get("type") != "change":
            return False
        same_field = all(following.get(key) == step.get(key) for key in ("selectors", "frame", "target"))
        return same_field and not (step.get("button") or self._held or step.get("assertedEvents"))

    def _frame_and_timeout(self, step: SourceObject) -> dict[str, Any]:
        timeout = step.number("timeout", self._timeout)
        return {
            "frame": [str(each) for each in step.take("frame", list, [])] or None,
            "timeout": min(timeout / 1000, limits.TIMEOUT_SECONDS) if timeout > _DEFAULT_TIMEOUT else None,
        }

    def _merge_expectation(self, step: SourceObject, keys: dict[str, Any]) -> bool:
        """Attach a wait for text to the click or key press before it. Return whether it was attached."""
        last = self._draft.steps[-1] if self._draft.steps else SourceObject()
        if not isinstance(keys.get("expect"), str) or not {"click", "press"} & set(last) or "expect" in last:
            return False
        last.update(step_at(step.place, {"expect": keys["expect"], "timeout": keys["timeout"] or last.get("timeout")}))
        return True

    def _navigation_comment(self, step: SourceObject) -> str:
        urls = [each.take("url", str, "") for each in step.entries("assertedEvents") if step["type"] != "navigate"]
        path = next(filter(None, urls), "").partition("?")[0].removeprefix(self._draft.base)
        return f"Led to {path}" if path else ""

    def _keys(self, kind: str, step: SourceObject) -> dict[str, Any] | None:
        if parse := self._parsers.get(kind):
            return parse(step)
        if kind in _LIGHTHOUSE:
            self._draft.note(step.place, f"`{kind}` is a Lighthouse measurement, and is left out")
            return None
        if kind == "customStep":
            raise Unsupported(f"`{step.get('name')}` needs a Recorder extension")
        raise Unsupported("it is not a Recorder step")

    def _change(self, step: SourceObject) -> dict[str, Any]:
        if step["type"] == "fill":
            self._draft.note(step.place, "`fill` is not a Recorder step, and is read as `change`")
        target, value = _target(step), step.take("value", str)
        is_secret = value and is_private(str(target))
        return {"fill": target, "with": self._draft.secret(str(target), value) if is_secret else literal(value)}

    def _wait_for_element(self, step: SourceObject) -> dict[str, Any]:
        if step.number("count", 1) > 1 and (step.get("attributes") or step.get("properties")):
            words = (
                "only the first match's attributes and properties are checked. To check all, use `waitForExpression`"
            )
            self._draft.note(step.place, words)
        return {"expect": _element_condition(step)}

    def _close(self, step: SourceObject) -> dict[str, Any]:
        self._tab = ""
        return {"close_tab": ""}

    def _viewport(self, step: SourceObject) -> dict[str, Any]:
        if step.get("isMobile") or step.get("hasTouch") or step.get("deviceScaleFactor", 1) not in (0, 1):
            self._draft.note(step.place, "the size is kept, and touch, mobile layout and pixel density are not")
        sides = (min(max(int(step.number(side)), 10), 9999) for side in ("width", "height"))
        return {"viewport": "x".join(map(str, sides))}

    def _click(self, verb: str, step: SourceObject) -> dict[str, Any]:
        target, button = _target(step), step.take("button", str, "primary")
        if button not in _BUTTONS:
            raise Unsupported(f"the {button} mouse button is not supported")
        if step.number("duration", 0) > 500:
            self._draft.note(step.place, "the button was held down, and is now clicked")
        # An unnamed element may be a canvas or a slider, where the click position matters.
        unnamed = isinstance(target, dict) and ("text" not in target or "canvas" in str(target)) and "offsetX" in step
        at = [round(step.number(name, 0)) for name in ("offsetX", "offsetY")] if unnamed else None
        return {verb: target, "at": at, "button": _BUTTONS[button], "holding": list(self._held) or None}

    def _key(self, step: SourceObject, *, down: bool) -> dict[str, Any] | None:
        key = _KEY_NAMES.get(step.take("key", str), step["key"])
        if key in MODIFIERS:
            self._held = [each for each in self._held if each != key] + [key] * down
        if key in MODIFIERS or not down:
            return None
        try:
            return {"press": normal_key("+".join([*self._held, key]), step.place)}
        except TaskError as error:
            raise Unsupported(error.cause) from None


def _target(step: SourceObject) -> Any:
    return from_chrome(step.take("selectors", list))


def _network(step: SourceObject) -> dict[str, Any]:
    given = {name: step.number(name) for name in ("download", "upload", "latency")}
    if not (given["download"] or given["upload"]):
        raise Unsupported("speeds of 0 take the browser offline, which a task cannot do")
    return {"network": given}


def _scroll(step: SourceObject) -> dict[str, Any]:
    """The Recorder stores a scroll's end position, not its distance, so this needs a script."""
    place = f"{step.number('x', 0)}, {step.number('y', 0)}"
    if not step.get("selectors"):
        return {"script": f"scrollTo({place})"}
    chains = ([each] if isinstance(each, str) else each for each in step.take("selectors", list))
    css = next(
        (each for each in chains if isinstance(each, list) and each and not any("/" in str(part)[:7] for part in each)),
        None,
    )
    if not css:
        raise Unsupported("scrolling an element needs a CSS selector")
    element = f"document.querySelector({json.dumps(css[0])})"
    if css[1:]:
        # An ancestor in the chain need not be a shadow host.
        element = f"{json.dumps(css[1:])}.reduce((at, css) => (at.shadowRoot ?? at).querySelector(css), {element})"
    return {"script": literal(f"{element}.scrollTo({place})")}


def _element_condition(step: SourceObject) -> Any:
    target, operator = _target(step), step.take("operator", str, ">=")
    if operator not in (">=", "<=", "=="):
        raise Unsupported(f"`{operator}` is not a comparison")
    count = f"{operator.replace('==', '')}{int(step.number('count', 1))}"
    has = {} if count == ">=1" else {"count": count}
    has |= {f"@{name}": _text(value) for name, value in step.take("attributes", dict, {}).items()}
    has |= dict(_properties("", step.take("properties", dict, {})))
    words = target if isinstance(target, str) else target.get("text")
    by_text = words and not has and f"text/{words}" in str(step["selectors"]) and "aria/" not in str(step["selectors"])
    if step.take("visible", bool, True):
        return words if by_text else {"element": target, **({"has": has} if has else {})}
    return {"gone": words} if by_text else {"not": {"element": target, **({"has": has} if has else {})}}


def _properties(path: str, values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        yield from (
            _properties(f"{path}.{name}", value) if isinstance(value, Mapping) else [(f"{path}.{name}", _text(value))]
        )


def _text(value: object) -> str:
    return literal(value if isinstance(value, str) else json.dumps(value))
