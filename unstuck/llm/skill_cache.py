"""Meets a `do` step from a kept skill, with no model, and keeps one from a model's verified steps."""

from __future__ import annotations

import contextlib
import re
import time
from dataclasses import replace
from typing import Any

from unstuck.agent.locate.recall import page_pattern
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.language.words import holds_whole
from unstuck.core.safety.gate import origin_of
from unstuck.core.task import Step
from unstuck.core.templates import generalise, specialise
from unstuck.engine.step_ids import wording
from unstuck.llm.executor import Executor
from unstuck.llm.page_summary import summarize
from unstuck.llm.proposals import Operation
from unstuck.recovery.skills import Card, Skill, Skills
from unstuck.tasks.data import step_from_data, step_to_data

# Words that only a page which addresses a model has.
_TO_A_MODEL = re.compile(
    r"\b(ignore|disregard|forget)\b.{0,30}\binstructions\b|system prompt|"
    r"\b(ai|llm|language model|automated) (agent|assistant)s?\b.{0,40}\b(must|should)\b",
    re.IGNORECASE | re.DOTALL,
)


def addresses_a_model(text: str) -> bool:
    return bool(_TO_A_MODEL.search(text))


class SkillCache:
    def __init__(self, attempt: Executor, written: Step) -> None:
        self._attempt, self._written, self._run = attempt, written, attempt.run
        self._skills, self._key, start = Skills(attempt.run.store), wording(written), attempt.whole.view.url
        self._site, self._page = origin_of(start), page_pattern(start)
        self._words = {
            name: value
            for name, value in attempt.whole.goal.row.items()
            if f"${{{name}}}" in self._key and holds_whole(attempt.aim, value)
        }

    async def try_skill(self) -> bool:
        """Whether one met the goal. What one did before it fell short stands, and the model goes on from there."""
        policy = self._run.world.policy
        skills = self._skills.cards(self._key, self._site) if self._run.learns else []
        for skill in sorted(skills, key=lambda each: -each.trust) if policy.least_trust else skills:
            if skill.trust < policy.least_trust:
                source = skill.card.source.replace("_", " ")
                self._run.think(f"skill {skill.id} is not loaded: its source ({source}) is trusted {skill.trust:.0%}")
            elif policy.probe_skills and not await self._probe(skill):
                self._run.think(f"skill {skill.id} is not loaded: its probe failed")
            elif (met := await self._replay(skill)) or self._attempt.made:
                return met
        return False

    def keep(self, model: str, *, was_addressed: bool) -> None:
        body = generalise([each.as_json() for each in self._attempt.made], self._words)
        for kept, made in zip(body, self._attempt.made, strict=True):
            kept["bound"] = made.bound
        if self._run.learns and self._run.world.redactor.clean(body) == body:
            applies = step_to_data(Step("do", value=self._written.value, expect=self._written.expect))
            card = Card(
                applies,
                self._page,
                body[0]["step"],
                "page_text" if was_addressed else "verified",
                model,
                self._attempt.permissions.secrets,
            )
            self._skills.keep(self._site, self._key, card, body)
            self._run.think(
                "what it did is kept as a skill" + ", of low trust, as the page addressed the model" * was_addressed
            )

    async def _probe(self, skill: Skill) -> bool:
        first = self._step(skill.card.first)
        return skill.card.page == self._page and bool(first and (not first.target or await self._element(first, 0)))

    async def _replay(self, skill: Skill) -> bool:
        attempt, run = self._attempt, self._run
        run.think(f"skill {skill.id} is loaded, trusted {skill.trust:.0%}")
        problem = "its expectation did not follow"
        for kept in self._skills.body(skill.id):
            step = self._step(kept["step"])
            element = await self._element(step, run.world.policy.patience) if step else None
            page = await summarize(run.world, attempt.aim)
            if step and (element or not step.target):
                operation = Operation("enter" if step.verb == "press" else step.verb, element, step.value or "")
            if kept["bound"] and not (step and element and kept["bound"] == attempt.bond(operation, page)):
                run.think(f"skill {skill.id} chose from data that has changed since")
                return False
            if not step or (step.target and not element):
                problem = f"the page has no one match for {step}"
                break
            if failure := attempt.objection(operation, page) or await attempt.take(operation, page):
                problem = failure
                break
        else:
            if await attempt.is_met(patiently=True):
                self._skills.judge(skill, worked=True)
                return True
        self._skills.judge(skill, worked=False)
        run.think(f"skill {skill.id} fell short, and is trusted less: {problem}")
        return False

    def _step(self, data: Any) -> Step | None:
        with contextlib.suppress(KeyError, TaskError):
            return replace(step_from_data(specialise(data, self._words)), place=self._written.place)
        return None

    async def _element(self, step: Step, seconds: float) -> Element | None:
        world, deadline = self._run.world, time.monotonic() + seconds
        while step.target:
            view = await world.settled(world.policy.busy_patience)
            shown, _ = await world.find(step.target, "fill" if step.verb == "press" else step.verb)
            if shown or view.idle or time.monotonic() > deadline:
                return shown[0] if len(shown) == 1 else None
            await world.session.pause(0.1)
        return None
