"""The planner behind `reach`: picks the next step from what the page shows and the values in `using`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from unstuck.agent.locate.relocate import relocate
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import allows
from unstuck.agent.tactics.reveal import opens_something
from unstuck.agent.verbs import traits_of
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.intent import actions_among
from unstuck.core.language.synonyms import scent
from unstuck.core.language.vocabulary import has_known_word
from unstuck.core.language.words import normal
from unstuck.core.safety.gate import Purpose, acts, declines
from unstuck.core.task import Step, Target

_YES = ("yes", "true", "on", "1", "checked", "y")
_NO = ("no", "false", "off", "0", "unchecked", "n", "")
_CONCLUDING = ("finish", "submit", "confirm", "complete", "done", "save", "create", "send", "start", "begin", "get")
_MAX_CLICKS = 40


@dataclass(frozen=True, slots=True)
class Choice:
    step: Step
    element: Element
    # The label, in `using`, of the value that it enters.
    fact: str | None = None


@dataclass(frozen=True, slots=True)
class _Buttons:
    """The buttons that may be clicked, by what they seem to do."""

    openers: list[Element]
    forward: list[Element]
    skips: list[Element]
    finish: list[Element]
    links: list[Element]


class ReachPlanner:
    """Means-ends analysis: fills fields while values are unused, and clicks buttons until the condition holds."""

    def __init__(self, step: Step) -> None:
        self._step, self._values = step, dict(step.using)
        self.unused = dict(step.using)
        self._pressed: set[tuple[str, str, str]] = set()
        self._presses, self._just_filled = 0, False
        # The buttons that have written since the last new value was entered.
        self._sent: set[tuple[str, ...]] = set()
        self._filled_on: set[str] = set()
        # Fields left empty on earlier screens. An unused value may belong in one, under another label.
        self._left_empty: list[str] = []

    async def choose(self, scene: Scene) -> Choice | str:
        """The next step, or why there is none."""
        controls = await self._usable_controls(scene)
        if self._just_filled:
            self._filled_on.add(scene.progress.view.content)
        if choice := self._enter(controls):
            return choice
        if missing := next((each for each in controls if _needs_value(each, controls)), None):
            return self._agree(scene, missing) or f"{_name_of(missing)} needs a value, and `using` has none for it"
        empty = [each.name for each in controls if each.is_field and each.empty and each.enabled and not each.in_nav]
        return self._press(scene, controls, empty)

    def entered(self, choice: Choice, before: View, *, wrote: bool) -> None:
        if wrote and traits_of(choice.step.verb).clicks:
            self._sent.add(_button_key(before, choice.element))
        elif choice.fact in self.unused:
            self._sent.clear()
        self._just_filled = choice.fact is not None
        if choice.fact is not None:
            self.unused.pop(choice.fact, None)

    async def _usable_controls(self, scene: Scene) -> list[Element]:
        """Those of an open dialog, if it is part of the flow, and otherwise those of the page."""
        controls = [each for each in await scene.controls() if not each.in_nav or each.is_field]
        if not (in_dialog := [each for each in controls if each.in_modal]):
            return controls
        # An unrelated dialog is left to recovery, which closes it when it gets in the way.
        unrelated = await scene.blocker() and not (
            self._enter(in_dialog) and not lexicon.says(in_dialog[0].neighbours, "marketing")
        )
        return [each for each in controls if not each.in_modal] if unrelated else in_dialog

    def _enter(self, controls: list[Element]) -> Choice | None:
        """The step for the topmost field that has a value in `using`."""
        inputs = [each for each in controls if (each.is_field or each.is_toggle) and each.enabled]
        # An exact label comes first, so that a similar one cannot take its field.
        unclaimed = [each for each in inputs if not any(_is_named(each, label) for label in self._values)]
        choices = (self._choice_for(label, value, inputs, unclaimed) for label, value in self._values.items())
        return min(filter(None, choices), key=lambda choice: choice.element.box[1::-1], default=None)

    def _choice_for(self, label: str, value: str, inputs: list[Element], unclaimed: list[Element]) -> Choice | None:
        fields = [each for each in inputs if _is_named(each, label) and each.role != "radio"]
        if label not in self.unused:
            # A later screen may ask for the same value again.
            fields = [each for each in fields if each.empty and each.required and value]
        elif not fields:
            if radio := _radio_for(label, value, inputs):
                return Choice(self._as_step("check", radio), radio, label)
            if similar := relocate(Element(name=label), unclaimed, remembered=False).element:
                fields = [similar]
        if len(fields) == 1 and (step := self._entry(fields[0], value)):
            return Choice(step, fields[0], label)
        return None

    def _entry(self, field: Element, value: str) -> Step | None:
        if field.is_toggle:
            verb = "check" if normal(value) in _YES else "uncheck" if normal(value) in _NO else None
            return self._as_step(verb, field) if verb else None
        return self._as_step("upload" if field.role == "file" else "select" if field.is_list else "fill", field, value)

    def _agree(self, scene: Scene, box: Element) -> Choice | None:
        may = box.role == "checkbox" and allows(scene, Purpose.TICK, box, report=True)
        return Choice(self._as_step("check", box), box) if may else None

    def _press(self, scene: Scene, controls: list[Element], empty: list[str]) -> Choice | str:
        view, asked = scene.progress.view, f"{self._step.condition} {' '.join(self._values)}"
        has_fields = any(each.is_field or each.is_toggle for each in controls)
        buttons = self._classify(self._allowed_buttons(scene, controls, asked), asked, has_fields)
        only_finish = buttons.finish and not buttons.forward and not buttons.openers
        if only_finish and self.unused and (blank := [*empty, *self._left_empty]):
            label = next(iter(self.unused))
            return f'no field was found for "{label}" while "{blank[0]}" is empty, so nothing was sent'
        refusals = self._offer_refusals(view, controls, buttons.skips, has_fields)
        for group in (refusals[:1], buttons.openers[:1], buttons.forward, buttons.finish, buttons.skips, buttons.links):
            best = _likeliest(group, asked)
            if len(best) > 1:
                return f"nothing tells whether {best[0]} or {best[1]} leads to {self._step.condition}"
            if best and self._presses < _MAX_CLICKS:
                self._presses += 1
                self._pressed.add((view.content, best[0].name, best[0].xpath))
                self._left_empty += [] if best[0] in buttons.openers + refusals else empty
                return Choice(self._as_step("click", best[0]), best[0])
        return f"nothing on the page leads on to {self._step.condition}"

    def _allowed_buttons(self, scene: Scene, controls: list[Element], asked: str) -> list[Element]:
        view, goal = scene.progress.view, ". ".join([str(self._step.condition), *actions_among(self._values)])
        return [
            each
            for each in outside_rows(controls)
            if each.name and not (each.is_field or each.is_toggle or _goes_back(each))
            if (view.content, each.name, each.xpath) not in self._pressed and _button_key(view, each) not in self._sent
            if allows(scene, Purpose.REACH, replace(each, enabled=True), asked, goal=goal, report=not each.href)
            if _is_understood(scene, each, goal)
        ]

    def _classify(self, buttons: list[Element], asked: str, has_fields: bool) -> _Buttons:
        forward = [each for each in buttons if lexicon.says(each.name, "forward")]
        skips = [each for each in buttons if _skips(each)]
        return _Buttons(
            openers=[each for each in buttons if self.unused and _opens_section(each)],
            forward=forward,
            skips=skips,
            finish=[each for each in buttons if each not in forward + skips and _finishes(each, asked, has_fields)],
            links=[each for each in buttons if not has_fields and _leads_to(each, asked)],
        )

    def _offer_refusals(
        self, view: View, controls: list[Element], skips: list[Element], has_fields: bool
    ) -> list[Element]:
        """A screen that takes none of the values and can be declined is an offer, whatever it calls its buttons."""
        is_aside = any(each.in_modal for each in controls) or lexicon.says(view.words, "marketing")
        is_offer = is_aside and view.content not in self._filled_on and bool(self.unused or not has_fields)
        return [each for each in skips if self.unused or not lexicon.is_just(each.name, "close")] if is_offer else []

    def _as_step(self, verb: str, element: Element, value: str | None = None) -> Step:
        own = self._step
        step = Step(verb, Target(text=element.name), value, timeout=own.timeout, place=own.place)
        if not traits_of(verb).clicks:
            return step
        last = not self.unused and not lexicon.says(element.name, "forward")
        return replace(
            step, dialog=own.dialog, confirm=own.confirm if last else None, repeatable=own.repeatable, resend=own.resend
        )


def _is_understood(scene: Scene, button: Element, goal: str) -> bool:
    """A button whose words are all unknown may pay or delete."""
    name, kinds = button.name, ("finish", "forward", "acknowledge", "decline", "close", "opener", "common_words")
    is_in_goal = any(len(word) > 3 and word[:5] in goal.casefold() for word in name.casefold().split())
    if button.href or button.expanded is not None or is_in_goal or lexicon.says(name, *kinds) or has_known_word(name):
        return True
    scene.progress.withhold(f"{button} may do anything: its words are not understood")
    return False


def _button_key(view: View, button: Element) -> tuple[str, ...]:
    return view.subject, button.name, button.submits, button.xpath


def _radio_for(label: str, value: str, inputs: list[Element]) -> Element | None:
    radios = [each for each in inputs if each.role == "radio" and normal(each.name) == normal(value)]
    radios = [each for each in radios if normal(label) in normal(f"{each.section} {each.neighbours} {each.key}")]
    return radios[0] if len(radios) == 1 else None


def _skips(button: Element) -> bool:
    return declines(button.name) and not lexicon.is_just(button.name, "back_out")


def _opens_section(button: Element) -> bool:
    return opens_something(button) and not acts(button.name)


def _goes_back(button: Element) -> bool:
    if lexicon.says(button.name, "backward", "sign_out") and not lexicon.says(button.name, "forward"):
        return True
    return button.name.lower().startswith(("back", "return"))


def _finishes(button: Element, asked: str, has_fields: bool) -> bool:
    """A submit button may have any name. Another button must say Finish or the like, or match the condition."""
    if button.href:
        return False
    if has_fields and (button.submits or lexicon.says(button.name, "finish", "paying")):
        return True
    concludes = lexicon.plain(button.name).split()[:1] in ([word] for word in _CONCLUDING)
    return concludes or (acts(button.name) and has_fields) or scent(asked, button.name) > 0.3


def _leads_to(link: Element, asked: str) -> bool:
    if not link.href:
        return False
    return (
        scent(asked, link.name) > 0.3 or lexicon.says(link.name, "acknowledge") or link.name.lower().startswith("start")
    )


def _likeliest(buttons: list[Element], asked: str) -> list[Element]:
    """The best buttons, with ties: by similarity to the condition, then buttons before links."""

    def rank(button: Element) -> tuple[bool, bool, float, bool]:
        secondary = lexicon.says(button.name, "decline") or any(
            word in normal(button.name) for word in ("draft", "another")
        )
        return not secondary, button.enabled, round(scent(asked, button.name), 1), not button.href

    top = max(map(rank, buttons), default=None)
    return list({each.effect or each.name: each for each in buttons if rank(each) == top}.values())


def _is_named(field: Element, label: str) -> bool:
    return any(normal(name) == normal(label) for name in (field.name, *field.aliases))


def _needs_value(field: Element, controls: list[Element]) -> bool:
    if field.role == "radio":
        return field.required and not any(each.checked for each in controls if each.key == field.key)
    return field.required and field.empty and field.enabled and (field.is_field or field.is_toggle)


def _name_of(field: Element) -> str:
    return f'the choice "{field.section or field.key}"' if field.role == "radio" else str(field)
