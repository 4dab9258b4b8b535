"""Converts Selenium IDE commands one at a time, tracking the current frame, window and variables."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import urljoin

from unstuck.core.errors import TaskError
from unstuck.recordings.draft import Draft, Unsupported, is_private, literal, step_at
from unstuck.recordings.selenium_keys import follow_caret, keystrokes
from unstuck.recordings.source import SourceObject
from unstuck.recordings.targets import from_selenium
from unstuck.tasks import limits

Keys = dict[str, Any]
_POINTING = {
    "click": "click",
    "doubleClick": "double_click",
    "check": "check",
    "uncheck": "uncheck",
    "mouseOver": "hover",
}
_MOTIONS = {"mouseDown": "down", "mouseUp": "up", "mouseMove": "move"}
# For each assertion subject: the property to read, and its expected value (None means the command's value).
_READINGS = {
    "Text": ("text", None),
    "Value": ("value", None),
    "SelectedValue": ("value", None),
    "SelectedLabel": ("option", None),
    "Checked": ("checked", "true"),
    "Editable": ("editable", "true"),
    "Visible": ("visible", "true"),
    "Present": ("", ""),
}
_CHECK = re.compile(rf"(assert|verify|waitFor)(?:Element)?(Not)?({'|'.join(_READINGS)})")
_STORED = {"storeText": "text", "storeValue": "value", "storeElementCount": "count", "storeXpathCount": "count"}
_DIALOG = re.compile(
    r"(accept|dismiss)(Alert|Confirmation|Prompt)|answerPrompt|(webdriver)?(answer|choose(ok|cancel))On(Next|Visible)\w+",
    re.I,
)
_OPENS_DIALOGS = {"click", "double_click", "press", "check", "uncheck", "select", "script", "mouse", "fill", "goto"}
_NEEDS_NO_FRAME = {"goto", "set", "say", "tab", "wait", "viewport"}
_ONLY_FOR_THE_IDE = ("debugger", "setSpeed")
_REFERENCE = re.compile(r"\$\{([^{}\n]*)\}|\$\{")


def name_of(command: SourceObject) -> str:
    """A command is switched off by `//` before its name in version 3 of the IDE, and by `skip` in version 4."""
    name = command.take("command", str, "")
    return f"//{name}" if name and command.get("skip") else name


class Commands:
    def __init__(self, draft: Draft, url: str) -> None:
        self.draft, self._url, self._count = draft, url, 0
        self._stored: set[str] = set()
        self.start_test(fresh=True)

    def start_test(self, *, fresh: bool) -> None:
        self._frames: list[str] = []
        self._next_dialog: Keys = {}
        if fresh:
            # The handles of each open window, the oldest first.
            self._windows: list[set[str]] = [set()]
            self._window = self._windows[0]

    @property
    def frame(self) -> list[str] | None:
        return list(self._frames) or None

    @property
    def position(self) -> tuple[list[str], int]:
        """The frame and the number of windows, which are worked out without knowing which branches will run."""
        return list(self._frames), len(self._windows)

    def count(self, command: SourceObject, depth: int) -> None:
        self._count += 1
        if self._count > limits.STEPS or depth > limits.STEP_DEPTH:
            raise TaskError(
                "the tests are too long or too deeply nested for one task", "Convert one, with --test.", command.place
            )

    def store(self, name: str) -> str:
        self._stored.add(name)
        return name

    def code(self, script: str) -> str:
        """Escape the script's own template literals, keeping references to stored variables."""
        return _REFERENCE.sub(
            lambda found: found[0] if (found[1] or "").split(".")[0] in self._stored else literal(found[0]),
            script.replace("\\\\", "\\"),
        )

    def condition(self, script: str) -> Keys:
        return {"script": self.code(script)}

    def read(self, command: SourceObject, following: SourceObject, before: list[SourceObject]) -> list[SourceObject]:
        name = name_of(command)
        target, value = (command.take(key, str, "").strip() for key in ("target", "value"))
        if not name or name.startswith("//") or name in _ONLY_FOR_THE_IDE:
            if name:
                self.draft.note(command.place, f"`{name}` is switched off or only for the IDE, and is left out")
            return []
        if name == "click" and _is_redundant_click(target, following, before):
            return []
        if self._track_frame_or_window(name, target) or self._answer_dialog(name, target, before):
            return []
        steps = [
            step_at(command.place, keys | {"frame": None if _NEEDS_NO_FRAME & set(keys) else self.frame})
            for keys in self._keys(name, command, self._text(target), self._text(value))
        ]
        if name == "sendKeys":
            follow_caret(steps, before[-1] if before else SourceObject())
        self._attach_dialog_answer(steps)
        if command.get("opensWindow"):
            self._windows.append({command.take("windowHandleName", str, "")})
        return steps

    def _attach_dialog_answer(self, steps: list[SourceObject]) -> None:
        if steps and _OPENS_DIALOGS & set(steps[-1]) and self._next_dialog:
            steps[-1].update(self._next_dialog)
            self._next_dialog = {}

    def _text(self, text: str) -> str:
        """Resolve the IDE's escapes, in its order."""

        def checked(found: re.Match[str]) -> str:
            name = (found[1] or "").strip()
            if name == "nbsp" and name not in self._stored:
                return "\xa0"
            if is_private(name) and name not in self._stored and re.fullmatch(r"\w+", name):
                self.draft.secrets.setdefault(name, None)
            return found[0] if name else literal(found[0])

        return _REFERENCE.sub(checked, text).replace("\\\\", "\\").replace("\\r", "\r").replace("\\n", "\n")

    def _track_frame_or_window(self, name: str, target: str) -> bool:
        if name == "storeWindowHandle":
            self._window.add(target)
        elif name != "selectFrame":
            return False
        elif target in ("relative=top", "relative=parent"):
            self._frames = self._frames[:-1] if target.endswith("parent") else []
        elif re.fullmatch(r"index=([0-9]+|\.\.)(\\([0-9]+|\.\.))*", target):
            for level in target.removeprefix("index=").split("\\"):
                self._frames = self._frames[:-1] if level == ".." else [*self._frames, level]
        else:
            owner = from_selenium(target, [])
            self._frames.append(owner.get("css") or f"xpath={owner.get('xpath')}" if isinstance(owner, dict) else owner)
        return True

    def _answer_dialog(self, name: str, target: str, before: list[SourceObject]) -> bool:
        """Selenium answers a dialog after it opens, whereas a task puts the answer on the step that opens it."""
        if not _DIALOG.fullmatch(name):
            return False
        answer = {"dialog": "dismiss" if re.search("dismiss|Cancel", name) else "accept"}
        answer |= {"answer": self._text(target)} if "answer" in name.lower() else {}
        opener = next((each for each in reversed(before) if _OPENS_DIALOGS & set(each)), None)
        if "OnNext" in name:
            self._next_dialog = answer
        elif opener is None:
            raise Unsupported("no step before it opens a dialog")
        else:
            opener.update(answer)
        return True

    def _keys(self, name: str, command: SourceObject, target: str, value: str) -> list[Keys]:
        """Return the keys of each task step that the command becomes."""
        steps = (
            _pointer_steps(name, command, target, value)
            or _assertion_steps(name, target, value)
            or self._variable_steps(name, command, target, value)
            or self._browser_steps(name, command, target, value)
        )
        return steps or self._form_steps(name, command, target, value)

    def _form_steps(self, name: str, command: SourceObject, target: str, value: str) -> list[Keys]:
        match name:
            case "type" | "editContent":
                return [{"fill": _element(command, target), "with": self._as_secret_if_private(target, value)}]
            case "sendKeys":
                return self._typing(_element(command, target), target, value, command)
            case "select" | "addSelection" | "removeSelection":
                if value.startswith("index="):
                    words = (
                        "`index=` counts from 0, as in the IDE. If it was written for selenium-side-runner, subtract 1"
                    )
                    self.draft.note(command.place, words)
                return [_select(_element(command, target), value, remove=name == "removeSelection")]
            case "submit":
                return [_submit(target)]
        raise Unsupported("it is not a built-in Selenium IDE command")

    def _variable_steps(self, name: str, command: SourceObject, target: str, value: str) -> list[Keys] | None:
        if name in _STORED:
            steps: list[Keys] = [{"extract": self.store(value), "from": _exact_target(target), "read": _STORED[name]}]
            # The IDE's scripts expect a count to be a number, and `extract` stores text.
            return steps + [{"script": f"return Number(${{{value}}})", "as": value}] * (_STORED[name] == "count")
        match name:
            case "store":
                return [{"set": value, "to": self._as_secret_if_private(self.store(value), target)}]
            case "storeJson" if "${" in target:
                # Variables go into the JSON as text, so they may stand inside its strings.
                parse = {"script": f"return JSON.parse(${{{value}}})", "as": self.store(value)}
                return [{"set": value, "to": target}, parse]
            case "storeJson":
                return [{"script": f"return {self.code(command.take('target', str))}", "as": self.store(value)}]
            case "storeTitle":
                return [{"extract": self.store(value or target), "from": {"css": "html"}, "read": "title"}]
            case "storeAttribute":
                locator, _, attribute = target.rpartition("@")
                return [{"extract": self.store(value), "from": _exact_target(locator), "read": f"@{attribute}"}]
            case "executeScript" | "runScript" | "executeAsyncScript":
                return [{"script": self.code(command.take("target", str)), "as": self.store(value) if value else None}]
        return None

    def _browser_steps(self, name: str, command: SourceObject, target: str, value: str) -> list[Keys] | None:
        match name:
            case "open":
                self._frames = []
                is_absolute = re.match(r"[a-zA-Z][\w+.-]*:|\$\{", target)
                url = target if is_absolute else self._absolute_url(target)
                return [{"goto": url if url.startswith("${") else self.draft.address(url)}]
            case "echo":
                return [{"say": target}]
            case "pause":
                return [{"wait": f"{target or value or 0}ms"}]
            case "setWindowSize":
                return [{"viewport": target}]
            case "selectWindow":
                return [{"tab": self._select_window(command.take("target", str))}]
            case "close":
                self._windows = [each for each in self._windows if each is not self._window] or [set()]
                self._window, self._frames = self._windows[0], []
                return [{"close_tab": ""}]
        return None

    def _absolute_url(self, path: str) -> str:
        if not re.match(r"\w+://", self._url):
            raise Unsupported("the project has no `url` to open it from")
        try:
            return urljoin(self._url, path)
        except ValueError:
            raise Unsupported("its address is not valid") from None

    def _as_secret_if_private(self, words: str, value: str) -> str:
        return self.draft.secret(words, value) if value and "${" not in value and is_private(words) else value

    def _typing(self, element: Any, locator: str, value: str, command: SourceObject) -> list[Keys]:
        return [
            {"press": text, "into": element}
            if verb == "press"
            else {"type": element, "with": self._as_secret_if_private(locator, text)}
            for verb, text in keystrokes(value, command.place)
        ]

    def _select_window(self, target: str) -> str:
        handle = re.fullmatch(r"handle=\$\{(.*)\}", target)
        index = next((n for n, each in enumerate(self._windows) if handle and handle[1] in each), None)
        if index is None:
            raise Unsupported("only a window whose handle an earlier command stored can be chosen")
        self._window, self._frames = self._windows[index], []
        return str(index + 1)


