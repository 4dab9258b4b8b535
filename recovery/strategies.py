"""The strategies of `strategies.toml`."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

LESSON, ASK_MODEL = "lesson", "ask_model"


@dataclass(frozen=True, slots=True)
class Strategy:
    name: str
    words: str
    symptoms: Sequence[str]
    cures: Mapping[str, float]
    cost: float
    uses: int
    rests_on: Sequence[str] = ()
    loses: str = "more"
    waits: bool = False
    disturbs: bool = False
    last: bool = False
    overtime: bool = False
    checks_itself: bool = False
    part: str = ""
    # By an extension.
    is_added: bool = False


@cache
def strategies() -> dict[str, Strategy]:
    data = tomllib.loads(files("unstuck.recovery").joinpath("strategies.toml").read_text("utf-8"))
    return {name: Strategy(name, **entry) for name, entry in data.items()}
