"""Describes an incident for a person, from the same data that recovery acts on."""

from __future__ import annotations

import textwrap

from unstuck.core.incident import Incident, Trial

_SURE_ENOUGH_TO_SAY = 0.7


def trial_words(trial: Trial) -> str:
    return trial.detail or trial.strategy.replace("_", " ")


def diagnosis_words(incident: Incident) -> str:
    words = incident.hypotheses[0].words if incident.hypotheses else incident.cause
    return f"{words} ({incident.diagnosis.replace('_', ' ')}, {incident.confidence:.0%} sure)"


def headline(incident: Incident, doing: str) -> str:
    """A cause that is only a guess gives way to what was seen."""
    is_known = incident.hypotheses and incident.cause != "unknown" and incident.confidence >= _SURE_ENOUGH_TO_SAY
    happened = incident.hypotheses[0].words if is_known else textwrap.shorten(incident.seen.partition("; ")[0], 160)
    doing = doing or "nothing safe is left to try"
    return f"{happened[:1].upper()}{happened[1:].rstrip('.')}. {doing[:1].upper()}{doing[1:]}."


def given_up_words(incident: Incident) -> str:
    ruled_out = ", ".join(incident.ruled_out).replace("_", " ")
    return ", ".join(incident.retracted[:4]) + f", which rules out: {ruled_out}" * bool(ruled_out)


def explain(incident: Incident) -> str:
    sentences = [
        f"Step {incident.step} expected {incident.expected}, but {incident.seen}",
        *(f"{'Worked' if each.worked else 'Did not help'}: {trial_words(each)}" for each in incident.tried),
        *(f"Held back: {reason}" for reason in incident.withheld),
        f"Noticed by {', '.join(incident.detectors).replace('_', ' ')}",
        f"Diagnosis: {diagnosis_words(incident)}",
    ]
    if incident.retracted:
        sentences.append(f"No longer believed: {given_up_words(incident)}")
    if incident.case is not None:
        sentences.append(f"Reused case {incident.case}")
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences)