def _is_redundant_click(target: str, following: SourceObject, before: list[SourceObject]) -> bool:
    """The IDE also records the click into a field before typing, and the click on an option after selecting."""
    if following.get("target") == target and name_of(following) in ("type", "select"):
        return True
    return bool(re.search(r"(^css=|[ >/])option(?![\w-])[^ /]*$", target) and before and "select" in before[-1])


def _element(command: SourceObject, locator: str) -> Any:
    targets = command.take("targets", list, [])
    fallbacks = [each[0] for each in targets if isinstance(each, list) and each and isinstance(each[0], str)]
    return from_selenium(locator, fallbacks)


def _pointer_steps(name: str, command: SourceObject, target: str, value: str) -> list[Keys] | None:
    base_name = name.removesuffix("At")
    point = re.fullmatch(r"(-?[0-9]{1,6})(?:\.[0-9]*)? *, *(-?[0-9]{1,6})(?:\.[0-9]*)?", value)
    at = [int(point[1]), int(point[2])] if point and name.endswith("At") else None
    if value and not at and name != base_name and base_name in _POINTING | _MOTIONS:
        raise Unsupported("its position must be two numbers, such as 10,20")
    if base_name in _POINTING:
        return [{_POINTING[base_name]: _element(command, target), "at": at}]
    if base_name in _MOTIONS:
        return [{"mouse": _MOTIONS[base_name], "over": _element(command, target), "at": at}]
    if name == "mouseOut":
        return [{"mouse": "move", "over": {"css": "html"}, "at": [0, 0]}]
    if name == "dragAndDropToObject":
        return [{"drag": _element(command, target), "to": from_selenium(value, [])}]
    return None


