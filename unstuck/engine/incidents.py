"""Opens and closes incidents, in the result and in the record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.trouble import Trouble
from unstuck.core.incident import Alarm, Diagnosis, Incident, Signal, Stop
from unstuck.engine.diagnosis import diagnose, note_diagnosis
from unstuck.engine.run import Run
from unstuck.metacog.explain import explain, headline
from unstuck.recovery import escalation


def new_incident(progress: Progress, trouble: Trouble, diagnosis: Diagnosis, signals: Sequence[Signal]) -> Incident:
    step = progress.step
    expected = str(step.condition) if step.condition and not progress.traits.reads else progress.expected
    incident = Incident(progress.goal.number, str(step), str(step.place), trouble.symptom.value, expected, trouble.seen)
    incident.detectors = [each.detector for each in signals] or ["plain_failure"]
    incident.measures = [each.measure for each in signals if each.measure != trouble.seen]
    incident.outage = trouble.outage
    note_diagnosis(incident, diagnosis)
    return incident


def raise_alert(run: Run, incident: Incident, doing: str = "") -> None:
    """`doing` is what recovery is about to try."""
    incident.headline = headline(incident, doing)
    run.incidents.append(incident)
    run.step_log.note_alert()
    incident.number = len(run.incidents)
    _report(run, "alert", incident)


def close_incident(run: Run, progress: Progress, incident: Incident) -> None:
    withheld = progress.take_withheld()
    incident.withheld = incident.withheld or list(withheld[:6])
    incident.explanation = explain(incident)
    _report(run, "closed", incident)


def _report(run: Run, kind: str, incident: Incident) -> None:
    if incident.number:
        run.record.add(kind, number=incident.number - 1, incident=asdict(incident))


async def stop_for(run: Run, progress: Progress, trouble: Trouble, alarm: Alarm) -> Stop:
    """Records an incident for a compound step, such as a loop, that failed though none of its actions did."""
    diagnosis = await diagnose(run, Scene(run.world, progress, trouble), {})
    raise_alert(run, incident := new_incident(progress, trouble, diagnosis, alarm.signals))
    close_incident(run, progress, incident)
    in_doubt = bool(run.world.ledger.in_doubt())
    return Stop(escalation.status_for(incident, in_doubt=in_doubt), escalation.reason_for(incident))
