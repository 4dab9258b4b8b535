"""Describes an incident for a person, from the same data that recovery acts on."""

from __future__ import annotations

from unstuck.core.incident import Incident, Trial


def trial_words(trial: Trial) -> str:
    return trial.detail or trial.strategy.replace("_", " ")


def diagnosis_words(incident: Incident) -> str:
    words = incident.hypotheses[0].words if incident.hypotheses else incident.cause
    return f"{words} ({incident.diagnosis.replace('_', ' ')}, {incident.confidence:.0%} sure)"


def explain(incident: Incident) -> str:
    sentences = [
        f"Step {incident.step} expected {incident.expected}, but {incident.seen}",
        f"Noticed by {', '.join(incident.detectors).replace('_', ' ')}",
        f"Diagnosis: {diagnosis_words(incident)}",
    ]
    if incident.retracted:
        sentences.append(f"No longer believed: {', '.join(incident.retracted[:4])}")
    if incident.case is not None:
        sentences.append(f"Reused case {incident.case}")
    sentences += [f"{'Worked' if each.worked else 'Did not help'}: {trial_words(each)}" for each in incident.tried]
    sentences += [f"Held back: {reason}" for reason in incident.withheld]
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences)
