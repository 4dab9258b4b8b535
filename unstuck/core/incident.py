"""What a run reports: alerts, diagnoses, incidents and its result."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from unstuck.core.redaction import Redactor

EXIT_CODES = {"passed": 0, "failed": 1, "needs_human": 3}


def in_words(status: str) -> str:
    return status.replace("needs_human", "needs a human")


def worst_exit_code(*codes: int) -> int:
    """For several jobs. Bad input comes first, as nothing else can be judged until it is mended."""
    return 2 if 2 in codes else max(codes)


@dataclass(frozen=True, slots=True)
class Signal:
    """One detector's reading. From 1 up it is a vote for an alert."""

    detector: str
    score: float
    measure: str


@dataclass(frozen=True, slots=True)
class Alarm:
    signals: tuple[Signal, ...]

    @property
    def detectors(self) -> list[str]:
        return [signal.detector for signal in self.signals]


@dataclass(frozen=True, slots=True)
class Finding:
    """The answer to one probe."""

    probe: str
    present: bool
    evidence: str = ""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    cause: str
    family: str
    probability: float
    words: str = ""


@dataclass(frozen=True, slots=True)
class Diagnosis:
    # The likeliest first.
    hypotheses: tuple[Hypothesis, ...]
    findings: tuple[Finding, ...]
    confidence: float

    @property
    def best(self) -> Hypothesis:
        return self.hypotheses[0]


@dataclass(slots=True)
class Trial:
    strategy: str
    worked: bool = False
    detail: str = ""
    seconds: float = 0.0


@dataclass(slots=True)
class Incident:
    step: int
    action: str = ""
    place: str = ""
    symptom: str = ""
    expected: str = ""
    seen: str = ""
    detectors: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    diagnosis: str = "unknown"
    cause: str = "unknown"
    confidence: float = 0.0
    hypotheses: list[Hypothesis] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    retracted: list[str] = field(default_factory=list)
    case: int | None = None
    tried: list[Trial] = field(default_factory=list)
    # What the gate would not let recovery do.
    withheld: list[str] = field(default_factory=list)
    resolved: bool = False
    seconds: float = 0.0
    explanation: str = ""
    # Its place among the run's incidents, from 1.
    number: int = 0
    # The site could not be reached, or said that it is overloaded or down.
    outage: bool = False

    def masked(self, redactor: Redactor) -> Incident:
        return Incident.from_json(redactor.clean(asdict(self)))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Incident:
        nested = {
            "hypotheses": [Hypothesis(**each) for each in data["hypotheses"]],
            "tried": [Trial(**each) for each in data["tried"]],
        }
        return cls(**{**data, **nested})


@dataclass(slots=True)
class Result:
    # "passed", "failed" or "needs_human".
    status: str
    reason: str | None = None
    run: str = ""
    task: str = ""
    outputs: dict[str, Any] = field(default_factory=dict)
    in_doubt: list[dict[str, Any]] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    seconds: float = 0.0
    # Where the trace is, and the picture of the page when a run did not pass.
    folder: str = ""
    screenshot: str | None = None
    # The steps that have grown slower or more troublesome over the runs.
    drift: list[dict[str, Any]] = field(default_factory=list)
    # The edits that would make this run's recoveries permanent.
    heals: list[dict[str, Any]] = field(default_factory=list)
    # What the language model was asked and what that took. Empty without one.
    usage: dict[str, Any] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Stop(Exception):
    """Ends a run with an honest status. An optional step around it does not soften a `final` one."""

    def __init__(self, status: str, reason: str, *, final: bool = False, incident: Incident | None = None) -> None:
        super().__init__(reason)
        self.status, self.reason, self.final, self.incident = status, reason, final, incident
