"""The planner behind `reach`: from what the page shows and the facts given, the next step toward the goal."""

from __future__ import annotations

from dataclasses import dataclass, replace

from unstuck.agent.locate.relocate import relocate
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import allows
from unstuck.agent.tactics.reveal import opens_something
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.intent import actions_among
from unstuck.core.language.synonyms import scent
from unstuck.core.language.words import normal
from unstuck.core.safety.gate import Purpose, acts, declines
from unstuck.core.task import Step, Target

_YES = ("yes", "true", "on", "1", "checked", "y")
_NO = ("no", "false", "off", "0", "unchecked", "n", "")
_CONCLUDING = ("finish", "submit", "confirm", "complete", "done", "save", "create", "send", "start", "begin", "get")
_MOST_PRESSES = 40


@dataclass(frozen=True, slots=True)
class Choice:
    step: Step
    element: Element
    # The label of the fact that it enters.
    fact: str | None = None


class ReachPlanner:
    """The differences are facts not entered and the goal not shown. Fields remove the first, buttons the second."""

    def __init__(self, step: Step) -> None:
        self._step, self._facts = step, dict(step.using)
        self.unused = dict(step.using)
        self._pressed: set[tuple[str, str, str]] = set()
        self._presses, self._just_filled = 0, False
        # The buttons that have written since the last new fact went in.
        self._sent: set[tuple[str, ...]] = set()
        self._filled_on: set[str] = set()
        # Fields that were passed with nothing in them. One may be a fact's place, under another name.
        self._left_empty: list[str] = []

    async def choose(self, scene: Scene) -> Choice | str:
        """The next step, or why there is none."""
        controls = [each for each in await scene.controls() if not each.in_nav or each.is_field]
        if front := [each for each in controls if each.in_modal]:
            # What nobody asked for is left to recovery, which closes it when it gets in the way.
            uninvited = await scene.blocker() and not (
                self._enter(front) and not lexicon.says(front[0].neighbours, "marketing")
            )
            controls = [each for each in controls if not each.in_modal] if uninvited else front
        if self._just_filled:
            self._filled_on.add(scene.progress.view.content)
        if choice := self._enter(controls):
            return choice
        if wanting := [each for each in controls if _is_wanting(each, controls)]:
            return (
                self._agree(scene, wanting[0]) or f"{_name_of(wanting[0])} needs a value, and `using` has none for it"
            )
        empty = [each.name for each in controls if each.is_field and each.empty and each.enabled and not each.in_nav]
        return self._press(scene, controls, empty)

    def entered(self, choice: Choice, before: View, *, wrote: bool) -> None:
        if wrote and choice.step.verb == "click":
            self._sent.add(_place(before, choice.element))
        elif choice.fact in self.unused:
            self._sent.clear()
        self._just_filled = choice.fact is not None
        if choice.fact is not None:
            self.unused.pop(choice.fact, None)

    def _enter(self, controls: list[Element]) -> Choice | None:
        inputs = [each for each in controls if (each.is_field or each.is_toggle) and each.enabled]
        # An exact label comes first, so that a near one cannot take its field.
        named = [each for each in inputs if not any(_is_named(each, label) for label in self._facts)]
        choices = []
        for label, value in self._facts.items():
            exact = [each for each in inputs if _is_named(each, label) and each.role != "radio"]
            radios = [each for each in inputs if each.role == "radio" and normal(each.name) == normal(value)]
            radios = [
                each for each in radios if normal(label) in normal(f"{each.section} {each.neighbours} {each.key}")
            ]
            if label not in self.unused:
                # A later screen may ask for the same fact again.
                exact = [each for each in exact if each.empty and each.required and value]
            elif not exact and len(radios) == 1:
                choices.append(Choice(self._as_step("check", radios[0]), radios[0], label))
                continue
            elif not exact and (near := relocate(Element(name=label), named, remembered=False).element):
                exact = [near]
            if len(exact) == 1 and (step := self._entry(exact[0], value)):
                choices.append(Choice(step, exact[0], label))
        return min(choices, key=lambda choice: choice.element.box[1::-1], default=None)

    def _entry(self, field: Element, value: str) -> Step | None:
        if field.is_toggle:
            verb = "check" if normal(value) in _YES else "uncheck" if normal(value) in _NO else None
            return self._as_step(verb, field) if verb else None
        return self._as_step("upload" if field.role == "file" else "select" if field.is_list else "fill", field, value)

    def _agree(self, scene: Scene, box: Element) -> Choice | None:
        may = box.role == "checkbox" and allows(scene, Purpose.TICK, box, tell=True)
        return Choice(self._as_step("check", box), box) if may else None

    def _press(self, scene: Scene, controls: list[Element], empty: list[str]) -> Choice | str:
        here, asked = scene.progress.view.content, f"{self._step.condition} {' '.join(self._facts)}"
        goal = ". ".join([str(self._step.condition), *actions_among(self._facts)])
        buttons = [
            each
            for each in outside_rows(controls)
            if each.name and not (each.is_field or each.is_toggle or _goes_back(each))
            if (here, each.name, each.xpath) not in self._pressed
            and _place(scene.progress.view, each) not in self._sent
            if allows(scene, Purpose.REACH, replace(each, enabled=True), asked, goal=goal, tell=not each.href)
        ]
        has_fields = any(each.is_field or each.is_toggle for each in controls)
        openers = [each for each in buttons if self.unused and opens_something(each) and not acts(each.name)]
        forward = [each for each in buttons if lexicon.says(each.name, "forward")]
        skips = [each for each in buttons if declines(each.name) and not lexicon.is_just(each.name, "back_out")]
        finish = [each for each in buttons if each not in forward + skips and _finishes(each, asked, has_fields)]
        links = [each for each in buttons if each.href and not has_fields and _leads_to(each, asked)]
        if finish and not forward and not openers and self.unused and (homes := [*empty, *self._left_empty]):
            return (
                f'no field was found for "{next(iter(self.unused))}" while "{homes[0]}" is empty, so nothing was sent'
            )
        # A screen that asks for none of the facts and can be declined is an offer, whatever it calls its buttons.
        aside = any(each.in_modal for each in controls) or lexicon.says(scene.progress.view.words, "marketing")
        offer = aside and here not in self._filled_on and bool(self.unused or not has_fields)
        refusals = [each for each in skips if self.unused or not lexicon.is_just(each.name, "close")] if offer else []
        for group in (refusals[:1], openers[:1], forward, finish, skips, links):
            best = _likeliest(group, asked)
            if len(best) > 1:
                return f"nothing tells whether {best[0]} or {best[1]} leads to {self._step.condition}"
            if best and self._presses < _MOST_PRESSES:
                self._presses += 1
                self._pressed.add((here, best[0].name, best[0].xpath))
                self._left_empty += [] if best[0] in openers + refusals else empty
                return Choice(self._as_step("click", best[0]), best[0])
        return f"nothing on the page leads on to {self._step.condition}"

    def _as_step(self, verb: str, element: Element, value: str | None = None) -> Step:
        own = self._step
        step = Step(verb, Target(text=element.name), value, timeout=own.timeout, place=own.place)
        if verb != "click":
            return step
        last = not self.unused and not lexicon.says(element.name, "forward")
        return replace(step, dialog=own.dialog, confirm=own.confirm if last else None, repeatable=own.repeatable)


