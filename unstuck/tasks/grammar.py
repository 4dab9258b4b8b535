"""The task language as a table, shared by the parser, the checker, the JSON Schema and `step_to_data`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    """The type of a key's value. It selects the value's parser and its JSON Schema."""

    NOTHING = auto()
    TEXT = auto()
    WORDS = auto()  # text that is not blank
    NAME = auto()
    FLAG = auto()
    COUNT = auto()
    BOUND = auto()  # a number, or a comparison such as >=1
    TIMEOUT = auto()
    WAIT = auto()
    KEY = auto()
    ROLE = auto()
    DIALOG = auto()
    ON_ERROR = auto()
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
    COMPARISON = auto()
    ENCODING = auto()
    POINT = auto()
    SIZE = auto()
    BUTTON = auto()
    MODIFIERS = auto()
    MOTION = auto()
    BY = auto()
    READING = auto()
    READINGS = auto()
    NETWORK = auto()
    HEADERS = auto()
    LOCALE = auto()
    TIMEZONE = auto()
    STEPS = auto()
    BRANCH = auto()  # like STEPS, but may be empty


@dataclass(frozen=True, slots=True)
class KeySpec:
    """One key of a step, a target, a condition or `confirm`."""

    kind: Kind
    # The field of Step, Target, Condition or Confirm that the key fills.
    attribute: str
    about: str
    required: bool = False
    default: str | None = None


@dataclass(frozen=True, slots=True)
class Verb:
    """A verb's syntax, and the properties that code outside its action needs to know."""

    argument: KeySpec
    example: str
    keys: Mapping[str, KeySpec] = field(default_factory=dict)
    # Exactly one of these keys is required.
    one_of: tuple[str, ...] = ()
    # At least one of these keys is required.
    any_of: tuple[str, ...] = ()
    # It may be written without a value, as in `- back`.
    bare: bool = False
    # `Step.value` is a URL to open, so variables in its query are percent-encoded.
    opens_url: bool = False
    # `Step.value` is a file that must exist, and that is sent along with a fleet job.
    reads_file: bool = False
    # `Step.value` is a file that the step creates.
    writes_file: bool = False
    # `Step.value` is a task file, whose steps are inlined when the task is loaded.
    includes_file: bool = False
    # The variable that it sets may hold any JSON value, not only text.
    stores_any_type: bool = False
    # `Step.condition` is tested after the nested steps have run.
    tests_after_body: bool = False
    # It may run for any length of time without an event, so the watchdog must not treat that as a hang.
    long_running: bool = False

    @property
    def iterates(self) -> bool:
        """Whether it runs its nested steps once for each item of a list or a table."""
        return self.argument.kind is Kind.ITEMS


def _on(about: str) -> KeySpec:
    return KeySpec(Kind.TARGET, "target", about)


_BODY = KeySpec(Kind.STEPS, "steps", "The steps to run each time.", required=True)
_AT = KeySpec(Kind.POINT, "at", "Pixels from the target's top left corner, as [x, y].")
_CLICK_KEYS = {
    "at": _AT,
    "button": KeySpec(Kind.BUTTON, "button", "The mouse button."),
    "holding": KeySpec(Kind.MODIFIERS, "holding", "Modifier keys to hold down, such as Shift."),
}

