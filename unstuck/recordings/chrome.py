"""Chrome DevTools Recorder files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.recordings.draft import Draft, Unsupported, is_private, literal, step_at
from unstuck.recordings.source import Entry
from unstuck.recordings.targets import from_chrome
from unstuck.tasks import limits
from unstuck.tasks.grammar import MODIFIERS
from unstuck.tasks.keyboard import normal_key

_LIGHTHOUSE = ("startTimespan", "endTimespan", "snapshot", "startNavigation", "endNavigation")
_BUTTONS = {"primary": None, "secondary": "right", "auxiliary": "middle"}
_USUAL_TIMEOUT = 5000


def read_chrome(root: Entry) -> Draft:
    draft = Draft(root.take("title", str, "").strip() or Path(root.place.file).stem, root.place)
    reader, steps = _Reader(draft, root.number("timeout", 0)), root.entries("steps")
    for step, following in zip(steps, [*steps[1:], Entry()], strict=False):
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

    def read(self, step: Entry, following: Entry) -> Iterator[Entry]:
        kind, tab = step.take("type", str), step.take("target", str, "main")
        # A click into a field, and a value that the next step replaces, are a part of filling it in.
        refills = following.get("type") == "change" and all(
            following.get(key) == step.get(key) for key in ("selectors", "frame", "target")
        )
        if (
            refills
            and kind in ("click", "change")
            and not (step.get("button") or self._held or step.get("assertedEvents"))
        ):
            return
        if not (keys := self._keys(kind, step)):
            return
        if tab != self._tab:
            self._tab = tab
            yield step_at(
                step.place, {"tab": "1" if tab == "main" else literal(tab.removeprefix(self._draft.base) or tab)}
            )
        timeout = step.number("timeout", self._timeout)
        frame = [str(each) for each in step.take("frame", list, [])] or None
        keys |= {
            "frame": frame,
            "timeout": min(timeout / 1000, limits.TIMEOUT_SECONDS) if timeout > _USUAL_TIMEOUT else None,
        }
        last = self._draft.steps[-1] if self._draft.steps else Entry()
        if isinstance(keys.get("expect"), str) and {"click", "press"} & set(last) and "expect" not in last:
            last.update(
                step_at(step.place, {"expect": keys["expect"], "timeout": keys["timeout"] or last.get("timeout")})
            )
            return
        leads_to = [each.take("url", str, "") for each in step.entries("assertedEvents") if kind != "navigate"]
        path = next(filter(None, leads_to), "").partition("?")[0].removeprefix(self._draft.base)
        yield step_at(step.place, keys, f"Led to {path}" if path else "")

    def _keys(self, kind: str, step: Entry) -> dict[str, Any] | None:
        draft = self._draft
        match kind:
            case "navigate":
                return {"goto": draft.address(literal(step.take("url", str)))}
            case "click" | "doubleClick":
                return self._click("click" if kind == "click" else "double_click", step)
            case "hover":
                return {"hover": _target(step)}
            case "change" | "fill":
                if kind == "fill":
                    draft.note(step.place, "`fill` is not a step of the Recorder, and is read as `change`")
                target, value = _target(step), step.take("value", str)
                return {
                    "fill": target,
                    "with": draft.secret(str(target), value) if value and is_private(str(target)) else literal(value),
                }
            case "keyDown" | "keyUp":
                return self._key(step, down=kind == "keyDown")
            case "scroll":
                return _scroll(step)
            case "close":
                self._tab = ""
                return {"close_tab": ""}
            case "setViewport":
                if step.get("isMobile") or step.get("hasTouch") or step.get("deviceScaleFactor", 1) not in (0, 1):
                    draft.note(step.place, "the size is kept, and touch, mobile layout and pixel density are not")
                return {
                    "viewport": "x".join(
                        str(min(max(int(step.number(side)), 10), 9999)) for side in ("width", "height")
                    )
                }
            case "emulateNetworkConditions":
                return {"network": {name: step.number(name) for name in ("download", "upload", "latency")}}
            case "waitForExpression":
                return {"expect": {"script": literal(step.take("expression", str))}}
            case "waitForElement":
                return {"expect": _element_condition(step)}
            case _ if kind in _LIGHTHOUSE:
                draft.note(step.place, f"`{kind}` is a measurement of Lighthouse, and is left out")
                return None
            case "customStep":
                raise Unsupported(f"`{step.get('name')}` is done by an extension of the Recorder")
        raise Unsupported("it is not a step of the Recorder")

    def _click(self, verb: str, step: Entry) -> dict[str, Any]:
        target, button = _target(step), step.take("button", str, "primary")
        if button not in _BUTTONS:
            raise Unsupported(f"the mouse's {button} button is not pressed")
        if step.number("duration", 0) > 500:
            self._draft.note(step.place, "the button was held down, and is now clicked")
        # What has no name may be a drawing or a slider, on which the point matters.
        unnamed = isinstance(target, dict) and ("text" not in target or "canvas" in str(target)) and "offsetX" in step
        at = [round(step.number(name, 0)) for name in ("offsetX", "offsetY")] if unnamed else None
        return {verb: target, "at": at, "button": _BUTTONS[button], "holding": list(self._held) or None}

    def _key(self, step: Entry, *, down: bool) -> dict[str, Any] | None:
        key = step.take("key", str)
        if key in MODIFIERS:
            self._held = [each for each in self._held if each != key] + [key] * down
        if key in MODIFIERS or not down:
            return None
        try:
            return {"press": normal_key("+".join([*self._held, "Space" if key == " " else key]), step.place)}
        except TaskError as error:
            raise Unsupported(error.cause) from None


def _target(step: Entry) -> Any:
    return from_chrome(step.take("selectors", list))


def _scroll(step: Entry) -> dict[str, Any]:
    """The Recorder notes where a scroll ended, and not how far it went."""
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
    path = ".shadowRoot".join(f".querySelector({json.dumps(part)})" for part in css)
    return {"script": literal(f"document{path}.scrollTo({place})")}


def _element_condition(step: Entry) -> Any:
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
