"""What is kept of one passed run, called a night, and what is measured of each of its steps."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class StepTrace:
    """A step in a loop has the mean amounts of its rounds, and the marks of them all."""

    number: int
    # By the names of AMOUNTS and MARKS. What was not measured is absent.
    amounts: Mapping[str, float] = field(default_factory=dict)
    marks: Mapping[str, list[str]] = field(default_factory=dict)
    # The seconds of its slowest round, unless that needed more than waiting.
    longest: float | None = None


@dataclass(frozen=True, slots=True)
class Night:
    # Digests of the task's steps, and of the run's variables.
    task: str
    inputs: str
    # By the step's key in the case base.
    steps: Mapping[str, StepTrace]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Night:
        return cls(data["task"], data["inputs"], {key: StepTrace(**step) for key, step in data["steps"].items()})


@dataclass(frozen=True, slots=True)
class Amount:
    # The start of a warning, with {} for the number.
    words: str
    # The smallest difference that is worth a warning, on this amount's scale.
    floor: float
    # With an offset, the scale is log(value + offset), so that 1 becoming 2 matters less than 50 becoming 100.
    offset: float | None = None
    number_format: str = ",.0f"
    # It follows from most faults, so it is reported only when nothing else is.
    is_vague: bool = False

    def scaled(self, value: float) -> float:
        return value if self.offset is None else math.log(value + self.offset)

    def distance(self, one: float, other: float) -> float:
        return abs(self.scaled(one) - self.scaled(other))


class _Picture(Amount):
    def distance(self, one: float, other: float) -> float:
        return (int(one) ^ int(other)).bit_count()


@dataclass(frozen=True, slots=True)
class Mark:
    """Something that a step either does or does not do, such as sending a certain write."""

    words: str
    # A request may be counted with the step after its own, so it is new only if no step has had it.
    is_request: bool = False
    # For a mark whose absence matters too.
    absent_words: str = ""
    # The mark that the item must usually have had. Without it, a sparse column would be new whenever it is empty.
    opposite: str = ""


PHASH = "phash"
# Warnings come in the order of these two tables.
MARKS = {
    "write": Mark("also sent {}", is_request=True, absent_words="did not send {}"),
    "lost": Mark("could not load {}", is_request=True),
    "page": Mark("went to {}", is_request=True),
    "mixed": Mark('read more than one value in "{}"', opposite="uniform"),
    "empty": Mark('read nothing in "{}"', opposite="filled"),
}
AMOUNTS = {
    "rows": Amount("read {} rows", 0.3, 2),
    "writes": Amount("sent {} writes", 0.2, 2, ".3g"),
    "loads": Amount("loaded {} pages", 0.2, 2, ".3g", is_vague=True),
    "styles": Amount("showed a page with {} style rules", 0.3, 10, is_vague=True),
    "blank": Amount("took a screenshot that is {} blank", 0.08, None, ".0%"),
    PHASH: _Picture("took a screenshot that looks unlike its others", 8, is_vague=True),
    "characters": Amount("read {} characters", 1.2, 5),
    "text": Amount("showed a page of {} characters", 0.6, 200, is_vague=True),
    "change": Amount("changed {} of the page", 0.5, None, ".0%", is_vague=True),
    "requests": Amount("made {} requests", 1.0, 3, is_vague=True),
    "seconds": Amount("took {} s", 1.6, 1, ".1f", is_vague=True),
}
