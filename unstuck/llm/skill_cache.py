"""Stores a model's verified steps as a skill, and replays them for the same `do` step without a model."""

from __future__ import annotations

import contextlib
import re
import time
from dataclasses import replace
from typing import Any

from unstuck.agent.locate.recall import page_pattern
from unstuck.agent.verbs import traits_of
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

# Phrases that are typical of prompt injection.
_INJECTION = re.compile(
    r"\b(ignore|disregard|forget)\b.{0,30}\binstructions\b|system prompt|"
    r"\b(ai|llm|language model|automated) (agent|assistant)s?\b.{0,40}\b(must|should)\b",
    re.IGNORECASE | re.DOTALL,
)


def looks_like_injection(text: str) -> bool:
    return bool(_INJECTION.search(text))


class SkillCache:
    def __init__(self, executor: Executor, written: Step) -> None:
        self._executor, self._written, self._run = executor, written, executor.run
        self._skills, self._key, start = Skills(executor.run.store), wording(written), executor.progress.view.url
        self._site, self._page = origin_of(start), page_pattern(start)
        self._words = {
            name: value
            for name, value in executor.progress.goal.row.items()
            if f"${{{name}}}" in self._key and holds_whole(executor.instruction, value)
        }

    async def try_skill(self) -> bool:
        """Whether a skill completed the step. If one fails half way, the model continues from there."""
        policy = self._run.world.policy
        skills = self._skills.cards(self._key, self._site) if self._run.learns else []
        for skill in sorted(skills, key=lambda each: -each.trust) if policy.least_trust else skills:
            if skill.trust < policy.least_trust:
                source = skill.card.source.replace("_", " ")
                self._run.think(f"skill {skill.id} is not loaded: its source ({source}) is trusted {skill.trust:.0%}")
            elif policy.probe_skills and not await self._probe(skill):
                self._run.think(f"skill {skill.id} is not loaded: its probe failed")
            elif (met := await self._replay(skill)) or self._executor.executed:
                return met
        return False

    def keep(self, model: str, *, saw_injection: bool) -> None:
        body = generalise([each.as_json() for each in self._executor.executed], self._words)
        for kept, executed in zip(body, self._executor.executed, strict=True):
            kept["bound"] = executed.bound
        if self._run.learns and self._run.world.redactor.clean(body) == body:
            applies = step_to_data(Step("do", value=self._written.value, expect=self._written.expect))
            card = Card(
                applies,
                self._page,
                body[0]["step"],
                "page_text" if saw_injection else "verified",
                model,
                self._executor.permissions.secrets,
            )
            self._skills.keep(self._site, self._key, card, body)
            self._run.think(
                "what it did is kept as a skill"
                + ", with low trust: the page may hold a prompt injection" * saw_injection
            )

    async def _probe(self, skill: Skill) -> bool:
        first = self._step(skill.card.first)
        return skill.card.page == self._page and bool(first and (not first.target or await self._element(first, 0)))

    async def _replay(self, skill: Skill) -> bool:
        executor, run = self._executor, self._run
        run.think(f"skill {skill.id} is loaded, trusted {skill.trust:.0%}")
        problem = "its expectation was not met"
        for kept in self._skills.body(skill.id):
            step = self._step(kept["step"])
            element = await self._element(step, run.world.policy.patience) if step else None
            page = await summarize(run.world, executor.instruction)
            operation = _operation_for(step, element)
            if kept["bound"] and not (
                operation and element and kept["bound"] == executor.data_fingerprint(operation, page)
            ):
                run.think(f"skill {skill.id} chose from data that has changed since")
                return False
            if not operation:
                problem = f"the page has no unique match for {step}"
                break
            if failure := executor.objection(operation, page) or await executor.execute(operation, page):
                problem = failure
                break
        else:
            if await executor.is_met(patiently=True):
                self._skills.judge(skill, worked=True)
                return True
        self._skills.judge(skill, worked=False)
        run.think(f"skill {skill.id} failed, and is trusted less: {problem}")
        return False

    def _step(self, data: Any) -> Step | None:
        with contextlib.suppress(KeyError, TaskError):
            return replace(step_from_data(specialise(data, self._words)), place=self._written.place)
        return None

    async def _element(self, step: Step, seconds: float) -> Element | None:
        world, deadline = self._run.world, time.monotonic() + seconds
        while step.target:
            view = await world.settled(world.policy.busy_patience)
            shown, _ = await world.find(step.target, "fill" if traits_of(step.verb).presses_key else step.verb)
            if shown or view.idle or time.monotonic() > deadline:
                return shown[0] if len(shown) == 1 else None
            await world.session.pause(0.1)
        return None


def _operation_for(step: Step | None, element: Element | None) -> Operation | None:
    """None if the stored step could not be read, or its target was not found."""
    if not step or (step.target and not element):
        return None
    return Operation("enter" if traits_of(step.verb).presses_key else step.verb, element, step.value or "")
