"""A task as the engine runs it. Text may still hold `${name}` until a step is expanded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path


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

    def __str__(self) -> str:
        parts = [
            self.text and f'the text "{self.text}"',
            self.gone and f'"{self.gone}" gone',
            self.url and f'an address with "{self.url}"',
            self.title and f'a title with "{self.title}"',
            self.visible and f"{self.visible} in view",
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
    # The verb's one text: an address, a key, seconds, a direction, what to type, an option, a file or a question.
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
    # What `if` tests, `repeat` runs until and `reach` aims for.
    condition: Condition | None = None
    times: int | None = None
    # A `for_each` list written in the task. Otherwise `value` names a CSV file or a `${list}`.
    items: tuple[str | Mapping[str, str], ...] | None = None
    using: tuple[tuple[str, str], ...] = ()
    steps: tuple[Step, ...] = ()
    otherwise: tuple[Step, ...] = ()
    expect: Condition | None = None
    timeout: float | None = None
    optional: bool = False
    dialog: str | None = None
    positional: bool = False
    repeatable: bool = False
    confirm: Confirm | None = None
    place: Place = field(default=Place(), compare=False)

    def __str__(self) -> str:
        match self.verb:
            case "fill" | "select" | "upload":
                return f'{self.verb} {self.target}: "{self.value}"'
            case "extract":
                return f"extract {self.name} from {self.target}"
            case "drag":
                return f"drag {self.target} to {self.destination}"
            case "expect":
                return f"expect {self.expect}"
            case "for_each":
                return f"for each {self.name or 'item'}" + (f" in {self.value}" if self.value else "")
            case "repeat" if self.condition:
                return f"repeat until {self.condition}"
        return f"{self.verb} {self.target or self.condition or self.value or ''}".strip()


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    steps: tuple[Step, ...]
    start: str | None = None
    vars: Mapping[str, object] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    allow: frozenset[str] = frozenset()
    # Files that the task names are relative to this.
    folder: Path = Path()
    place: Place = Place()


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    """Every step, nested ones too, in the order they are written."""
    for step in steps:
        yield step
        yield from walk(step.steps)
        yield from walk(step.otherwise)
