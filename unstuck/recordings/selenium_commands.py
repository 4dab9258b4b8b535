"""Selenium IDE's commands, one at a time, with the frame, window and variables that they have led to."""

from __future__ import annotations

import json
import re
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.recordings.draft import Draft, Unsupported, is_private, literal, step_at
from unstuck.recordings.source import Entry
from unstuck.recordings.targets import from_selenium
from unstuck.tasks import limits
from unstuck.tasks.grammar import MODIFIERS
from unstuck.tasks.keyboard import normal_key

Keys = dict[str, Any]
_POINTING = {
    "click": "click",
    "doubleClick": "double_click",
    "check": "check",
    "uncheck": "uncheck",
    "mouseOver": "hover",
}
_MOTIONS = {"mouseDown": "down", "mouseUp": "up", "mouseMove": "move"}
# For each thing that can be asserted or waited for: its reading, and what that must be if not the command's value.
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
_ONLY_FOR_THE_IDE = ("debugger", "setSpeed")
_REFERENCE = re.compile(r"\$\{([^{}\n]*)\}|\$\{")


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

    def count(self, command: Entry, depth: int) -> None:
        self._count += 1
        if self._count > limits.STEPS or depth > limits.STEP_DEPTH:
            raise TaskError(
                "the tests are too long or too deeply nested for one task", "Convert one, with --test.", command.place
            )

    def store(self, name: str) -> str:
        self._stored.add(name)
        return name

    def code(self, script: str) -> str:
        """A template literal of the script's own stays as it is."""
        return _REFERENCE.sub(
            lambda found: found[0] if (found[1] or "").split(".")[0] in self._stored else literal(found[0]), script
        )

    def condition(self, script: str) -> Keys:
        return {"script": self.code(script)}

    def read(self, command: Entry, following: Entry, before: list[Entry]) -> list[Entry]:
        name, target, value = (command.take(key, str, "") for key in ("command", "target", "value"))
        if not name or name.startswith("//") or command.get("skip") or name in _ONLY_FOR_THE_IDE:
            if name:
                self.draft.note(command.place, f"`{name}` is switched off or only for the IDE, and is left out")
            return []
        enters_next = following.get("target") == target and following.get("command") in ("type", "select")
        chose_already = (
            name == "click" and re.search(r"\boption\b[^ /]*$", target) and before and "select" in before[-1]
        )
        if (
            (name == "click" and enters_next)
            or chose_already
            or self._moves(name, target)
            or self._answers(name, target, before)
        ):
            return []
        made = self._keys(name, command, self._text(target), self._text(value))
        steps = [
            step_at(
                command.place,
                keys | {"frame": None if {"goto", "set", "say", "tab", "wait", "viewport"} & set(keys) else self.frame},
            )
            for keys in made
        ]
        if steps and _OPENS_DIALOGS & set(steps[-1]) and self._next_dialog:
            steps[-1].update(self._next_dialog)
            self._next_dialog = {}
        if command.get("opensWindow"):
            self._windows.append({command.take("windowHandleName", str, "")})
        return steps

    def _text(self, text: str) -> str:
        def checked(found: re.Match[str]) -> str:
            name = (found[1] or "").strip()
            if is_private(name) and name not in self._stored and re.fullmatch(r"\w+", name):
                self.draft.secrets.setdefault(name, None)
            return found[0] if name else literal(found[0])

        return _REFERENCE.sub(checked, text).replace("\\n", "\n")

    def _moves(self, name: str, target: str) -> bool:
        if name == "storeWindowHandle":
            self._window.add(target)
        elif name != "selectFrame":
            return False
        elif target in ("relative=top", "relative=parent"):
            self._frames = self._frames[:-1] if target.endswith("parent") else []
        elif re.fullmatch(r"index=[0-9]+", target):
            self._frames.append(target.removeprefix("index="))
        else:
            owner = from_selenium(target, [])
            self._frames.append(owner.get("css") or f"xpath={owner.get('xpath')}" if isinstance(owner, dict) else owner)
        return True

    def _answers(self, name: str, target: str, before: list[Entry]) -> bool:
        """Selenium answers a dialog once it is open. A task says beforehand how its step will."""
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

    def _keys(self, name: str, command: Entry, target: str, value: str) -> list[Keys]:
        def element(locator: str = target) -> Any:
            fallbacks = [
                each[0]
                for each in command.take("targets", list, [])
                if isinstance(each, list) and each and isinstance(each[0], str)
            ]
            return from_selenium(locator, fallbacks)

        verb, soft = name.removesuffix("At"), name.startswith("verify") or None
        point = re.fullmatch(r"(-?[0-9]{1,6})(?:\.[0-9]*)?, ?(-?[0-9]{1,6})(?:\.[0-9]*)?", value)
        at = [int(point[1]), int(point[2])] if point and name.endswith("At") else None
        if verb in _POINTING:
            return [{_POINTING[verb]: element(), "at": at}]
        if verb in _MOTIONS:
            return [{"mouse": _MOTIONS[verb], "over": element(), "at": at}]
        if check := _CHECK.fullmatch(name):
            return [_check(check, _by_place(target), value) | {"soft": soft}]
        if name in _STORED:
            steps: list[Keys] = [{"extract": self.store(value), "from": _by_place(target), "read": _STORED[name]}]
            # To the IDE's scripts a count is a number.
            return steps + [{"script": f"return Number(${{{value}}})", "as": value}] * (_STORED[name] == "count")
        match name:
            case "open":
                self._frames = []
                is_whole = re.match(r"[a-zA-Z][\w+.-]*:|\$\{", target)
                url = target if is_whole else self._joined(target)
                return [{"goto": url if url.startswith("${") else self.draft.address(url)}]
            case "type" | "editContent":
                return [{"fill": element(), "with": self._hidden(target, value)}]
            case "sendKeys":
                return self._typing(element(), target, value, command)
            case "select" | "addSelection" | "removeSelection":
                by, _, option = (
                    value.partition("=") if re.match(r"(label|value|index|id)=", value) else ("label", "", value)
                )
                return [
                    {
                        "select": element(),
                        "option": option,
                        "by": by if by != "label" else None,
                        "remove": name == "removeSelection" or None,
                    }
                ]
            case "mouseOut":
                return [{"mouse": "move", "over": {"css": "html"}, "at": [0, 0]}]
            case "dragAndDropToObject":
                return [{"drag": element(), "to": from_selenium(value, [])}]
            case "submit":
                if "text" in (own := _by_place(target)):
                    raise Unsupported("a link is not a form")
                found = (
                    f"document.querySelector({json.dumps(own['css'])})"
                    if "css" in own
                    else f"document.evaluate({json.dumps(own['xpath'])}, document, null, 9).singleNodeValue"
                )
                return [{"script": literal(f"{found}.closest('form').requestSubmit()")}]
            case "assert" | "verify":
                return [{"expect": {"same": [f"${{{target}}}", value]}, "soft": soft}]
            case "assertTitle" | "verifyTitle":
                return [{"expect": {"has": {"title": target}}, "soft": soft}]
            case "assertAlert" | "assertConfirmation" | "assertPrompt":
                return [{"expect": {"alert": target}}]
            case "store":
                return [{"set": value, "to": self._hidden(self.store(value), target)}]
            case "storeJson":
                return [{"script": f"return {self.code(command['target'])}", "as": self.store(value)}]
            case "storeTitle":
                return [{"extract": self.store(value or target), "from": {"css": "html"}, "read": "title"}]
            case "storeAttribute":
                locator, _, attribute = target.rpartition("@")
                return [{"extract": self.store(value), "from": _by_place(locator), "read": f"@{attribute}"}]
            case "executeScript" | "runScript" | "executeAsyncScript":
                return [{"script": self.code(command.take("target", str)), "as": self.store(value) if value else None}]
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
        raise Unsupported("it is not a command of Selenium IDE itself")

    def _joined(self, path: str) -> str:
        origin = re.match(r"\w+://[^/]*", self._url)
        if not origin:
            raise Unsupported("the project has no `url` to open it from")
        return origin[0] + path if path.startswith("/") else f"{self._url.rstrip('/')}/{path}"

    def _hidden(self, words: str, value: str) -> str:
        return self.draft.secret(words, value) if value and "${" not in value and is_private(words) else value

    def _typing(self, element: Any, locator: str, value: str, command: Entry) -> list[Keys]:
        steps: list[Keys] = []
        held: list[str] = []
        for index, part in enumerate(re.split(r"\$\{KEY_(\w+)\}", value)):
            try:
                keys = (
                    [normal_key(part.replace("BKSP", "Backspace"), command.place)]
                    if index % 2
                    else list(part * bool(held))
                )
            except TaskError as error:
                raise Unsupported(error.cause) from None
            held += [key for key in keys if key in MODIFIERS]
            steps += [{"press": "+".join([*held, key]), "into": element} for key in keys if key not in MODIFIERS]
            steps += [{"type": element, "with": self._hidden(locator, part)}] if part and not keys else []
        return steps

    def _select_window(self, target: str) -> str:
        handle = re.fullmatch(r"handle=\$\{(.*)\}", target)
        index = next((n for n, each in enumerate(self._windows) if handle and handle[1] in each), None)
        if index is None:
            raise Unsupported("only a window whose handle an earlier command stored can be chosen")
        self._window, self._frames = self._windows[index], []
        return str(index + 1)


def _by_place(locator: str) -> Any:
    """A check is never healed, so it keeps just the locator that it was given."""
    if locator.startswith(("link=", "linkText=")):
        return {"text": locator.partition("=")[2], "role": "link"}
    target = from_selenium(locator, [])
    return {"xpath": locator.removeprefix("xpath=")} if isinstance(target, str) or "text" in target else target


def _check(command: re.Match[str], element: Any, value: str) -> Keys:
    kind, denied, subject = command.groups()
    reading, wanted = _READINGS[subject]
    if wanted and denied and subject != "Visible":
        wanted, denied = "false", None
    condition: Keys = {"element": element, **({"has": {reading: wanted or value}} if reading else {})}
    if denied:
        # What is not there at all does not have another text.
        condition = {"not": condition, **({"element": element} if wanted is None else {})}
    waits = kind == "waitFor" and wanted is not None and re.fullmatch(r"[1-9][0-9]{3,8}", value)
    return {"expect": condition, "timeout": min(int(value) / 1000, limits.TIMEOUT_SECONDS) if waits else None}
