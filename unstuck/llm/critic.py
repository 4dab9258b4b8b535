"""Watches a model's proposals for one `do` step: a fast check of each, and a critic for those that it flags."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from unstuck.agent.progress import Progress
from unstuck.core.incident import Hypothesis, Incident, Trial
from unstuck.engine.incidents import close_incident, raise_alert
from unstuck.engine.run import Run
from unstuck.llm.client import Model
from unstuck.llm.embedding import Embedder
from unstuck.llm.page_summary import PageSummary, prompt, words_for
from unstuck.llm.proposals import Operation, propose
from unstuck.metacog import confidence
from unstuck.metacog.confidence import FastMonitor, QueryLoop, Reading
from unstuck.recovery.reflections import Reflection, Reflections

_VERDICT = {"is_right": {"type": "boolean"}, "correction": {"type": "string"}}
_CONFIDENT = 0.8
_LIKE_CASE = 0.9
_CAUSES = {
    "beyond_mandate": "the model proposed what the step does not entitle it to",
    "over_confident": "the model is surer than its evidence warrants",
    "under_confident": "the model is less sure than its evidence warrants",
    "criticised": "the critic finds the proposal wrong",
    "unsure": "the model's confidence is too low for a write",
    "query_loop": "the model keeps proposing the same thing",
}


@dataclass(frozen=True, slots=True)
class Judged:
    words: str
    vector: list[float]
    confidence: float
    reading: Reading


class Critic:
    def __init__(self, run: Run, model: Model, whole: Progress, aim: str) -> None:
        self._run, self._model, self._whole, self._aim = run, model, whole, aim
        self._embedder, self._memory = Embedder(model, run.think), Reflections(run.store)
        self._fast, self._loop = FastMonitor(), QueryLoop()
        self._alerts: list[Incident] = []
        self._criticised: set[str] = set()
        self._taken: list[Judged] = []
        self.counts: Counter[str] = Counter()

    async def repeats(self, operation: Operation, page: PageSummary) -> int:
        (query,) = await self._vectors([f"{operation.verb} {operation.value or operation}"])
        element = operation.element
        times = self._loop.times_before(query, f"{hash(frozenset(page.text.splitlines()))} {element and element.xpath}")
        if times == 2:
            self.alert("query_loop", "query_loop", operation, f"it was proposed {times + 1} times on the same page")
        return times

    async def review(self, operation: Operation, asked: str, page: PageSummary, *, writes: bool) -> str | None:
        """Why the proposal goes back to the model, if it does."""
        run, words = self._run, self._run.world.redactor.clean(f"{self._aim}: {operation}")
        query, vector, *others = await self._vectors(
            [f"{self._aim} {operation.subgoal}", words, *map(words_for, page.controls)]
        )
        search = confidence.search_entropy(
            query, [(one, each.record) for one, each in zip(others, page.controls, strict=True)]
        )
        source = "logprobs" if operation.logprobs else "samples"
        reasoning = (
            confidence.token_entropy(operation.logprobs)
            if operation.logprobs
            else await self._disagreement(operation, asked, page)
        )
        successes = [each.numbers for each in self._memory.latest("reading", self._calibration(source))]
        reading = self._fast.read(search, reasoning, source, successes)
        banked = [each.times for near, each in self._recall("confident_failure", vector, 3) if near >= _LIKE_CASE]
        sure = operation.confidence * 0.6 ** sum(banked)
        self.counts.update(proposals=1, flagged=bool(reading.flag))
        told = f"search entropy {search:.2f}, reasoning entropy {reasoning:.2f} by {source}, {sure:.0%} sure"
        run.think(
            f"{operation} ({told}{', lowered by a banked failure' * bool(banked)}) {reading.flag.replace('_', '-')}",
            reading.residual,
        )
        judged = Judged(words, vector, operation.confidence, reading)
        if (reading.flag or run.world.policy.criticise_all) and (
            correction := await self._criticise(operation, asked, vector)
        ):
            self.alert(
                "confidence_mismatch" if reading.flag else "critic",
                reading.flag or "criticised",
                operation,
                f"the critic says: {correction}",
                told,
            )
            return f"a reviewer objects: {correction}"
        if writes and sure < run.world.policy.ask_below:
            self.alert("low_confidence", "unsure", operation, f"it is only {sure:.0%} sure", told)
            return "too unsure for an action that writes" + ", as the like has failed before" * bool(banked)
        self._taken.append(judged)
        return None

    def alert(self, detector: str, cause: str, operation: Operation, seen: str, measure: str = "") -> None:
        whole = self._whole
        incident = Incident(
            whole.goal.number,
            str(whole.step),
            str(whole.step.place),
            "no_plan",
            str(whole.step.condition),
            f"the model proposed {operation}, and {seen}",
        )
        incident.detectors, incident.measures, incident.evidence = (
            [detector],
            [measure] * bool(measure),
            [incident.seen],
        )
        # The cause is what the detector measured, and no inference.
        incident.diagnosis, incident.cause, incident.confidence = "task_model", cause, 1.0
        incident.hypotheses = [Hypothesis(cause, "task_model", 1.0, _CAUSES[cause])]
        incident.retracted = [str(fact) for fact in self._run.tracker.refute(whole, "effective")]
        incident.tried, incident.withheld = (
            [Trial("replan", detail="hold it back, and ask the model again")],
            [str(operation)],
        )
        raise_alert(self._run, incident)
        self._alerts.append(incident)

    def conclude(self, *, met: bool) -> None:
        """Only the expectation says which of the steps were successes."""
        for incident in self._alerts:
            incident.resolved = incident.tried[0].worked = met
            close_incident(self._run, self._whole, incident)
        for name, count in self.counts.items():
            self._model.usage[name] = self._model.usage.get(name, 0) + count
        if not self._run.learns:
            return
        scope = self._embedder.name
        # Of a failed attempt, the last step is the likeliest to blame.
        for each in self._taken if met else self._taken[-1:]:
            self._memory.add("success" if met else "failure", scope, each.words, each.vector, merge=True)
            if met:
                self._memory.add(
                    "reading", self._calibration(each.reading.source), "", (each.reading.search, each.reading.reasoning)
                )
            elif each.confidence >= _CONFIDENT:
                self._memory.add("confident_failure", scope, each.words, each.vector, merge=True)

    async def _criticise(self, operation: Operation, asked: str, vector: list[float]) -> str:
        """The critic advises. A proposal that is made again after its advice is not put to it twice."""
        if str(operation) in self._criticised:
            return ""
        self._criticised.add(str(operation))
        past = [
            f"- {kind}: {each.words}" for kind in ("success", "failure") for _, each in self._recall(kind, vector, 2)
        ]
        case = "\n".join([asked, "Like actions before:", *(past or ["- none"]), f"Proposed: {operation}"])
        verdict = (await self._model.ask(prompt("criticise"), case, _VERDICT)).data
        self.counts.update(critic_calls=1, corrections=not verdict["is_right"])
        return "" if verdict["is_right"] else verdict["correction"][:300] or "it is not the right action"

    async def _disagreement(self, operation: Operation, asked: str, page: PageSummary) -> float:
        samples = [operation, *[await propose(self._model, asked, page, sample=True) for _ in range(2)]]
        return confidence.disagreement([(each.verb, each.element, each.value) for each in samples])

    def _recall(self, kind: str, vector: list[float], most: int) -> list[tuple[float, Reflection]]:
        return self._memory.nearest(kind, self._embedder.name, vector, most) if self._run.learns else []

    def _calibration(self, source: str) -> str:
        return f"{self._model.name} {source} {self._embedder.name}"

    async def _vectors(self, texts: list[str]) -> list[list[float]]:
        return [each.tolist() for each in await self._embedder.embed(texts)]
