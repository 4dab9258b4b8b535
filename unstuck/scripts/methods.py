"""Classifies Playwright's methods, and describes a call as a step or a wait."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Literal

from unstuck.core.task import Step

if TYPE_CHECKING:
    from unstuck.scripts.calls import Action, Wait

ACTIONS = {
    "click": "click",
    "tap": "click",
    "dblclick": "double_click",
    "hover": "hover",
    "check": "check",
    "uncheck": "uncheck",
    "set_checked": "check",
    "fill": "fill",
    "clear": "fill",
    "type": "type",
    "press_sequentially": "type",
    "press": "press",
    "select_option": "select",
    "set_input_files": "upload",
    "goto": "goto",
}
WAITS = ("wait_for", "wait_for_selector", "wait_for_url", "wait_for_function")
# These wait for their element too.
READS = ("inner_text", "inner_html", "text_content", "input_value", "get_attribute", "is_checked", "is_enabled")
# These return at once.
INSTANT_READS = (
    "is_visible",
    "count",
    "all",
    "all_inner_texts",
    "all_text_contents",
    "content",
    "title",
    "evaluate",
    "evaluate_all",
    "query_selector",
)
# These change the page in ways that the guard does not track.
UNGUARDED = (
    *("dispatch_event", "drag_to", "drag_and_drop", "drop", "focus", "blur", "select_text", "set_files"),
    *("reload", "go_back", "go_forward", "set_content", "add_script_tag", "down", "up", "insert_text"),
)
Role = Literal["page", "close", "setup", "mock", "reply", "download", "context", "launch"]
# Each with the classes and their methods. None stands for all of them.
INTERCEPTED: tuple[tuple[Role, tuple[str, ...], tuple[str, ...] | None], ...] = (
    ("page", ("Page", "Frame", "Locator"), (*ACTIONS, *UNGUARDED, *WAITS, *READS, *INSTANT_READS)),
    ("page", ("Keyboard", "Mouse", "Touchscreen", "ElementHandle"), (*ACTIONS, *UNGUARDED)),
    ("page", ("LocatorAssertions", "PageAssertions"), None),
    ("close", ("Page", "BrowserContext", "Browser"), ("close",)),
    ("setup", ("Page", "BrowserContext"), ("route", "add_locator_handler", "expect_response", "clear_cookies")),
    ("mock", ("Route",), ("fulfill", "abort")),
    ("reply", ("Response",), ("json", "text")),
    ("download", ("Download",), ("save_as",)),
    ("context", ("Browser",), ("new_context", "new_page")),
    ("launch", ("BrowserType",), ("launch", "launch_persistent_context")),
)
_ACTING_CODE = re.compile(
    r"fetch|XMLHttpRequest|\.(click|submit|requestSubmit|focus)\(|dispatchEvent|[\w\]] *[-+]?=[^=>]"
)
_AWAITED = ("expected", "value", "title_or_reg_exp", "url_or_reg_exp", "url", "arg", "expression")
_NEGATIVE_ASSERTIONS = ("to_be_hidden", "to_be_empty")


def is_acting_code(name: str, arguments: dict[str, Any]) -> bool:
    return name.startswith("evaluate") and bool(_ACTING_CODE.search(arguments.get("expression", "")))


def describe_action(action: Action) -> None:
    arguments, finder = action.arguments, action.finder
    verb = "uncheck" if arguments.get("checked") is False else ACTIONS[action.name]
    given = (arguments.get(name) for name in ("label", "value", "text", "key", "url"))
    value = next((each for each in given if isinstance(each, str)), "" if verb in ("fill", "select") else None)
    positional = bool(finder and finder.is_positional)
    action.step = Step(
        verb, finder.target if finder else None, value, positional=positional, call=action, place=action.place
    )
    action.result = [value] if verb == "select" else None


def describe_wait(wait: Wait) -> None:
    arguments = wait.arguments
    given = map(arguments.get, _AWAITED)
    texts = (each.pattern if isinstance(each, re.Pattern) else each for each in given)
    wait.words = next(
        (each for each in texts if isinstance(each, str)), wait.finder.parsed.words if wait.finder else ""
    )
    gone = (
        arguments.get("state") in ("hidden", "detached")
        or arguments.get("count") == 0
        or wait.name.endswith(_NEGATIVE_ASSERTIONS)
    )
    wait.negative = wait.name.startswith("not_") != (
        gone or False in (arguments.get("visible"), arguments.get("attached"))
    )