def _place(view: View, button: Element) -> tuple[str, ...]:
    return view.subject, button.name, button.submits, button.xpath


def _goes_back(button: Element) -> bool:
    if lexicon.says(button.name, "backward", "sign_out") and not lexicon.says(button.name, "forward"):
        return True
    return button.name.lower().startswith(("back", "return"))


def _finishes(button: Element, asked: str, has_fields: bool) -> bool:
    """A form's own button may be called anything. Elsewhere it must plainly conclude, or be what the goal names."""
    if button.href:
        return False
    if has_fields and (button.submits or lexicon.says(button.name, "finish", "paying")):
        return True
    concludes = lexicon.plain(button.name).split()[:1] in ([word] for word in _CONCLUDING)
    return concludes or (acts(button.name) and has_fields) or scent(asked, button.name) > 0.3


def _leads_to(link: Element, asked: str) -> bool:
    return (
        scent(asked, link.name) > 0.3 or lexicon.says(link.name, "acknowledge") or link.name.lower().startswith("start")
    )


def _likeliest(buttons: list[Element], asked: str) -> list[Element]:
    """Those that lead the rest: by the goal's words, then by being a form's own button."""

    def merit(button: Element) -> tuple[bool, bool, float, bool]:
        aside = lexicon.says(button.name, "decline") or any(
            word in normal(button.name) for word in ("draft", "another")
        )
        return not aside, button.enabled, round(scent(asked, button.name), 1), not button.href

    top = max(map(merit, buttons), default=None)
    return list({each.effect or each.name: each for each in buttons if merit(each) == top}.values())


def _is_named(field: Element, label: str) -> bool:
    return any(normal(name) == normal(label) for name in (field.name, *field.aliases))


def _is_wanting(field: Element, controls: list[Element]) -> bool:
    if field.role == "radio":
        return field.required and not any(each.checked for each in controls if each.key == field.key)
    return field.required and field.empty and field.enabled and (field.is_field or field.is_toggle)


def _name_of(field: Element) -> str:
    return f'the choice "{field.section or field.key}"' if field.role == "radio" else str(field)
