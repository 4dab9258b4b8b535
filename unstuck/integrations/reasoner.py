"""The monitoring tools of the MCP server, with the names, arguments and replies of mcp-dual-cycle-reasoner."""

from __future__ import annotations

import json
from collections import deque
from typing import Any, Literal

from unstuck.integrations.monitor import Alert, Monitor
from unstuck.metacog.sentinel.patterns import PatternLimits
from unstuck.metacog.sentinel.supervisor import AlertPacing
from unstuck.recovery.experiences import Experiences, stems_of

_LOOP_TYPES = {
    "repetition": "action_repetition",
    "state_invariance": "state_invariance",
    "progress": "progress_stagnation",
}
_METHODS = {
    "statistical": ("repetition", "progress", "lstm", "isolation_forest"),
    "pattern": ("state_invariance", "repetition"),
}
_MAX_WINDOW = 500


class Reasoner:
    def __init__(self, experiences: Experiences) -> None:
        self._experiences = experiences
        self._trace: deque[tuple[str, str]] = deque(maxlen=_MAX_WINDOW)
        self._goal, self._context, self._beliefs = "", "", list[str]()
        self._is_monitoring, self._interventions, self._length, self._window = False, 0, 0, 10
        self.configure_detection()

    def start_monitoring(self, goal: str, initial_beliefs: list[str] | None = None) -> str:
        """Start monitoring an agent that is working towards a goal."""
        self.reset_engine()
        self._goal, self._beliefs, self._is_monitoring = goal, initial_beliefs or [], True
        return f'Metacognitive monitoring started for goal: "{goal}" with {len(self._beliefs)} initial beliefs'

    def stop_monitoring(self) -> str:
        """Stop monitoring, and summarise the session."""
        self._is_monitoring = False
        lines = (
            f"Goal: {self._goal}",
            f"Total interventions: {self._interventions}",
            f"Trace length: {self._length} actions",
        )
        return "\n- ".join(["Monitoring stopped. Session summary:", *lines])

    def process_trace_update(
        self, last_action: str, goal: str, current_context: str | None = None, window_size: float = 10
    ) -> str:
        """Report the action just made and the context that it led to. The reply says whether to intervene."""
        if not self._is_monitoring:
            return _json({"intervention_required": False})
        self._goal, self._context, self._length = goal or self._goal, current_context or self._context, self._length + 1
        self._window = max(1, int(min(window_size, _MAX_WINDOW)))
        self._trace.append((last_action, self._context))
        loop, explanation = self._detect("hybrid")
        self._interventions += loop["detected"]
        return _json({"intervention_required": loop["detected"], "loop_detected": loop, **explanation})

    def detect_loop(
        self,
        goal: str,
        current_context: str | None = None,
        detection_method: Literal["statistical", "pattern", "hybrid"] = "hybrid",
    ) -> str:
        """Say whether the actions reported so far are a loop, without adding to them."""
        return _json(self._detect(detection_method, goal)[0])

    def store_experience(self, problem_description: str, solution: str, outcome: bool) -> str:
        """Store a problem, what was tried, and whether that worked."""
        case = self._experiences.add(problem_description, solution, outcome)
        return f"Experience stored: Case {case.id} added to case base"

    def retrieve_similar_cases(
        self,
        problem_description: str,
        max_results: float = 5,
        outcome_filter: bool | None = None,
        min_similarity: float = 0.1,
    ) -> str:
        """Find the stored cases most similar to a problem."""
        found = self._experiences.similar(problem_description, _MAX_WINDOW, min_similarity)
        cases = [
            {"id": str(each.id), "problem_description": each.problem, "solution": each.solution, "outcome": each.worked}
            | {"timestamp": int(each.at * 1000), "similarity": each.similarity}
            for each in found
            if outcome_filter in (None, each.worked)
        ]
        return _json(cases[: max(0, int(min(max_results, _MAX_WINDOW)))])

    def configure_detection(
        self,
        progress_indicators: list[str] | None = None,
        min_actions_for_detection: float = 5,
        alternating_threshold: float = 0.5,
        repetition_threshold: float = 0.4,
        progress_threshold_adjustment: float = 0.2,
        semantic_intents: list[str] | None = None,
    ) -> str:
        """Tune loop detection: higher thresholds wait longer. An action containing an indicator counts as progress.

        Actions with half the words of a semantic intent, such as "scroll the page", count as one action.
        """
        self._intents = [each for each in semantic_intents or [] if stems_of(each)]
        self._indicators, self._min_actions = (
            [each.lower() for each in progress_indicators or [] if each],
            min_actions_for_detection,
        )
        self._repeating, self._alternating, self._adjustment = (
            repetition_threshold,
            alternating_threshold,
            progress_threshold_adjustment,
        )
        settings = {
            "Progress indicators": f"[{', '.join(progress_indicators or ['none'])}]",
            "Min actions for detection": f"{min_actions_for_detection:g}",
            "Alternating threshold": alternating_threshold,
            "Repetition threshold": repetition_threshold,
            "Progress threshold adjustment": progress_threshold_adjustment,
            "Semantic intents": f"[{', '.join(semantic_intents or ['none'])}]",
        }
        return "\n- ".join(
            ["Detection configuration updated:", *(f"{name}: {value}" for name, value in settings.items())]
        )

    def get_monitoring_status(self) -> str:
        """Whether an agent is being watched, its goal, and the counts so far."""
        counts = {"intervention_count": self._interventions, "trace_length": self._length}
        return _json({"is_monitoring": self._is_monitoring, "current_goal": self._goal, **counts})

    def reset_engine(self) -> str:
        """Forget the session. Stored cases and the configuration are kept."""
        self._trace.clear()
        self._goal, self._context, self._beliefs = "", "", []
        self._is_monitoring, self._interventions, self._length = False, 0, 0
        return "Dual-Cycle Engine has been reset"

    def _detect(self, method: str, goal: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the `loop_detected` reply, and the extra fields that explain a loop."""
        window = list(self._trace)[-self._window :]
        if not window or self._length < self._min_actions:
            return {"detected": False, "confidence": 0.0, "details": "Too few actions to tell."}, {}
        alert = self._replay(window, goal or self._goal)
        voters = [each for each in (alert.detectors if alert else []) if each in _METHODS.get(method, (each,))]
        if not alert or not voters:
            return {"detected": False, "confidence": 0.0, "details": "No loop was found."}, {}
        kind = next((name for detector, name in _LOOP_TYPES.items() if detector in voters), "progress_stagnation")
        involved = list(dict.fromkeys(action for action, _ in window[-6:]))
        loop = {
            "detected": True,
            "type": kind,
            "confidence": alert.confidence,
            "details": "; ".join(alert.evidence),
            "actions_involved": involved,
        }
        return loop, {
            # Drop the leading step number, which counts from the start of the window and not of the session.
            "explanation": alert.explanation.partition(", ")[2],
            "advice": alert.advice,
            "beliefs_to_doubt": self._beliefs_about(involved),
        }

    def _replay(self, window: list[tuple[str, str]], goal: str) -> Alert | None:
        """Return the last step's alert. A new monitor is used each time, so that settings may change between calls."""
        shows_progress = [any(each in action.lower() for each in self._indicators) for action, _ in window]
        window = [(self._intent_of(action), context) for action, context in window]
        threshold = self._repeating if len({action for action, _ in window[-3:]}) == 1 else self._alternating - 0.1
        limits = PatternLimits(
            retraced=max(1.0, min(10 * (threshold + self._adjustment * any(shows_progress)), self._window - 1))
        )
        manners = AlertPacing(dead_band=0, cooldown=0, per=0)
        monitor, alert = Monitor(goal, db=self._experiences, limits=limits, manners=manners), None
        monitor.learns = False
        for (action, context), progress in zip(window, shows_progress, strict=True):
            alert = monitor.observe(action, url=context.replace("#", " "), progress=progress)
        return alert

    def _intent_of(self, action: str) -> str:
        words = stems_of(action)
        shares = {each: len(words & stems_of(each)) / len(stems_of(each)) for each in self._intents}
        return max(shares, key=shares.__getitem__) if max(shares.values(), default=0) >= 0.5 else action

    def _beliefs_about(self, actions: list[str]) -> list[str]:
        words = {word for action in actions for word in action.lower().replace("_", " ").split() if len(word) > 3}
        return [belief for belief in self._beliefs if words & set(belief.lower().split())]


def _json(data: object) -> str:
    return json.dumps(data, indent=2)
