"""The typed trace: all that the metacognitive cycle knows of a run."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Symptom(StrEnum):
    """How an attempt failed. Diagnosis finds the cause."""

    MISSING = "missing"
    HIDDEN = "hidden"
    DISABLED = "disabled"
    COVERED = "covered"
    AMBIGUOUS = "ambiguous"
    DRIFTED = "drifted"
    ASTRAY = "astray"
    VALUE_LOST = "value_lost"
    VALUE_REFUSED = "value_refused"
    NO_EFFECT = "no_effect"
    UNMET = "unmet"
    OBJECTION = "objection"
    ERROR_PAGE = "error_page"
    LOGIN_PAGE = "login_page"
    BUSY = "busy"
    UNRESPONSIVE = "unresponsive"
    WRITE_PENDING = "write_pending"
    WRITE_REFUSED = "write_refused"
    WRITE_REJECTED = "write_rejected"
    WRITE_UNKNOWN = "write_unknown"
    LOOP = "loop"
    NO_PLAN = "no_plan"


@dataclass(frozen=True, slots=True)
class State:
    """A page at one moment, without the regions that change by themselves."""

    url: str = ""
    title: str = ""
    digest: str = ""
    # The smallest hashes of its lines, for estimating what two states share.
    sketch: tuple[int, ...] = ()
    # The perceptual hash of a screenshot, taken only on suspicion.
    phash: int | None = None
    # Whether a request is under way, and whether nothing at all is scheduled.
    busy: bool = False
    idle: bool = False


@dataclass(frozen=True, slots=True)
class Event:
    """One attempt at a step, and its effect."""

    step: int
    action: str
    target: str
    before: State
    after: State
    seconds: float = 0.0
    symptom: Symptom | None = None
    seen: str = ""
    # The failure is plain, such as an error status, and waiting will not change it.
    definite: bool = False
    wrote: bool = False
    # For a loop iteration: it sent a request, or waited on purpose.
    asked: bool = False
    # The share of the step's words that the page shows, where that is known.
    proximity: float = 0.0
    # The page is loading, has a request open, or runs script. That is slow, and not stuck.
    working: bool = False