VERBS: Mapping[str, Verb] = {
    "goto": Verb(KeySpec(Kind.WORDS, "value", "Open a URL."), "goto: https://example.org/orders", opens_url=True),
    "back": Verb(KeySpec(Kind.NOTHING, "value", "Go back one page."), "back", bare=True),
    "press": Verb(
        KeySpec(Kind.KEY, "value", "Press a key, such as Enter or Control+A."),
        "press: Enter",
        {"into": _on("What gets the focus first.")},
    ),
    "scroll": Verb(
        KeySpec(Kind.SCROLL, "value", "Scroll up, down, to the top or bottom, by pixels, or to a target."),
        "scroll: bottom",
        bare=True,
    ),
    "wait": Verb(KeySpec(Kind.WAIT, "value", "Wait this many seconds."), "wait: 2", long_running=True),
    "screenshot": Verb(
        KeySpec(Kind.WORDS, "value", "Save a screenshot to this file."), "screenshot: page.png", writes_file=True
    ),
    "click": Verb(_on("Click the target."), "click: Save", _CLICK_KEYS),
    "double_click": Verb(_on("Double-click the target."), "double_click: Report", _CLICK_KEYS),
    "mouse": Verb(
        KeySpec(Kind.MOTION, "value", "Move the pointer to a target, and press or release its button there."),
        "{mouse: down, over: Handle}",
        {"over": KeySpec(Kind.TARGET, "target", "Where the pointer goes.", required=True), "at": _AT},
    ),
    "hover": Verb(_on("Hover over the target."), "hover: Account"),
    "check": Verb(_on("Turn on a check box, radio button or switch."), "check: Remember me"),
    "uncheck": Verb(_on("Turn off a check box or switch."), "uncheck: Remember me"),
    "fill": Verb(
        _on("Type into a field."),
        "{fill: City, with: Turin}",
        {"with": KeySpec(Kind.TEXT, "value", "The text to type. Empty clears the field.", required=True)},
    ),
    "type": Verb(
        _on("Type key by key, after what a field already holds."),
        "{type: Tags, with: urgent}",
        {"with": KeySpec(Kind.TEXT, "value", "The text to add.", required=True)},
    ),
    "select": Verb(
        _on("Choose from a list."),
        "{select: Status, option: Shipped}",
        {
            "option": KeySpec(Kind.TEXT, "value", "The option's exact label.", required=True),
            "by": KeySpec(Kind.BY, "by", "What `option` matches instead of the label. An index counts from 0."),
            "remove": KeySpec(Kind.FLAG, "remove", "Take the option out of a multiple selection."),
        },
    ),
    "upload": Verb(
        _on("Attach a file."),
        "{upload: Receipt, file: receipt.pdf}",
        {"file": KeySpec(Kind.WORDS, "value", "The file, relative to the task.", required=True)},
        reads_file=True,
    ),
    "download": Verb(
        _on("Click the target and save the download."),
        "{download: Export, to: report.csv}",
        {"to": KeySpec(Kind.WORDS, "value", "Where to save it, relative to the task.", required=True)},
        writes_file=True,
        long_running=True,
    ),
    "drag": Verb(
        _on("Drag the target."),
        "{drag: Invoice 7, to: Paid}",
        {"to": KeySpec(Kind.TARGET, "destination", "Where to drop it.", required=True)},
    ),
    "expect": Verb(KeySpec(Kind.CONDITION, "expect", "Assert that a condition holds."), "expect: Saved"),
    "extract": Verb(
        KeySpec(Kind.NAME, "name", "Read from the page into this variable."),
        "{extract: total, from: {testid: total}}",
        {
            "from": _on("Read one text."),
            "all": _on("Read a list of texts."),
            "table": _on("Read rows keyed by header."),
            "read": KeySpec(Kind.READING, "read", "Read this property of the first match instead of its text."),
            "scrolling": KeySpec(Kind.FLAG, "scrolling", "Scroll to collect a virtual or endless list."),
            "match": KeySpec(Kind.REGEX, "match", "Keep only this regular expression's group."),
            "columns": KeySpec(Kind.LIST, "columns", "Keep only these columns of a table, and stop if one is missing."),
            "count": KeySpec(Kind.BOUND, "count", "How many rows or texts there must be, such as 60 or >=1."),
            "to": KeySpec(Kind.OUTPUT, "to", "Also write a .csv, .xlsx or .json file."),
        },
        one_of=("from", "all", "table"),
        long_running=True,
    ),
    "repeat": Verb(
        KeySpec(Kind.STEPS, "steps", "Run these steps in a loop."),
        "{repeat: [{click: Load more}], times: 3}",
        {
            "times": KeySpec(Kind.COUNT, "times", "How many iterations."),
            "until": KeySpec(Kind.CONDITION, "condition", "Stop once this holds after an iteration."),
        },
        any_of=("times", "until"),
        tests_after_body=True,
    ),
    "for_each": Verb(
        KeySpec(Kind.ITEMS, "items", "Run steps for each item of a list, a CSV file, a workbook or a ${list}."),
        '{for_each: orders.csv, as: order, steps: [{click: "${order.id}"}]}',
        {
            "as": KeySpec(Kind.NAME, "name", "The variable that holds the item.", default="item"),
            "sheet": KeySpec(Kind.WORDS, "sheet", "The workbook's sheet, if it has several."),
            "encoding": KeySpec(Kind.ENCODING, "encoding", "The CSV file's encoding, such as cp1250."),
            "key": KeySpec(Kind.WORDS, "key", "What identifies an item, which is then done once across runs."),
            "on_error": KeySpec(Kind.ON_ERROR, "on_error", "Whether an item that fails stops the run."),
            "results": KeySpec(Kind.OUTPUT, "results", "A .csv, .xlsx or .json file for each item's status."),
            "steps": _BODY,
        },
    ),
    "paginate": Verb(
        _on("Run steps on each page, clicking this target to reach the next."),
        "{paginate: Next, steps: [{extract: rows, table: Orders}]}",
        {"steps": _BODY},
    ),
    "if": Verb(
        KeySpec(Kind.CONDITION, "condition", "Choose steps by a condition."),
        "{if: Welcome, then: [{click: Skip}]}",
        {
            "then": KeySpec(Kind.BRANCH, "steps", "The steps to run if it holds.", required=True),
            "else": KeySpec(Kind.BRANCH, "otherwise", "The steps to run if it does not."),
        },
    ),
    "include": Verb(
        KeySpec(Kind.WORDS, "value", "Run the steps of another file."), "include: login.yaml", includes_file=True
    ),
    "ask": Verb(
        KeySpec(Kind.WORDS, "value", "Ask the operator a question."),
        "{ask: Which code came by text message, as: code}",
        {"as": KeySpec(Kind.NAME, "name", "The variable that holds the answer.", default="answer")},
    ),
    "reach": Verb(
        KeySpec(Kind.CONDITION, "condition", "Let the planner find the steps that make this hold."),
        "{reach: You are all set, using: {Plan: Team}}",
        {"using": KeySpec(Kind.USING, "using", "The values to enter, by their fields' labels.")},
    ),
    "do": Verb(
        KeySpec(Kind.WORDS, "value", "Let a language model propose the steps."),
        "{do: Refund the oldest open order, expect: Refunded}",
        {"expect": KeySpec(Kind.CONDITION, "expect", "What shows that it is done.", required=True)},
        long_running=True,
    ),
    "set": Verb(
        KeySpec(Kind.NAME, "name", "Give this variable a value."),
        "{set: city, to: Turin}",
        {"to": KeySpec(Kind.TEXT, "value", "The value.", required=True)},
    ),
    "script": Verb(
        KeySpec(Kind.CODE, "value", "Run JavaScript in the page, as the body of an async function."),
        "{script: return document.title, as: title}",
        {"as": KeySpec(Kind.NAME, "name", "The variable that holds what it returns.")},
        stores_any_type=True,
        long_running=True,
    ),
    "say": Verb(KeySpec(Kind.TEXT, "value", "Put a note in the run's record."), "say: Half way"),
    "stop": Verb(KeySpec(Kind.WORDS, "value", "End the run as failed, for this reason."), "stop: The list is empty"),
    "tab": Verb(
        KeySpec(Kind.WORDS, "value", "Switch to a tab: its number from 1, `newest`, or part of its URL."), "tab: 2"
    ),
    "close_tab": Verb(KeySpec(Kind.NOTHING, "value", "Close the current tab."), "close_tab", bare=True),
    "new_session": Verb(
        KeySpec(Kind.NOTHING, "value", "Continue with no tabs, cookies or storage."), "new_session", bare=True
    ),
    "viewport": Verb(KeySpec(Kind.SIZE, "value", "Set the size of the page, in pixels."), "viewport: 1280x720"),
    "network": Verb(
        KeySpec(
            Kind.NETWORK, "using", "Slow the tab's network: `download` and `upload` in bytes a second, `latency` in ms."
        ),
        "network: {download: 50000, latency: 400}",
    ),
}
_UNKNOWN_VERB = Verb(KeySpec(Kind.TEXT, "value", ""), "")


