"""Other tools' keywords, mapped to ours for "did you mean" hints. They are never accepted."""

KEYWORD_HINTS = {
    **dict.fromkeys(("input", "enter", "write"), "fill"),
    **dict.fromkeys(("open", "visit", "navigate"), "goto"),
    **dict.fromkeys(("assert", "verify", "wait_for"), "expect"),
    **dict.fromkeys(("sleep", "pause"), "wait"),
    **dict.fromkeys(("loop", "while"), "repeat"),
    "tap": "click",
    "choose": "select",
    "tick": "check",
    "selector": "css",
    "within": "in",
    "index": "nth",
    "name": "text",
    "placeholder": "text",
    "timezone_id": "timezone",
    "language": "locale",
    "url": "start",
    "variables": "vars",
    "env": "secrets",
}
ROLE_HINTS = {"a": "link", "input": "textbox", "textarea": "textbox", "select": "combobox", "dropdown": "combobox"}
