"""Runs the probes that abduction asks for, and describes the problem for the case base."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from unstuck.agent.probes import probe
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.world import World
from unstuck.core.incident import Diagnosis, Incident
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import origin_of
from unstuck.engine.run import Run
from unstuck.metacog.abduction import Inquiry, calibrated, knowledge, no_diagnosis, supporting
from unstuck.recovery.cases import Problem

_MAX_QUOTED_WORDS = 8


async def diagnose(run: Run, scene: Scene, doubts: Mapping[str, float], probes: Iterable[str] = ()) -> Diagnosis:
    """`probes` are run however little they tell the causes apart."""
    if "abduction" in run.options.without:
        return no_diagnosis()
    inquiry = Inquiry(scene.trouble.symptom, run.store.counts() if run.learns else {}, doubts)
    for first in sorted(probes):
        inquiry.note(await probe(first, scene))
    while name := inquiry.next_probe():
        inquiry.note(await probe(name, scene))
    return inquiry.conclude()


def note_diagnosis(incident: Incident, diagnosis: Diagnosis) -> None:
    incident.diagnosis, incident.cause = diagnosis.best.family, diagnosis.best.cause
    incident.confidence = round(min(diagnosis.confidence, 0.99), 2)
    incident.hypotheses = [each for each in calibrated(diagnosis)[:5] if each.probability >= 0.01]
    found = supporting(knowledge()[0][incident.cause], diagnosis.findings)
    incident.evidence = list(dict.fromkeys([incident.seen, *(each.evidence for each in found)]))


def problem_of(run: Run, scene: Scene, diagnosis: Diagnosis) -> Problem:
    found = [each for each in diagnosis.findings if each.present]
    quoted = " ".join(run.world.redactor.clean(each.evidence).partition('"')[2] for each in found)
    words = [word for word in dict.fromkeys(lexicon.plain(quoted).split()) if len(word) > 3 and word.isalpha()]
    signs = (*(each.probe for each in found), *words[:_MAX_QUOTED_WORDS])
    return Problem(
        site_of(scene.world, scene.progress),
        scene.progress.goal.key,
        scene.trouble.symptom.value,
        diagnosis.best.cause,
        signs,
    )


def site_of(world: World, progress: Progress) -> str:
    url = progress.step.value or "" if progress.traits.navigates else ""
    return origin_of(url if "://" in url else world.history.checkpoint.url or progress.view.url)
