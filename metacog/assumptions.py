"""What one stuck step assumes of its page. A diagnosis retracts an assumption, and only evidence restores it."""

from __future__ import annotations

from unstuck.core.incident import Diagnosis
from unstuck.core.ports import Fact
from unstuck.metacog.abduction import knowledge
from unstuck.metacog.beliefs import BeliefBase


class Assumptions:
    def __init__(self, beliefs: BeliefBase, subject: str) -> None:
        self._beliefs, self._subject = beliefs, subject
        # For each retracted assumption, the symptom and the probes that contradict it. None of them, if it was
        # retracted only because its cause explains the step best.
        self._grounds: dict[str, set[tuple[str, str]]] = {}

    @property
    def retracted(self) -> frozenset[str]:
        return frozenset(name for name in self._grounds if self._beliefs.believes(~self.fact(name)))

    @property
    def probes(self) -> set[str]:
        """These must be run again, as they may restore an assumption."""
        return {name for grounds in self._grounds.values() for kind, name in grounds if kind == "probe"}

    def fact(self, name: str) -> Fact:
        return Fact(name, self._subject)

    def revise(self, symptom: str, diagnosis: Diagnosis) -> list[Fact]:
        """Takes a new diagnosis, and returns the assumptions that its evidence restores."""
        observed = {("symptom", symptom), *(("probe", each.probe) for each in diagnosis.findings if each.present)}
        cause = knowledge()[0][diagnosis.best.cause]
        cleared = [name for name, grounds in self._grounds.items() if not grounds & observed and name != cause.refutes]
        if name := cause.refutes:
            direct = {*(("symptom", each) for each in cause.shown_by), *(("probe", each) for each in cause.proven_by)}
            self._grounds[name] = (self._grounds.get(name, set()) | direct) & observed
            self._beliefs.revise(~self.fact(name))
        return self._restore(cleared)

    def disprove(self) -> list[Fact]:
        """No cure for the diagnosis helps, which is evidence against it. What was seen directly still stands."""
        return self._restore([name for name, grounds in self._grounds.items() if not grounds])

    def forget(self) -> None:
        """The step is over, or a person has the page."""
        for name in self._grounds:
            self._beliefs.contract(~self.fact(name))
        self._grounds.clear()

    def _restore(self, names: list[str]) -> list[Fact]:
        for name in names:
            del self._grounds[name]
            self._beliefs.contract(~self.fact(name))
        return [self.fact(name) for name in names]
