"""A task as the engine runs it. Text may still hold `${name}` until a step is expanded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

VALUES_END = "// end of the task's values\n"


class Code(str):
    """JavaScript. Variables are passed to it as values, and never spliced into its source."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Place:
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class Target:
    text: str | None = None
    label: str | None = None
    role: str | None = None
    testid: str | None = None
    css: str | None = None
    xpath: str | None = None
    nth: int | None = None
    within: str | None = None
    # The selectors from a recording. They choose among elements with the same name, and suggest a substitute.
    recorded: tuple[str, ...] = ()
    # A guarded script's own locator. If set, it finds the element, and the other fields only describe it.
    locator: Any = field(default=None, compare=False, repr=False)
    # Set by `paginate`, whose click must show itself to turn the page.
    turns_page: bool = field(default=False, compare=False, repr=False)

    @property
    def query(self) -> dict[str, object]:
        """The target as the page script receives it."""
        return {name: getattr(self, name) for name in self.__slots__ if name != "locator"}

    @property
    def words(self) -> str:
        return self.text or self.label or ""

    @property
    def selector(self) -> str:
        return self.css or self.xpath or self.testid or ""

    def __str__(self) -> str:
        parts = [self.role, f'"{self.words}"' if self.words else None, self.selector]
        parts += [f"no. {self.nth}" if self.nth else None, f'in "{self.within}"' if self.within else None]
        return " ".join(part for part in parts if part)


@dataclass(frozen=True, slots=True)
class Condition:
    """Every part that is given must hold."""

    text: str | None = None
    gone: str | None = None
    url: str | None = None
    title: str | None = None
    visible: Target | None = None
    # An element that is attached, visible or not. `has` lists its properties, or the page's if there is none.
    element: Target | None = None
    has: tuple[tuple[str, str], ...] = ()
    alert: str | None = None
    script: str | None = None
    same: tuple[str, ...] = ()
    unless: Condition | None = None
    # A value, a relation and another value.
    compare: tuple[str, ...] = ()
    # What a guarded script waits for.
    awaited: Any = field(default=None, compare=False, repr=False)

    @property
    def is_about_page(self) -> bool:
        return self.is_worded or bool(self.element or self.has or (self.unless and self.unless.is_about_page))

    @property
    def is_worded(self) -> bool:
        """Whether it has a part that can be compared with the page before the action."""
        return bool(self.text or self.gone or self.url or self.title or self.visible)

    @property
    def words(self) -> str:
        """The text that the task or the script put in it, without our own wording."""
        targets = (f"{each.words} {each.selector} {each.within or ''}" for each in (self.visible, self.element) if each)
        parts: list[object] = [
            self.text,
            self.gone,
            self.url,
            self.title,
            self.alert,
            self.script and _gist(self.script),
            *self.same,
            *self.compare[::2],
        ]
        parts += [*targets, *(value for _, value in self.has), self.unless and self.unless.words, self.awaited]
        return " ".join(str(part) for part in parts if part)

    def __str__(self) -> str:
        readings = ", ".join(f'{name} "{value}"' for name, value in self.has)
        parts = [
            _phrase('the text "{}"', self.text),
            _phrase('"{}" gone', self.gone),
            _phrase('an address with "{}"', self.url),
            _phrase('a title with "{}"', self.title),
            _phrase("{} in view", self.visible),
            " with ".join(filter(None, [str(self.element or ""), readings])),
            _phrase('a dialog that says "{}"', self.alert),
            self.script and f"that `{_gist(self.script)}` is true",
            " equal to ".join(f'"{each}"' for each in self.same),
            '"{}" {} "{}"'.format(*self.compare) if self.compare else "",
            _phrase("anything but {}", self.unless),
            _phrase("{}", self.awaited),
        ]
        return " and ".join(part for part in parts if part)


@dataclass(frozen=True, slots=True)
class Confirm:
    at: str
    text: str