def verb_named(name: str) -> Verb:
    """Look up a verb. One that is not in the table, as in a guarded script's steps, has no special properties."""
    return VERBS.get(name, _UNKNOWN_VERB)


def verb_of_event(event: Mapping[str, object]) -> Verb:
    """The verb of a `began` or `step` trace event."""
    return verb_named(str(event.get("verb")))


COMMON_KEYS: Mapping[str, KeySpec] = {
    "expect": KeySpec(Kind.CONDITION, "expect", "The step's effect."),
    "timeout": KeySpec(Kind.TIMEOUT, "timeout", "Seconds to allow."),
    "optional": KeySpec(Kind.FLAG, "optional", "Continue if the step cannot be done."),
    "dialog": KeySpec(Kind.DIALOG, "dialog", "How to answer a browser dialog that the step opens."),
    "positional": KeySpec(Kind.FLAG, "positional", "The selector names a position, whichever element is there."),
    "repeatable": KeySpec(Kind.FLAG, "repeatable", "The step's write is safe to send twice."),
    "resend": KeySpec(Kind.FLAG, "resend", "With false, nothing that the step sends is sent again without a person."),
    "confirm": KeySpec(Kind.CONFIRM, "confirm", "A read-only page that shows whether the write took effect."),
    "tolerate": KeySpec(Kind.LIST, "tolerate", "A message with these words is no refusal."),
    "soft": KeySpec(Kind.FLAG, "soft", "Continue if the step fails, and fail the run at its end."),
    "frame": KeySpec(
        Kind.LIST, "frame", "The path to the step's frame: an index from 0 or a CSS selector for each level."
    ),
    "answer": KeySpec(Kind.TEXT, "answer", "What to type into a prompt dialog that the step accepts."),
}

