"""What the rest of the code may know about a verb. Each verb declares its own, in `agent/actions/`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from unstuck.core.element import Element


def is_pressable(element: Element) -> bool:
    return not element.is_field and not element.is_toggle


@dataclass(frozen=True, slots=True)
class Traits:
    # How the page script searches for the target and aims at it. See `tiersFor` in find.js.
    finds: str = "click"
    # Whether an element is of a kind that the verb can work.
    accepts: Callable[[Element], bool] = is_pressable
    # It asks the page to do something, such as submitting a form.
    triggers: bool = False
    # It puts a value into a field, and that value is read back.
    sets_value: bool = False
    # It only reads the page.
    reads: bool = False
    clicks: bool = False
    # It replaces the whole text of a field.
    fills: bool = False
    toggles: bool = False
    selects: bool = False
    presses_key: bool = False
    hovers: bool = False
    downloads: bool = False
    # It loads an address, so it depends on nothing that the current page shows.
    navigates: bool = False
    # It closes or replaces the current page.
    leaves: bool = False
    # Its value is a number of seconds to wait.
    pauses: bool = False
    # Its condition is an assertion, and no question.
    asserts: bool = False
    # What it reads goes into the run's outputs.
    outputs: bool = False
    # It takes a screenshot, and its value is what was measured of that.
    pictures: bool = False
    # It is redone on the way back to a page, if it wrote nothing.
    replayable: bool = False
    # Its `expect` is checked afterwards, as a step of its own.
    expects_afterwards: bool = False
    # An operator may give it as an answer.
    operator_may_use: bool = True
    # How messages name it, if not by its verb.
    word: str = ""

    @property
    def may_write(self) -> bool:
        return self.triggers or self.sets_value

    @property
    def finds_text(self) -> bool:
        """Its target is content, and need not be a control."""
        return self.finds == "extract"
