"""An incident for a compound step, whose failure no single action shows."""

from __future__ import annotations

from dataclasses import asdict

from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.scene import Scene
from unstuck.core.incident import Alarm, Incident, Stop
from unstuck.engine.diagnosis import diagnose, note_diagnosis
from unstuck.engine.run import Run
from unstuck.metacog.explain import explain
from unstuck.recovery import escalation


async def stop_for(run: Run, goal: Goal, trouble: Trouble, alarm: Alarm) -> Stop:
    expected = str(goal.step.condition or goal.expected)
    incident = Incident(
        goal.number, str(goal.step), str(goal.step.place), trouble.symptom.value, expected, trouble.seen
    )
    incident.detectors, incident.measures = alarm.detectors, [signal.measure for signal in alarm.signals]
    note_diagnosis(incident, await diagnose(run, Scene(run.world, goal, trouble), {}))
    incident.retracted = [str(fact) for fact in run.mind.refute(goal, "effective")]
    incident.withheld = goal.withheld[:6]
    incident.explanation = explain(incident)
    run.incidents.append(incident)
    for kind in ("alert", "closed"):
        run.record.add(kind, number=len(run.incidents) - 1, incident=asdict(incident))
    in_doubt = bool(run.world.ledger.in_doubt())
    return Stop(escalation.status_for(incident, in_doubt=in_doubt), escalation.reason_for(incident))