TARGET_KEYS: Mapping[str, KeySpec] = {
    "text": KeySpec(Kind.WORDS, "text", "The visible text."),
    "label": KeySpec(Kind.WORDS, "label", "A field's label."),
    "role": KeySpec(Kind.ROLE, "role", "An ARIA role."),
    "testid": KeySpec(Kind.WORDS, "testid", "A test id."),
    "css": KeySpec(Kind.WORDS, "css", "A CSS selector."),
    "xpath": KeySpec(Kind.WORDS, "xpath", "An XPath expression."),
    "nth": KeySpec(Kind.COUNT, "nth", "Which match, from 1."),
    "in": KeySpec(Kind.WORDS, "within", "Text in the row, card, section or dialog that contains it."),
    "recorded": KeySpec(Kind.LIST, "recorded", "Selectors from a recorder, used only as hints."),
}

CONDITION_KEYS: Mapping[str, KeySpec] = {
    "text": KeySpec(Kind.WORDS, "text", "Text that is visible."),
    "gone": KeySpec(Kind.WORDS, "gone", "Text that is not visible."),
    "url": KeySpec(Kind.WORDS, "url", "Part of the URL."),
    "title": KeySpec(Kind.WORDS, "title", "Part of the title."),
    "visible": KeySpec(Kind.TARGET, "visible", "A target that is visible."),
    "element": KeySpec(Kind.TARGET, "element", "A target that is attached, visible or not."),
    "has": KeySpec(Kind.READINGS, "has", "Properties of the element or the page, with their expected values."),
    "alert": KeySpec(Kind.WORDS, "alert", "Text in a browser dialog that the last action opened."),
    "script": KeySpec(Kind.CODE, "script", "A JavaScript expression that is true."),
    "same": KeySpec(Kind.PAIR, "same", "Two texts that are equal."),
    "compare": KeySpec(Kind.COMPARISON, "compare", "A value, a relation such as > or contains, and another value."),
    "not": KeySpec(Kind.CONDITION, "unless", "A condition that does not hold."),
}

