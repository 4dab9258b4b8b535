"""Opens and closes incidents, in the result and in the record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.scene import Scene
from unstuck.core.incident import Alarm, Diagnosis, Incident, Signal, Stop
from unstuck.engine.diagnosis import diagnose, note_diagnosis
from unstuck.engine.run import Run
from unstuck.metacog.abduction import knowledge
from unstuck.metacog.explain import explain
from unstuck.recovery import escalation


def open_incident(run: Run, goal: Goal, trouble: Trouble, diagnosis: Diagnosis, signals: Sequence[Signal]) -> Incident:
    step = goal.step
    expected = str(step.condition) if step.verb in ("repeat", "reach", "do") and step.condition else goal.expected
    incident = Incident(goal.number, str(step), str(step.place), trouble.symptom.value, expected, trouble.seen)
    incident.detectors = [each.detector for each in signals] or ["plain_failure"]
    incident.measures = [each.measure for each in signals if each.measure != trouble.seen]
    note_diagnosis(incident, diagnosis)
    refuted = knowledge()[0][diagnosis.best.cause].refutes
    incident.retracted = [str(fact) for fact in run.tracker.refute(goal, refuted)]
    raise_alert(run, incident)
    return incident


def raise_alert(run: Run, incident: Incident) -> None:
    run.incidents.append(incident)
    incident.number = len(run.incidents)
    _tell(run, "alert", incident)


def close_incident(run: Run, goal: Goal, incident: Incident) -> None:
    incident.withheld, goal.withheld = incident.withheld or goal.withheld[:6], []
    incident.explanation = explain(incident)
    _tell(run, "closed", incident)


def _tell(run: Run, kind: str, incident: Incident) -> None:
    if incident.number:
        run.record.add(kind, number=incident.number - 1, incident=asdict(incident))


async def stop_for(run: Run, goal: Goal, trouble: Trouble, alarm: Alarm) -> Stop:
    """For a compound step, whose failure no single action shows."""
    diagnosis = await diagnose(run, Scene(run.world, goal, trouble), {})
    close_incident(run, goal, incident := open_incident(run, goal, trouble, diagnosis, alarm.signals))
    in_doubt = bool(run.world.ledger.in_doubt())
    return Stop(escalation.status_for(incident, in_doubt=in_doubt), escalation.reason_for(incident))
