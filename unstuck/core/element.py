"""A description of one element, used for matching, by the safety gate, and stored between runs."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from typing import Any

FIELD_ROLES = frozenset({"textbox", "searchbox", "spinbutton", "combobox", "listbox", "slider", "radiogroup", "file"})
TOGGLE_ROLES = frozenset({"checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"})


def without_anchor(url: str) -> str:
    """An anchor such as #collapse-41 is a place in a page, and often generated. A route such as #/orders is kept."""
    return re.sub(r"#(?![/!]).*", "", url)


@dataclass(frozen=True, slots=True)
class Element:
    # Its handle in the page, valid until the next navigation.
    ref: int = 0
    frame: int = 0
    tag: str = ""
    # The ARIA role. Also "file", "clickable" (a div with a handler), "text" (plain words) and "pixels" (read by OCR).
    role: str = ""
    # Its label, its text, or the text beside an unlabeled field.
    name: str = ""
    # Other words that it shows or announces: visible text, placeholder, title, alt, the name of its icon.
    aliases: tuple[str, ...] = ()
    id: str = ""
    # The `name` attribute, which a form sends.
    key: str = ""
    type: str = ""
    testid: str = ""
    classes: tuple[str, ...] = ()
    href: str = ""
    # For a button that submits a form: the method and the action URL, as in "post /orders/add".
    submits: str = ""
    # Equal for two elements that do the same thing. Empty when unknown.
    effect: str = ""
    xpath: str = ""
    neighbours: str = ""
    # The words that identify its table row, list item or card; empty outside one.
    record: str = ""
    # The heading of its section, fieldset or dialog.
    section: str = ""
    # x, y, width, height, in page pixels.
    box: tuple[float, float, float, float] = (0, 0, 0, 0)
    visible: bool = True
    enabled: bool = True
    checked: bool | None = None
    # True or False for something that opens and closes (a menu button, a tab, a summary), otherwise None.
    expanded: bool | None = None
    required: bool = False
    empty: bool = False
    # Inside an open modal, or inside the site's navigation, header or footer.
    in_modal: bool = False
    in_nav: bool = False

    @property
    def is_field(self) -> bool:
        return self.role in FIELD_ROLES

    @property
    def is_list(self) -> bool:
        """Whether it is a field with options to select, and cannot be typed into."""
        return self.role in ("listbox", "radiogroup") or (
            self.role == "combobox" and self.tag not in ("input", "textarea")
        )

    @property
    def leads_away(self) -> bool:
        """It is a link to a page or to an app's route, and not to an anchor."""
        return bool(self.href) and without_anchor(self.href) == self.href

    @property
    def is_toggle(self) -> bool:
        return self.role in TOGGLE_ROLES

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Element:
        """Unknown keys are ignored, so that records from other releases still load."""
        known: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in data.items() if k in _NAMES}
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __str__(self) -> str:
        kind = "" if self.role in ("clickable", "text", "pixels") else self.role
        return f'{kind} "{self.name or self.id or self.tag}"'.strip()


_NAMES = frozenset(f.name for f in fields(Element))