CONFIRM_KEYS: Mapping[str, KeySpec] = {
    "at": KeySpec(Kind.WORDS, "at", "The URL to read.", required=True),
    "text": KeySpec(Kind.WORDS, "text", "The text that appears there once the write took effect.", required=True),
}

BROWSER_KEYS: Mapping[str, KeySpec] = {
    "ignore_https_errors": KeySpec(Kind.FLAG, "ignore_https_errors", "With true, any certificate is accepted."),
    "locale": KeySpec(Kind.LOCALE, "locale", "The browser's language and formats, such as de-DE."),
    "timezone": KeySpec(Kind.TIMEZONE, "timezone_id", "The browser's time zone, such as Europe/Berlin."),
    "user_agent": KeySpec(Kind.WORDS, "user_agent", "What the browser calls itself."),
    "headers": KeySpec(Kind.HEADERS, "headers", "Headers for each request to the task's sites."),
    "http_auth": KeySpec(Kind.WORDS, "http_auth", "USER:PASSWORD for a site that asks by HTTP authentication."),
    "proxy": KeySpec(Kind.WORDS, "proxy", "The proxy's address, such as http://proxy.example:3128."),
    "proxy_auth": KeySpec(Kind.WORDS, "proxy_auth", "USER:PASSWORD for the proxy."),
    "proxy_bypass": KeySpec(Kind.LIST, "proxy_bypass", "Hosts to reach without the proxy, such as .example.org."),
    "ca": KeySpec(Kind.WORDS, "ca", "A PEM file of certificate authorities to trust as well."),
    "client_cert": KeySpec(Kind.WORDS, "client_cert", "A client certificate, as a PEM or a .pfx file."),
    "client_key": KeySpec(Kind.WORDS, "client_key", "Its key, if that is in a PEM file of its own."),
    "client_passphrase": KeySpec(Kind.WORDS, "client_passphrase", "The passphrase of that key."),
    "origins": KeySpec(Kind.LIST, "origins", "More sites that get the headers, the login and the client certificate."),
    "cdp": KeySpec(Kind.WORDS, "cdp", "The CDP address of a running browser, such as http://127.0.0.1:9222."),
}

TASK_KEYS: Mapping[str, str] = {
    "name": "The task's name. The file's name by default.",
    "description": "A note for people.",
    "start": "The URL to open first.",
    "vars": "Variables and their defaults.",
    "secrets": "Environment variables to read and keep secret.",
    "allow": "What recovery may agree to.",
    "reads": "Requests that change nothing: a method and a path, in which * stands for anything.",
    "browser": "The browser's locale, proxy, headers, logins and certificates.",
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
    Kind.ON_ERROR: ("stop", "next"),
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
OUTPUT_SUFFIXES = (".csv", ".xlsx", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

# These patterns mean the same to Python and to JSON Schema.
READ_PATTERN = r"(?:[A-Za-z]+|\*) +[/*]\S*"
NAME_PATTERN = r"[^\s.${}=](?:[^.${}=\n]*[^\s.${}=])?"
COUNT_PATTERN = r"0*[1-9][0-9]{0,8}"
BOUND_PATTERN = r"(?:[<>]=?|=)? ?[0-9]{1,9}"
DURATION_PATTERN = r"((?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e-[0-9]+)?) ?(ms|s|seconds?)?"
READING_PATTERN = rf"{'|'.join(READINGS)}|[@.]\S+"
NUMBER_PATTERN = r"-?[0-9]{1,12}(?:\.[0-9]+)?"
LOCALE_PATTERN = r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8}){0,8}"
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
# The last three are our own roles, for elements that have no ARIA role.
ROLES = (*_ROLES.split(), "clickable", "text", "pixels")