@dataclass(frozen=True, slots=True)
class Step:
    verb: str
    target: Target | None = None
    # The verb's text argument: a URL, a key, seconds, a direction, text to type, an option, a file or a question.
    value: str | None = None
    # The variable that `extract`, `for_each` and `ask` set.
    name: str | None = None
    # Where `drag` drops.
    destination: Target | None = None
    # `extract`: "from", "all" or "table", and its options.
    shape: str | None = None
    scrolling: bool = False
    match: str | None = None
    to: str | None = None
    columns: tuple[str, ...] = ()
    count: str | None = None
    # What `if` tests, `repeat` runs until and `reach` aims for.
    condition: Condition | None = None
    times: int | None = None
    # A `for_each` list written in the task. Otherwise `value` names a table's file or a `${list}`.
    items: tuple[str | Mapping[str, str], ...] | None = None
    # How `for_each` reads its file.
    sheet: str | None = None
    encoding: str | None = None
    # What makes the rounds of a `for_each` work items: each one's key, "next" or "stop", and a file for their states.
    key: str | None = None
    on_error: str | None = None
    results: str | None = None
    using: tuple[tuple[str, str], ...] = ()
    steps: tuple[Step, ...] = ()
    otherwise: tuple[Step, ...] = ()
    expect: Condition | None = None
    timeout: float | None = None
    optional: bool = False
    dialog: str | None = None
    positional: bool = False
    repeatable: bool = False
    # With False, nothing that the step sends, by any method, is sent again without a person.
    resend: bool = True
    confirm: Confirm | None = None
    # A message that holds any of these is no refusal.
    tolerate: tuple[str, ...] = ()
    # A failure is noted, and fails the run only at its end.
    soft: bool = False
    # The path to the step's frame: an index or a CSS selector for each level.
    frame: tuple[str, ...] = ()
    # For a `prompt` dialog.
    answer: str | None = None
    # For the pointer: an offset in the target, the button, and the keys held down.
    at: tuple[str, ...] = ()
    button: str | None = None
    holding: tuple[str, ...] = ()
    # `select`: what identifies the option, if not its label, and whether to deselect it.
    by: str | None = None
    remove: bool = False
    # `extract`: the property to read instead of the text.
    read: str | None = None
    # The call of a guarded script that makes this step's action.
    call: Any = field(default=None, compare=False, repr=False)
    place: Place = field(default=Place(), compare=False)

    def __str__(self) -> str:
        return (
            self._describe_action()
            or self._describe_control()
            or f"{self.verb} {self.target or self.condition or self.value or ''}".strip()
        )

    def _describe_action(self) -> str | None:
        match self.verb:
            case "script":
                return f"script `{_gist(self.value or '')}`"
            case "press" | "mouse" if self.target:
                return f"{self.verb} {self.value} on {self.target}"
            # A guarded script's values are left out, because any of them may be a secret.
            case "fill" | "type" | "select" | "upload" if not self.call:
                return f'{self.verb} {self.target}: "{self.value}"'
            case "extract":
                return f"extract {self.name} from {self.target}"
            case "drag":
                return f"drag {self.target} to {self.destination}"
            case "expect":
                return f"expect {self.expect}"
        return None

    def _describe_control(self) -> str | None:
        match self.verb:
            case "do":
                return f"do {self.value}"
            case "set":
                return f"set {self.name}"
            case "for_each":
                return f"for each {self.name or 'item'}" + (f" in {self.value}" if self.value else "")
            case "repeat" if self.condition:
                return f"repeat until {self.condition}"
        return None


@dataclass(frozen=True, slots=True)
class BrowserSettings:
    """A task's `browser` key. Its texts may hold `${name}` until the job is prepared."""

    ignore_https_errors: bool = False
    locale: str | None = None
    timezone_id: str | None = None
    user_agent: str | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # The two logins are USER:PASSWORD.
    http_auth: str | None = field(default=None, repr=False)
    proxy: str | None = None
    proxy_auth: str | None = field(default=None, repr=False)
    proxy_bypass: tuple[str, ...] = ()
    ca: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    client_passphrase: str | None = field(default=None, repr=False)
    cdp: str | None = field(default=None, repr=False)
    # Where the headers, the login and the client certificate are sent, besides the sites that the task opens.
    origins: tuple[str, ...] = ()

    @property
    def is_pfx(self) -> bool:
        return (self.client_cert or "").lower().endswith((".pfx", ".p12"))


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    steps: tuple[Step, ...]
    start: str | None = None
    vars: Mapping[str, object] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    allow: frozenset[str] = frozenset()
    # Requests that change nothing, such as "POST /api/*/search".
    reads: tuple[str, ...] = ()
    # Files that the task names are relative to this.
    folder: Path = Path()
    place: Place = Place()
    # Whether a new tab becomes the current one by itself, and whether `fill` presses each key.
    follow_tabs: bool = True
    keystrokes: bool = False
    # The values that a recording holds for its secrets.
    recorded_secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Warnings about what was dropped from a recording.
    notes: tuple[str, ...] = ()
    browser: BrowserSettings = BrowserSettings()


def _phrase(template: str, value: object) -> str:
    return template.format(value) if value else ""


def _gist(code: str) -> str:
    """The start of the code, without the line that sets its variables."""
    words = " ".join(code.rpartition(VALUES_END)[2].split())
    return words if len(words) <= 80 else f"{words[:79]}…"


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    """Every step, nested ones too, in the order they are written."""
    for step in steps:
        yield step
        yield from walk(step.steps)
        yield from walk(step.otherwise)
