"""Chooses the strategies for one stuck step, from its diagnosis, its cases and what is still believed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unstuck.agent.progress import Progress
from unstuck.core.incident import Diagnosis, Incident
from unstuck.core.ports import Fact
from unstuck.engine.rows import key_for_any_row
from unstuck.engine.run import Run
from unstuck.metacog.assumptions import Assumptions
from unstuck.recovery.cases import Precedent, Problem
from unstuck.recovery.controller import Controller, Option
from unstuck.recovery.strategies import ASK_MODEL, LESSON

_FINDING_ANOTHER = ("relocate", "forage", "move_on", "vision", ASK_MODEL)
# An alert names the first strategy only if it has this chance, since a long shot may prove not to apply at all.
_LIKELY = 0.3


@dataclass(frozen=True, slots=True)
class Shortlist:
    options: Sequence[Option]
    # The strategies that would be options too, and the retracted assumptions that they rest on.
    ruled_out: Sequence[str]
    because: Sequence[str]

    @property
    def doing(self) -> str:
        if not self.options:
            return ""
        return self.options[0].strategy.words if self.options[0].chance >= _LIKELY else "looking for a safe way on"

    def note_in(self, incident: Incident) -> None:
        """An assumption is listed as given up only where that has ruled something out."""
        incident.retracted += [each for each in self.because if each not in incident.retracted]
        incident.ruled_out += [each for each in self.ruled_out if each not in incident.ruled_out]


class Chooser:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self._progress = run, progress
        self.controller = Controller(run.world.policy, run.options.without)
        self.assumptions = Assumptions(run.tracker.beliefs, progress.name or progress.step.verb)
        # Each (strategy, symptom, page content) in which a tactic saw for itself that it does not help.
        self.in_vain: set[tuple[str, str, str]] = set()

    def precedents(self, problem: Problem) -> list[Precedent]:
        """With what was taught for the same step in another row."""
        if not self._run.learns:
            return []
        found, key = self._run.cases.retrieve(problem), key_for_any_row(self._progress)
        others = self._run.cases.retrieve(replace(problem, step=key)) if key else []
        return found + [each for each in others if each.same_step and each.case.strategy == LESSON]

    def revise(self, problem: Problem, diagnosis: Diagnosis, precedents: Sequence[Precedent]) -> list[Fact]:
        """Retracts what the diagnosis contradicts. Returns what its evidence restores."""
        if "beliefs" in self._run.options.without:
            return []
        restored = self.assumptions.revise(problem.symptom, diagnosis)
        proven = {
            each.case.strategy for each in precedents if each.same_step and each.case.successes > each.case.failures
        }
        # What has cured this very step outweighs a diagnosis that would rule it out.
        if proven & set(self.choose(problem, diagnosis, precedents).ruled_out):
            restored += self.assumptions.disprove()
        return restored

    def choose(
        self, problem: Problem, diagnosis: Diagnosis, precedents: Sequence[Precedent], *, overdue: bool = False
    ) -> Shortlist:
        checkpoint, retracted = self._run.world.history.checkpoint, self.assumptions.retracted
        has_entries = checkpoint.posted or not checkpoint.replayable or bool(checkpoint.actions)

        def options(retracted: frozenset[str]) -> list[Option]:
            found = self.controller.options(
                problem.symptom, diagnosis, precedents, retracted=retracted, has_entries=has_entries, overdue=overdue
            )
            return [each for each in found if self._is_allowed(each.strategy.name, problem, diagnosis)]

        left = options(retracted)
        lost = [each.strategy for each in options(frozenset()) if each not in left] if retracted else []
        because = sorted(retracted & {name for each in lost for name in each.rests_on})
        return Shortlist(left, [each.name for each in lost], [str(self.assumptions.fact(name)) for name in because])

    def _is_allowed(self, strategy: str, problem: Problem, diagnosis: Diagnosis) -> bool:
        progress = self._progress
        if (strategy, problem.symptom, progress.view.content) in self.in_vain:
            return False
        if self._run.options.strict and (strategy != "wait" or diagnosis.best.cause != "loading"):
            return False
        if progress.caller and not progress.caller.permits(strategy):
            return False
        return not (progress.goal.is_proposed and strategy in _FINDING_ANOTHER)
