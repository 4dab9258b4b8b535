"""Asks the model for the next operation, and checks it against the step's permissions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from unstuck.agent.verbs import traits_of
from unstuck.core.element import Element
from unstuck.llm.client import Model
from unstuck.llm.page_summary import PageSummary, describe_element, prompt
from unstuck.llm.permissions import Permissions

ON_ELEMENTS = ("click", "fill", "select", "check", "uncheck", "hover")
_FIELDS = {
    "subgoal": {"type": "string"},
    "action": {"type": "string", "enum": [*ON_ELEMENTS, "enter", "scroll", "back", "done", "give_up"]},
    "element": {"type": "integer"},
    "value": {"type": "string"},
    "confidence": {"type": "number"},
}


@dataclass(frozen=True, slots=True)
class Operation:
    verb: str
    element: Element | None = None
    value: str = ""
    subgoal: str = ""
    confidence: float = 1.0
    logprobs: tuple[tuple[float, ...], ...] = ()

    def __str__(self) -> str:
        value = f': "{self.value}"' if self.verb in ("fill", "select") else ""
        return f"{self.verb} {describe_element(self.element) if self.element else ''}".strip() + value


def question(goal: str, history: Sequence[str], page: PageSummary) -> str:
    so_far = "\n".join(f"- {each}" for each in history[-14:]) or "- nothing"
    return f"{page}\nGoal: {goal}\nSo far:\n{so_far}"


async def propose(model: Model, request: str, page: PageSummary, *, sample: bool = False) -> Operation:
    reply = await model.ask(prompt("plan"), request, _FIELDS, sample=sample)
    data = reply.data
    element = page.element(data["element"]) if data["action"] in (*ON_ELEMENTS, "enter") else None
    confidence = min(max(float(data["confidence"]), 0.0), 1.0)
    return Operation(data["action"], element, data["value"], data["subgoal"][:200], confidence, reply.logprobs)


def objection(permissions: Permissions, operation: Operation, page: PageSummary) -> str | None:
    verb, element = operation.verb, operation.element
    if verb not in (*ON_ELEMENTS, "enter"):
        return None
    if not element:
        return "there is no element of that number"
    if not element.enabled:
        return f"{element} is disabled"
    if element.is_toggle and verb in ("click", "check", "uncheck"):
        return permissions.check_box(element, page.records)
    if verb == "click":
        return permissions.check_click(element, page.view.subject, page.records)
    if verb != "hover" and not traits_of("fill" if verb == "enter" else verb).accepts(element):
        return f"{element} does not take `{verb}`"
    if verb == "enter":
        return permissions.check_enter(element, page.view.subject, page.records)
    return permissions.check_value(element, operation.value, page.records) if verb in ("fill", "select") else None
