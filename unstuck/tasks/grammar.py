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
    CODE = auto()
    LIST = auto()  # one text or several
    PAIR = auto()
    POINT = auto()
    SIZE = auto()
    BUTTON = auto()
    MODIFIERS = auto()
    MOTION = auto()
    BY = auto()
    READING = auto()
    READINGS = auto()
    NETWORK = auto()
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
_AT = Key(Kind.POINT, "at", "Pixels from the target's top left corner, as [x, y].")
_PRESSING = {
    "at": _AT,
    "button": Key(Kind.BUTTON, "button", "The mouse button."),
    "holding": Key(Kind.MODIFIERS, "holding", "Keys held down meanwhile, such as Shift."),
}

VERBS: Mapping[str, Verb] = {
    "goto": Verb(Key(Kind.WORDS, "value", "Open an address."), "goto: https://example.org/orders"),
    "back": Verb(Key(Kind.NOTHING, "value", "Go back one page."), "back", bare=True),
    "press": Verb(
        Key(Kind.KEY, "value", "Press a key, such as Enter or Control+A."),
        "press: Enter",
        {"into": _on("What gets the focus first.")},
    ),
    "scroll": Verb(
        Key(Kind.SCROLL, "value", "Scroll up, down, to the top or bottom, by pixels, or to a target."),
        "scroll: bottom",
        bare=True,
    ),
    "wait": Verb(Key(Kind.WAIT, "value", "Wait this many seconds."), "wait: 2"),
    "screenshot": Verb(Key(Kind.WORDS, "value", "Save a picture of the page to this file."), "screenshot: page.png"),
    "click": Verb(_on("Click the target."), "click: Save", _PRESSING),
    "double_click": Verb(_on("Double-click the target."), "double_click: Report", _PRESSING),
    "mouse": Verb(
        Key(Kind.MOTION, "value", "Move the pointer to a target, and press or release its button there."),
        "{mouse: down, over: Handle}",
        {"over": Key(Kind.TARGET, "target", "Where the pointer goes.", required=True), "at": _AT},
    ),
    "hover": Verb(_on("Rest the pointer on the target."), "hover: Account"),
    "check": Verb(_on("Turn on a check box, radio button or switch."), "check: Remember me"),
    "uncheck": Verb(_on("Turn off a check box or switch."), "uncheck: Remember me"),
    "fill": Verb(
        _on("Type into a field."),
        "{fill: City, with: Turin}",
        {"with": Key(Kind.TEXT, "value", "The text to type. Empty clears the field.", required=True)},
    ),
    "type": Verb(
        _on("Type key by key, after what a field already holds."),
        "{type: Tags, with: urgent}",
        {"with": Key(Kind.TEXT, "value", "The text to add.", required=True)},
    ),
    "select": Verb(
        _on("Choose from a list."),
        "{select: Status, option: Shipped}",
        {
            "option": Key(Kind.TEXT, "value", "The option's exact words.", required=True),
            "by": Key(Kind.BY, "by", "What `option` is, if not its words. An index counts from 0."),
            "remove": Key(Kind.FLAG, "remove", "Take the option out of a multiple selection."),
        },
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
            "read": Key(Kind.READING, "read", "Take this reading of the first match, in place of its text."),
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
    "do": Verb(
        Key(Kind.WORDS, "value", "Let a language model propose the steps."),
        "{do: Refund the oldest open order, expect: Refunded}",
        {"expect": Key(Kind.CONDITION, "expect", "What shows that it is done.", required=True)},
    ),
    "set": Verb(
        Key(Kind.NAME, "name", "Give this variable a value."),
        "{set: city, to: Turin}",
        {"to": Key(Kind.TEXT, "value", "The value.", required=True)},
    ),
    "script": Verb(
        Key(Kind.CODE, "value", "Run JavaScript in the page, as the body of an async function."),
        "{script: return document.title, as: title}",
        {"as": Key(Kind.NAME, "name", "The variable that holds what it returns.")},
    ),
    "say": Verb(Key(Kind.TEXT, "value", "Put a note in the run's record."), "say: Half way"),
    "stop": Verb(Key(Kind.WORDS, "value", "End the run as failed, for this reason."), "stop: The list is empty"),
    "tab": Verb(
        Key(Kind.WORDS, "value", "Go to a tab: its number from 1, `newest`, or part of its address."), "tab: 2"
    ),
    "close_tab": Verb(Key(Kind.NOTHING, "value", "Close the current tab."), "close_tab", bare=True),
    "new_session": Verb(
        Key(Kind.NOTHING, "value", "Go on with no tabs, cookies or storage."), "new_session", bare=True
    ),
    "viewport": Verb(Key(Kind.SIZE, "value", "Set the size of the page, in pixels."), "viewport: 1280x720"),
    "network": Verb(
        Key(
            Kind.NETWORK, "using", "Slow the tab's network: `download` and `upload` in bytes a second, `latency` in ms."
        ),
        "network: {download: 50000, latency: 400}",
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
    "soft": Key(Kind.FLAG, "soft", "Go on if the step fails, and fail the run at its end."),
    "frame": Key(Kind.LIST, "frame", "The way to the step's frame: an index from 0 or a CSS selector for each level."),
    "answer": Key(Kind.TEXT, "answer", "What to type into a prompt dialog that the step accepts."),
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
    "recorded": Key(Kind.LIST, "recorded", "Selectors that a recorder noted for it, as evidence."),
}

CONDITION_KEYS: Mapping[str, Key] = {
    "text": Key(Kind.WORDS, "text", "Text that is visible."),
    "gone": Key(Kind.WORDS, "gone", "Text that is not visible."),
    "url": Key(Kind.WORDS, "url", "Part of the address."),
    "title": Key(Kind.WORDS, "title", "Part of the title."),
    "visible": Key(Kind.TARGET, "visible", "A target that is visible."),
    "element": Key(Kind.TARGET, "element", "A target that is on the page, seen or not."),
    "has": Key(Kind.READINGS, "has", "Readings of the element, or of the page, and what each must be."),
    "alert": Key(Kind.WORDS, "alert", "Words in a browser dialog that the last action opened."),
    "script": Key(Kind.CODE, "script", "A JavaScript expression that is true."),
    "same": Key(Kind.PAIR, "same", "Two texts that are equal."),
    "not": Key(Kind.CONDITION, "unless", "A condition that does not hold."),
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
    "follow_tabs": "With false, only a `tab` step changes the current tab.",
    "keystrokes": "With true, `fill` presses each key.",
    "steps": "The steps, in order.",
    "$schema": "The schema, for editors.",
}
# Top-level keys with this prefix are ignored, so that they can hold YAML anchors.
EXTENSION_PREFIX = "x-"

ALLOWANCES = ("terms",)
CHOICES: Mapping[Kind, tuple[str, ...]] = {
    Kind.DIALOG: ("accept", "dismiss"),
    Kind.BUTTON: ("left", "right", "middle"),
    Kind.MOTION: ("move", "down", "up"),
    Kind.BY: ("value", "index", "id"),
}
MODIFIERS = ("Alt", "Control", "Meta", "Shift")
NETWORK_KEYS = ("download", "upload", "latency")
READINGS = ("text", "value", "option", "checked", "editable", "visible", "count", "title")
DIRECTIONS = ("down", "up", "top", "bottom")
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NO_ARGUMENT = ("", "~", "null", "true")
OUTPUT_SUFFIXES = (".csv", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

# These patterns mean the same to Python and to JSON Schema.
NAME_PATTERN = r"[^\s.${}=](?:[^.${}=\n]*[^\s.${}=])?"
COUNT_PATTERN = r"0*[1-9][0-9]{0,8}"
DURATION_PATTERN = r"((?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e-[0-9]+)?) ?(ms|s|seconds?)?"
READING_PATTERN = rf"{'|'.join(READINGS)}|[@.]\S+"
NUMBER_PATTERN = r"-?[0-9]{1,12}(?:\.[0-9]+)?"
SIZE_PATTERN = r"[1-9][0-9]{1,3}x[1-9][0-9]{1,3}"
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
    "url": "start",
    "variables": "vars",
    "env": "secrets",
}
OTHER_ROLES = {"a": "link", "input": "textbox", "textarea": "textbox", "select": "combobox", "dropdown": "combobox"}
