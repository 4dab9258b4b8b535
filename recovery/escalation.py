"""What to ask a person, and how a run ends when nobody answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from unstuck.core.incident import Incident
from unstuck.core.ports import Question
from unstuck.core.safety.ledger import Entry
from unstuck.core.trace import Symptom

# These symptoms are the site's final answer. With any other, a person could still finish the job.
_FINAL = (
    Symptom.UNMET,
    Symptom.OBJECTION,
    Symptom.WRITE_REJECTED,
    Symptom.VALUE_REFUSED,
    Symptom.LOOP,
    Symptom.ERROR_PAGE,
)
_ABORT = ("abort", "end the run as failed")


def status_for(incident: Incident, *, in_doubt: bool) -> str:
    wants_person = in_doubt or incident.cause in ("human_check", "value_wanted")
    return "failed" if incident.symptom in _FINAL and not wants_person else "needs_human"


def reason_for(incident: Incident) -> str:
    place = f" at {incident.place}" if incident.place else ""
    return f"step {incident.step}{place}, {incident.action}: {facts_of(incident)}"


def facts_of(incident: Incident) -> str:
    evidence = [each for each in incident.evidence[1:2] if incident.cause in ("value_wanted", "human_check")]
    return "; ".join([incident.seen, *evidence, *incident.withheld[:2]])


def doubt_question(path: str, reason: str, entry: Entry | None, tried: Sequence[str] = ()) -> Question:
    choices = (("done", "it did take effect: go on"), ("retry", "it did not: send it again"), _ABORT)
    text = f"{reason[:1].upper()}{reason[1:]}. Did its write take effect?"
    question = Question(text, "doubt", tuple(tried), choices, f"doubt {path}")
    if not entry:
        return question
    link, picture = entry.data.get("link") or "", entry.data.get("picture") or ""
    return replace(question, details=entry.details, link=link if link.startswith("http") else "", picture=picture)


def covered_question(path: str, steps: str, doubts: Sequence[str]) -> Question:
    choices = (("done", "they are done: go on after them"), ("retry", "they are not: do them, and send again"), _ABORT)
    details = tuple(("Unclear", each) for each in doubts)
    return Question(f"You seem to have done {steps}. Are they done?", "doubt", (), choices, f"covered {path}", details)


def twin_question(entry: Entry, request: str) -> Question:
    text = (
        f"Step {entry.step}, {entry.action}, was about to send {request}, and a person has sent one like it. "
        "Was theirs this step's write?"
    )
    choices = (("done", "it was: go on without sending"), ("retry", "it was another: send this one too"), _ABORT)
    return Question(text, "doubt", (), choices, f"twin {entry.path}", entry.details)


def stuck_key(path: str) -> str:
    return f"stuck {path}"


def stuck_question(path: str, reason: str, tried: Sequence[str], likely: Sequence[str]) -> Question:
    """`likely` are suggested steps for this page, in task syntax."""
    choices = [(step, "do this first") for step in likely]
    choices += [("retry", "try the step again"), ("skip", "go on without it"), _ABORT]
    return Question(
        f"{reason[:1].upper()}{reason[1:]}. What now?", "stuck", tuple(tried), tuple(choices), stuck_key(path)
    )