def _assertion_steps(name: str, target: str, value: str) -> list[Keys] | None:
    soft = name.startswith("verify") or None
    if check := _CHECK.fullmatch(name):
        return [_check(check, _exact_target(target), value) | {"soft": soft}]
    match name:
        case "assert" | "verify":
            return [{"expect": {"same": [f"${{{target}}}", value]}, "soft": soft}]
        case "assertTitle" | "verifyTitle":
            return [{"expect": {"has": {"title": target}}, "soft": soft}]
        case "assertAlert" | "assertConfirmation" | "assertPrompt":
            return [{"expect": {"alert": target}}]
        case "verifyAlert" | "verifyConfirmation" | "verifyPrompt":
            return [{"expect": {"alert": target}, "soft": soft}]
    return None


def _select(element: Any, value: str, *, remove: bool) -> Keys:
    by, _, option = value.partition("=") if re.match(r"(label|value|index|id)=", value) else ("label", "", value)
    if by == "label":
        if option.startswith(("regexp:", "regexpi:", "glob:")):
            raise Unsupported("an option cannot be chosen by a pattern, only by its whole label or its value")
        option = re.sub(r"^(exact|mostly-equals):", "", option)
    return {"select": element, "option": option, "by": by if by != "label" else None, "remove": remove or None}


