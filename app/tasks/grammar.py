"""The task language as a table. The parser, the JSON Schema and `step_to_data` all read it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    NOTHING = auto()
    TEXT = auto()
    WORDS = auto()  # text that is not blank
    NAME = auto()
    FLAG = auto()
    COUNT = auto()
    TIMEOUT = auto()
    WAIT = auto()
    KEY = auto()
    ROLE = auto()
    DIALOG = auto()
    REGEX = auto()
    OUTPUT = auto()
    SCROLL = auto()
    TARGET = auto()
    CONDITION = auto()
    CONFIRM = auto()
    ITEMS = auto()
    USING = auto()
    STEPS = auto()
    BRANCH = auto()  # steps, perhaps none


@dataclass(frozen=True, slots=True)
class Key:
    kind: Kind
    # The field of Step, Target, Condition or Confirm that the key fills.
    attribute: str
    about: str
    required: bool = False
    default: str | None = None


@dataclass(frozen=True, slots=True)
class Verb:
    argument: Key
    example: str
    keys: Mapping[str, Key] = field(default_factory=dict)
    one_of: tuple[str, ...] = ()
    any_of: tuple[str, ...] = ()
    bare: bool = False


def _on(about: str) -> Key:
    return Key(Kind.TARGET, "target", about)


_BODY = Key(Kind.STEPS, "steps", "The steps to run each time.", required=True)

VERBS: Mapping[str, Verb] = {
    "goto": Verb(Key(Kind.WORDS, "value", "Open an address."), "goto: https://example.org/orders"),
    "back": Verb(Key(Kind.NOTHING, "value", "Go back one page."), "back", bare=True),
    "press": Verb(Key(Kind.KEY, "value", "Press a key, such as Enter or Control+A."), "press: Enter"),
    "scroll": Verb(
        Key(Kind.SCROLL, "value", "Scroll up, down, to the top or bottom, by pixels, or to a target."),
        "scroll: bottom",
        bare=True,
    ),
    "wait": Verb(Key(Kind.WAIT, "value", "Wait this many seconds."), "wait: 2"),
    "screenshot": Verb(Key(Kind.WORDS, "value", "Save a picture of the page to this file."), "screenshot: page.png"),
    "click": Verb(_on("Click the target."), "click: Save"),
    "double_click": Verb(_on("Double-click the target."), "double_click: Report"),
    "hover": Verb(_on("Rest the pointer on the target."), "hover: Account"),
    "check": Verb(_on("Turn on a check box, radio button or switch."), "check: Remember me"),
    "uncheck": Verb(_on("Turn off a check box or switch."), "uncheck: Remember me"),
    "fill": Verb(
        _on("Type into a field."),
        "{fill: City, with: Turin}",
        {"with": Key(Kind.TEXT, "value", "The text to type. Empty clears the field.", required=True)},
    ),
    "select": Verb(
        _on("Choose from a list."),
        "{select: Status, option: Shipped}",
        {"option": Key(Kind.TEXT, "value", "The option's exact words.", required=True)},
    ),
    "upload": Verb(
        _on("Attach a file."),
        "{upload: Receipt, file: receipt.pdf}",
        {"file": Key(Kind.WORDS, "value", "The file, relative to the task.", required=True)},
    ),
    "download": Verb(
        _on("Click the target and keep the file it gives."),
        "{download: Export, to: report.csv}",
        {"to": Key(Kind.WORDS, "value", "Where to save it, relative to the task.", required=True)},
    ),
    "drag": Verb(
        _on("Drag the target."),
        "{drag: Invoice 7, to: Paid}",
        {"to": Key(Kind.TARGET, "destination", "Where to drop it.", required=True)},
    ),
    "expect": Verb(Key(Kind.CONDITION, "expect", "Assert that a condition holds."), "expect: Saved"),
    "extract": Verb(
        Key(Kind.NAME, "name", "Read from the page into this variable."),
        "{extract: total, from: {testid: total}}",
        {
            "from": _on("Read one text."),
            "all": _on("Read a list of texts."),
            "table": _on("Read rows keyed by header."),
            "scrolling": Key(Kind.FLAG, "scrolling", "Scroll to collect a virtual or endless list."),
            "match": Key(Kind.REGEX, "match", "Keep only this regular expression's group."),
            "to": Key(Kind.OUTPUT, "to", "Also write a .csv or .json file."),
        },
        one_of=("from", "all", "table"),
    ),
    "repeat": Verb(
        Key(Kind.STEPS, "steps", "Run these steps again and again."),
        "{repeat: [{click: Load more}], times: 3}",
        {
            "times": Key(Kind.COUNT, "times", "How many rounds."),
            "until": Key(Kind.CONDITION, "condition", "Stop once this holds after a round."),
        },
        any_of=("times", "until"),
    ),
    "for_each": Verb(
        Key(Kind.ITEMS, "items", "Run steps for each item of a list, a CSV file or a ${list}."),
        '{for_each: orders.csv, as: order, steps: [{click: "${order.id}"}]}',
        {"as": Key(Kind.NAME, "name", "The variable that holds the item.", default="item"), "steps": _BODY},
    ),
    "paginate": Verb(
        _on("Run steps on each page, moving on by this target."),
        "{paginate: Next, steps: [{extract: rows, table: Orders}]}",
        {"steps": _BODY},
    ),
    "if": Verb(
        Key(Kind.CONDITION, "condition", "Choose steps by a condition."),
        "{if: Welcome, then: [{click: Skip}]}",
        {
            "then": Key(Kind.BRANCH, "steps", "The steps to run if it holds.", required=True),
            "else": Key(Kind.BRANCH, "otherwise", "The steps to run if it does not."),
        },
    ),
    "include": Verb(Key(Kind.WORDS, "value", "Run the steps of another file."), "include: login.yaml"),
    "ask": Verb(
        Key(Kind.WORDS, "value", "Ask the operator a question."),
        "{ask: Which code came by text message, as: code}",
        {"as": Key(Kind.NAME, "name", "The variable that holds the answer.", default="answer")},
    ),
    "reach": Verb(
        Key(Kind.CONDITION, "condition", "Let the planner find the steps that make this hold."),
        "{reach: You are all set, using: {Plan: Team}}",
        {"using": Key(Kind.USING, "using", "The values to enter, by their fields' labels.")},
    ),
}

COMMON_KEYS: Mapping[str, Key] = {
    "expect": Key(Kind.CONDITION, "expect", "The step's effect."),
    "timeout": Key(Kind.TIMEOUT, "timeout", "Seconds to allow."),
    "optional": Key(Kind.FLAG, "optional", "Go on if the step cannot be done."),
    "dialog": Key(Kind.DIALOG, "dialog", "How to answer a browser dialog that the step opens."),
    "positional": Key(Kind.FLAG, "positional", "The selector means a place, whatever is there."),
    "repeatable": Key(Kind.FLAG, "repeatable", "The step's write is safe to send twice."),
    "confirm": Key(Kind.CONFIRM, "confirm", "A read-only place that shows whether the write took effect."),
}

TARGET_KEYS: Mapping[str, Key] = {
    "text": Key(Kind.WORDS, "text", "The words a person sees."),
    "label": Key(Kind.WORDS, "label", "A field's label."),
    "role": Key(Kind.ROLE, "role", "An ARIA role."),
    "testid": Key(Kind.WORDS, "testid", "A test id."),
    "css": Key(Kind.WORDS, "css", "A CSS selector."),
    "xpath": Key(Kind.WORDS, "xpath", "An XPath expression."),
    "nth": Key(Kind.COUNT, "nth", "Which match, from 1."),
    "in": Key(Kind.WORDS, "within", "Words in the row, card, section or dialog that holds it."),
}

CONDITION_KEYS: Mapping[str, Key] = {
    "text": Key(Kind.WORDS, "text", "Text that is visible."),
    "gone": Key(Kind.WORDS, "gone", "Text that is not visible."),
    "url": Key(Kind.WORDS, "url", "Part of the address."),
    "title": Key(Kind.WORDS, "title", "Part of the title."),
    "visible": Key(Kind.TARGET, "visible", "A target that is visible."),
}

CONFIRM_KEYS: Mapping[str, Key] = {
    "at": Key(Kind.WORDS, "at", "The address to read.", required=True),
    "text": Key(Kind.WORDS, "text", "The words that appear there once the write took effect.", required=True),
}

TASK_KEYS: Mapping[str, str] = {
    "name": "The task's name. The file's name by default.",
    "description": "A note for people.",
    "start": "The address to open first.",
    "vars": "Variables and their defaults.",
    "secrets": "Environment variables to read and keep secret.",
    "allow": "What recovery may agree to.",
    "steps": "The steps, in order.",
    "$schema": "The schema, for editors.",
}
# Top-level keys with this prefix are ignored, so that they can hold YAML anchors.
EXTENSION_PREFIX = "x-"

ALLOWANCES = ("terms",)
DIALOG_ANSWERS = ("accept", "dismiss")
DIRECTIONS = ("down", "up", "top", "bottom")
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NO_ARGUMENT = ("", "~", "null", "true")
OUTPUT_SUFFIXES = (".csv", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

# These patterns mean the same to Python and to JSON Schema.
NAME_PATTERN = r"[^\s.${}=](?:[^.${}=\n]*[^\s.${}=])?"
COUNT_PATTERN = r"0*[1-9][0-9]{0,8}"
DURATION_PATTERN = r"((?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e-[0-9]+)?) ?(ms|s|seconds?)?"
PIXELS_PATTERN = r"([-+]?[0-9]{1,9}) ?(?:px)?"

_ROLES = """
    alert alertdialog application article banner blockquote button caption cell checkbox code columnheader combobox
    complementary contentinfo definition deletion dialog directory document emphasis feed figure file form generic grid
    gridcell group heading img insertion link list listbox listitem log main marquee math menu menubar menuitem
    menuitemcheckbox menuitemradio meter navigation none note option paragraph presentation progressbar radio
    radiogroup region row rowgroup rowheader scrollbar search searchbox separator slider spinbutton status strong
    subscript superscript switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid
    treeitem
"""
# The perceiver's own names for elements with no ARIA role come last.
ROLES = (*_ROLES.split(), "clickable", "text", "pixels")

# Words from other tools that spelling alone would not lead to ours. They are suggested, never accepted.
OTHER_WORDS = {
    **dict.fromkeys(("type", "input", "enter", "write"), "fill"),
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
    "url": "start",
    "variables": "vars",
    "env": "secrets",
}
OTHER_ROLES = {"a": "link", "input": "textbox", "textarea": "textbox", "select": "combobox", "dropdown": "combobox"}
