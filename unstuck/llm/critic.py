"""Reviews the proposals for one `do` step: a fast check of each, and a second model call for flagged ones."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from unstuck.agent.progress import Progress
from unstuck.core.incident import Hypothesis, Incident, Trial
from unstuck.engine.incidents import close_incident, raise_alert
from unstuck.engine.run import Run
from unstuck.llm.client import Model
from unstuck.llm.embedding import Embedder
from unstuck.llm.page_summary import PageSummary, describe_element, prompt
from unstuck.llm.proposals import Operation, propose
from unstuck.metacog import confidence
from unstuck.metacog.abduction import UNPROVEN_LIMIT
from unstuck.metacog.confidence import FastMonitor, QueryLoop, Reading
from unstuck.recovery.reflections import Reflection, Reflections

_VERDICT = {"is_right": {"type": "boolean"}, "correction": {"type": "string"}}
_CONFIDENT = 0.8
_SIMILAR = 0.9
_CAUSES = {
    "beyond_mandate": "the model proposed an action that the step does not permit",
    "over_confident": "the model is more confident than its evidence warrants",
    "under_confident": "the model is less confident than its evidence warrants",
    "criticised": "the critic finds the proposal wrong",
    "unsure": "the model's confidence is too low for a write",
    "query_loop": "the model keeps proposing the same thing",
}


@dataclass(frozen=True, slots=True)
class _Reviewed:
    words: str
    vector: list[float]
    confidence: float
    reading: Reading


class Critic:
    def __init__(self, run: Run, model: Model, progress: Progress, instruction: str) -> None:
        self._run, self._model, self._progress, self._instruction = run, model, progress, instruction
        self._embedder, self._memory = Embedder(model, run.think), Reflections(run.store)
        self._fast, self._loop = FastMonitor(), QueryLoop()
        self._alerts: list[Incident] = []
        self._criticised: set[str] = set()
        self._accepted: list[_Reviewed] = []
        self.counts: Counter[str] = Counter()

    async def repeats(self, operation: Operation, page: PageSummary) -> int:
        """How often the operation was proposed before on this page."""
        (query,) = await self._vectors([f"{operation.verb} {operation.value or operation}"])
        element = operation.element
        times = self._loop.times_before(query, f"{hash(frozenset(page.text.splitlines()))} {element and element.xpath}")
        if times == 2:
            self.alert("query_loop", "query_loop", operation, f"it was proposed {times + 1} times on the same page")
        return times

    async def review(self, operation: Operation, request: str, page: PageSummary, *, writes: bool) -> str | None:
        """The reason to send the proposal back to the model, or None to accept it."""
        run, words = self._run, self._run.world.redactor.clean(f"{self._instruction}: {operation}")
        query, vector, *others = await self._vectors(
            [f"{self._instruction} {operation.subgoal}", words, *map(describe_element, page.controls)]
        )
        search = confidence.search_entropy(
            query, [(one, each.record) for one, each in zip(others, page.controls, strict=True)]
        )
        source = "logprobs" if operation.logprobs else "samples"
        reasoning = (
            confidence.token_entropy(operation.logprobs)
            if operation.logprobs
            else await self._disagreement(operation, request, page)
        )
        successes = [each.numbers for each in self._memory.latest("reading", self._calibration(source))]
        reading = self._fast.read(search, reasoning, source, successes)
        banked = [
            each.times for similarity, each in self._recall("confident_failure", vector, 3) if similarity >= _SIMILAR
        ]
        sure = operation.confidence * 0.6 ** sum(banked)
        self.counts.update(proposals=1, flagged=bool(reading.flag))
        measure = f"search entropy {search:.2f}, reasoning entropy {reasoning:.2f} by {source}, {sure:.0%} sure"
        run.think(
            f"{operation} ({measure}{', lowered by a banked failure' * bool(banked)}) {reading.flag.replace('_', '-')}",
            reading.residual,
        )
        reviewed = _Reviewed(words, vector, operation.confidence, reading)
        if (reading.flag or run.world.policy.criticise_all) and (
            correction := await self._criticise(operation, request, vector)
        ):
            self.alert(
                "confidence_mismatch" if reading.flag else "critic",
                reading.flag or "criticised",
                operation,
                f"the critic says: {correction}",
                measure,
            )
            return f"a reviewer objects: {correction}"
        if writes and sure < run.world.policy.ask_below:
            self.alert("low_confidence", "unsure", operation, f"it is only {sure:.0%} sure", measure)
            return "too unsure for an action that writes" + ", as the like has failed before" * bool(banked)
        self._accepted.append(reviewed)
        return None

    def alert(self, detector: str, cause: str, operation: Operation, seen: str, measure: str = "") -> None:
        progress = self._progress
        incident = Incident(
            progress.goal.number,
            str(progress.step),
            str(progress.step.place),
            "no_plan",
            str(progress.step.condition),
            f"the model proposed {operation}, and {seen}",
        )
        incident.detectors = [detector]
        incident.measures = [measure] if measure else []
        incident.evidence = [incident.seen]
        # The detector measured the cause directly, so there is nothing to diagnose.
        incident.diagnosis, incident.cause, incident.confidence = "task_model", cause, UNPROVEN_LIMIT
        incident.hypotheses = [Hypothesis(cause, "task_model", 1.0, _CAUSES[cause])]
        incident.tried = [Trial("replan", detail="reject it, and ask the model again")]
        incident.withheld = [str(operation)]
        raise_alert(self._run, incident, "asking the model again")
        self._alerts.append(incident)

    def conclude(self, *, met: bool) -> None:
        """Closes the alerts and stores the proposals. They count as successes only if the `expect` was met."""
        for incident in self._alerts:
            incident.resolved = incident.tried[0].worked = met
            close_incident(self._run, self._progress, incident)
        for name, count in self.counts.items():
            self._model.usage[name] = self._model.usage.get(name, 0) + count
        if not self._run.learns:
            return
        scope = self._embedder.name
        # After a failure, blame only the last operation, which is the likeliest cause.
        for each in self._accepted if met else self._accepted[-1:]:
            self._memory.add("success" if met else "failure", scope, each.words, each.vector, merge=True)
            if met:
                self._memory.add(
                    "reading", self._calibration(each.reading.source), "", (each.reading.search, each.reading.reasoning)
                )
            elif each.confidence >= _CONFIDENT:
                self._memory.add("confident_failure", scope, each.words, each.vector, merge=True)

    async def _criticise(self, operation: Operation, request: str, vector: list[float]) -> str:
        """The critic's correction, if any. It is only advice: a repeated proposal is not reviewed again."""
        if str(operation) in self._criticised:
            return ""
        self._criticised.add(str(operation))
        past = [
            f"- {kind}: {each.words}" for kind in ("success", "failure") for _, each in self._recall(kind, vector, 2)
        ]
        case = "\n".join([request, "Like actions before:", *(past or ["- none"]), f"Proposed: {operation}"])
        verdict = (await self._model.ask(prompt("criticise"), case, _VERDICT)).data
        self.counts.update(critic_calls=1, corrections=not verdict["is_right"])
        return "" if verdict["is_right"] else verdict["correction"][:300] or "it is not the right action"

    async def _disagreement(self, operation: Operation, request: str, page: PageSummary) -> float:
        samples = [operation, *[await propose(self._model, request, page, sample=True) for _ in range(2)]]
        return confidence.disagreement([(each.verb, each.element, each.value) for each in samples])

    def _recall(self, kind: str, vector: list[float], most: int) -> list[tuple[float, Reflection]]:
        return self._memory.nearest(kind, self._embedder.name, vector, most) if self._run.learns else []

    def _calibration(self, source: str) -> str:
        return f"{self._model.name} {source} {self._embedder.name}"

    async def _vectors(self, texts: list[str]) -> list[list[float]]:
        return [each.tolist() for each in await self._embedder.embed(texts)]