def _submit(locator: str) -> Keys:
    target = _exact_target(locator)
    if "text" in target:
        raise Unsupported("a link is not a form")
    if "css" in target:
        element = f"document.querySelector({json.dumps(target['css'])})"
    else:
        element = f"document.evaluate({json.dumps(target['xpath'])}, document, null, 9).singleNodeValue"
    return {"script": literal(f"{element}.closest('form').requestSubmit()")}


def _exact_target(locator: str) -> Any:
    """The target for exactly this locator, without fallbacks, because assertions are never healed."""
    if locator.startswith(("link=", "linkText=")):
        return {"text": locator.partition("=")[2], "role": "link"}
    target = from_selenium(locator, [])
    return {"xpath": locator.removeprefix("xpath=")} if isinstance(target, str) or "text" in target else target


def _check(command: re.Match[str], element: Any, value: str) -> Keys:
    kind, negated, subject = command.groups()
    reading, wanted = _READINGS[subject]
    if wanted and negated and subject != "Visible":
        wanted, negated = "false", None
    condition: Keys = {"element": element, **({"has": {reading: wanted or value}} if reading else {})}
    if negated:
        # "Does not have this text" still requires the element to exist.
        condition = {"not": condition, **({"element": element} if wanted is None else {})}
    waits = kind == "waitFor" and wanted is not None and re.fullmatch(r"[1-9][0-9]{3,8}", value)
    return {"expect": condition, "timeout": min(int(value) / 1000, limits.TIMEOUT_SECONDS) if waits else None}
