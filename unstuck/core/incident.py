"""What a run reports: alerts, diagnoses, incidents and its result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from unstuck.core.redaction import Redactor

EXIT_CODES = {"passed": 0, "failed": 1, "needs_human": 3}


def in_words(status: str) -> str:
    return status.replace("needs_human", "needs a human")


def worst_exit_code(*codes: int) -> int:
    """The exit code for several jobs. Bad input (2) wins, because it must be fixed before anything else."""
    return 2 if 2 in codes else max(codes)


@dataclass(frozen=True, slots=True)
class Signal:
    """One detector's score. A score of 1 or more is a vote for an alert."""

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
    """One recovery strategy that was tried for an `Incident`.

    Attributes:
        strategy: The strategy's name, such as `"dismiss_blocker"` or `"ask_operator"`.
        worked: Whether it got the step past the problem.
        detail: What it did, in words.
        seconds: How long it took.

    Example:
        ```python
        for trial in result.incidents[0].tried:
            print(trial.strategy, "worked" if trial.worked else "did not help")
        ```
    """

    strategy: str
    worked: bool = False
    detail: str = ""
    seconds: float = 0.0


@dataclass(slots=True)
class Incident:
    """A step that got stuck: what was seen, how it was diagnosed, and what recovery did.

    A run lists them in `Result.incidents`. In a guarded script, the exception of a failed call has one as `incident`.

    Attributes:
        step: The step's number, from 1 in the order written. Opening the task's `start` is step 0.
        action: The step in words, such as `click "Save"`.
        place: Where the step is written, as `file:line`.
        symptom: How the attempt failed, such as `"missing"` or `"covered"`.
        expected: What the step expected.
        seen: What was observed instead.
        detectors: The names of the detectors that raised the alert.
        measures: What those detectors measured, in words.
        diagnosis: The family of the likeliest cause, such as `"element_state"`.
        cause: The likeliest cause.
        confidence: The confidence in that family, from 0 to 1.
        hypotheses: The candidate causes, likeliest first. Each has `cause`, `family`, `probability` and `words`.
        evidence: The observations that support the cause.
        retracted: The beliefs that were given up. Each ruled out a strategy, or made the planner redo something.
        case: The id of the stored case that recovery reused, if any.
        tried: The strategies that were tried, in order.
        withheld: Why recovery did not do things that might have helped.
        resolved: Whether the step got past the problem.
        seconds: How long recovery took.
        explanation: A summary for people.
        number: The incident's position in the run, from 1.
        outage: Whether the site was unreachable, or said that it is overloaded or down.
        headline: What happened and what recovery first set out to do, in plain words.
        ruled_out: The strategies that were not tried because they rest on a retracted belief.

    Example:
        ```python
        result = unstuck.run("orders.yaml")
        for incident in result.incidents:
            if not incident.resolved:
                print(incident.place, incident.cause, incident.explanation)
        ```
    """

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
    withheld: list[str] = field(default_factory=list)
    resolved: bool = False
    seconds: float = 0.0
    explanation: str = ""
    number: int = 0
    outage: bool = False
    headline: str = ""
    ruled_out: list[str] = field(default_factory=list)

    def masked(self, redactor: Redactor) -> Incident:
        """Return a copy with the secrets that `redactor` knows masked."""
        return Incident.from_json(redactor.clean(asdict(self)))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Incident:
        """Build an incident from an item of `incidents` in `Result.to_dict()` or `result.json`."""
        nested = {
            "hypotheses": [Hypothesis(**each) for each in data["hypotheses"]],
            "tried": [Trial(**each) for each in data["tried"]],
        }
        return cls(**{**data, **nested})


@dataclass(slots=True)
class Result:
    """The outcome of a run, as `unstuck.run` and `unstuck.arun` return it.

    Attributes:
        status: `"passed"`, `"failed"` or `"needs_human"`.
        reason: Why the run did not pass, or None if it did.
        run: The run's id.
        task: The task's name.
        outputs: What the `extract` steps read, by name. A run that stopped early keeps what it had read.
        in_doubt: The writes that may or may not have taken effect. Each has `step`, `action`, `reason`, `item`
            and `values`.
        steps: The steps as they ran. Each has `step`, `action`, `place`, `seconds` and `status`, which is `"passed"`,
            `"recovered"`, `"skipped"`, `"resumed"`, `"by_hand"`, `"held"` (in a dry run) or `"failed"`.
        incidents: An `Incident` for each time that a step got stuck.
        seconds: How long the run took.
        folder: The folder that holds the run's trace.
        screenshot: The path of a screenshot of the page, if the run did not pass and one could be taken.
        drift: The steps that have become slower, or need recovery more often, than in earlier runs. Each has `step`,
            `action` and `drift`.
        heals: The edits that would make this run's recoveries permanent. `unstuck heal` shows them as a diff.
        usage: The language model's calls, tokens and seconds. Empty if the run had no model.
        writes: Each write that was sent or held. Each has `step`, `item`, `time`, `method`, `address`, `values` and
            `fate`, which is `"done"`, `"failed"`, `"retryable"`, `"unknown"` or `"held"`.
        warnings: What a person should know even if the run passed, such as "2 rows failed" beside a met `expect`.
        items: Each work item, with its `key`, `reason`, the `run` that last worked on it, and its `status`, which is
            `"done"`, `"failed"`, `"in_doubt"`, `"pending"` or `"held"` (in a dry run).

    Example:
        ```python
        result = unstuck.run("orders.yaml")
        if result.passed:
            print(result.outputs)
        for write in result.in_doubt:
            print("check by hand:", write["action"])
        ```
    """

    status: str
    reason: str | None = None
    run: str = ""
    task: str = ""
    outputs: dict[str, Any] = field(default_factory=dict)
    in_doubt: list[dict[str, Any]] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    seconds: float = 0.0
    folder: str = ""
    screenshot: str | None = None
    drift: list[dict[str, Any]] = field(default_factory=list)
    heals: list[dict[str, Any]] = field(default_factory=list)
    usage: dict[str, Any] = field(default_factory=dict)
    writes: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    items: list[dict[str, Any]] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether `status` is `"passed"`."""
        return self.status == "passed"

    @property
    def exit_code(self) -> int:
        """The exit code of `unstuck run`: 0 for passed, 1 for failed, 3 for needs a human."""
        return EXIT_CODES[self.status]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A deep copy made of dicts and lists, ready for `json.dumps`.
        """
        return asdict(self)


def fields_of(result: Result) -> dict[str, Any]:
    """As `to_dict`, but sharing the result's lists, which after a long run are the largest thing in memory."""
    shared = {each.name: getattr(result, each.name) for each in fields(result)}
    return shared | {"incidents": [asdict(each) for each in result.incidents]}


def with_values(write: Mapping[str, Any]) -> str:
    """The end of a sentence about an entry of `writes` or `in_doubt`. Records of older releases have no values."""
    values = ", ".join(f'{label}: "{value}"' for label, value in write.get("values", {}).items())
    return f" with {values}" if values else ""


class Stop(Exception):
    """Ends a run with a status. An enclosing `optional` or `soft` step does not catch a `final` one."""

    def __init__(self, status: str, reason: str, *, final: bool = False, incident: Incident | None = None) -> None:
        super().__init__(reason)
        self.status, self.reason, self.final, self.incident = status, reason, final, incident
