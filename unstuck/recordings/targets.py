"""Converts a recorder's selectors to a target. Visible text is preferred, and the selectors are kept as hints."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from unstuck.recordings.draft import Unsupported, literal
from unstuck.tasks.grammar import ROLES

_ARIA_PART = re.compile(r"""\[\s*(name|role)\s*=\s*(["'])(.*?)\2\s*\]""")
_XPATH_WORDS = re.compile(
    r"""\(?//(?:a|button|label|span|summary)\[(?:contains\((?:\.|text\(\)),|(?:\.|text\(\)|normalize-space\(\.?\))=)\s*"""
    r"""(["'])([^"']+)\1\)?\](?:\)\[1\])?"""
)
_XPATH_LABEL = re.compile(r"""//input\[@(?:placeholder|aria-label)=(["'])([^"']+)\1\]""")
_CONTROL_ROLE = re.compile(r"button|link|(check|combo|list|search|text)box|radio|switch|slider|spinbutton|option|tab")


def build(words: str, role: str, selectors: Sequence[str]) -> Any:
    """Build a target. `selectors` use Chrome Recorder's syntax."""
    selectors = _without_duplicates(selectors)
    target: dict[str, Any] = {"text": words} if words else {}
    target |= {"role": role} if role in ROLES else {}
    if not words and (own := next((each for each in selectors if not each.startswith("text/")), None)):
        selectors.remove(own)
        target = {"xpath": own.removeprefix("xpath/")} if own.startswith("xpath/") else {"css": own}
    if not target:
        raise Unsupported("it has no usable selector, such as a CSS one")
    target |= {"recorded": selectors} if selectors else {}
    return words if list(target) == ["text"] else target


def _without_duplicates(selectors: Sequence[str]) -> list[str]:
    """Drop repeats, including an XPath that only restates a CSS id."""
    ids = {each[1:] for each in selectors if re.fullmatch(r"#[\w-]+", each)}
    return [
        each
        for each in dict.fromkeys(selectors)
        if not any(re.fullmatch(rf"""xpath///[\w*]+\[@id=["']{re.escape(one)}["']\]""", each) for one in ids)
    ]


def from_chrome(alternatives: Sequence[object]) -> Any:
    """Build a target from the `selectors` of a Chrome Recorder step."""
    words, role, text, selectors = "", "", "", []
    for chain in map(_selector_chain, alternatives):
        if any(each.startswith("aria/") for each in chain):
            if not words and (aria := _aria_name_and_role(chain)):
                words, role = aria
        elif chain[-1].startswith("text/"):
            text = text or chain[-1].removeprefix("text/").strip()
            selectors.append(chain[-1])
        elif (selector := _joined_chain(chain)) is not None:
            selectors.append(selector)
    return _chrome_target(words, role, text, selectors)


def _chrome_target(words: str, role: str, text: str, selectors: list[str]) -> Any:
    structural = [each for each in selectors if not each.startswith("text/")]
    if words:
        return build(words, role, structural if text and words.startswith(text) else selectors)
    # The Recorder's `text/` may be only a prefix, so it is just a hint when there are other selectors.
    return build("" if structural else text, role, selectors)


def _selector_chain(alternative: object) -> list[str]:
    chain = [alternative] if isinstance(alternative, str) else alternative
    if not isinstance(chain, list) or not chain or not all(isinstance(each, str) and each.strip() for each in chain):
        raise Unsupported("a selector is neither text nor a list of texts")
    return [literal(each) for each in chain]


def _joined_chain(chain: list[str]) -> str | None:
    """One selector that pierces shadow roots, which only CSS can do."""
    if len(chain) > 1 and any(each.startswith(("xpath/", "text/")) for each in chain):
        return None
    return " >>> ".join(each.removeprefix("pierce/") for each in chain)


def _aria_name_and_role(chain: list[str]) -> tuple[str, str] | None:
    """The accessible name and role in a chain's `aria/` parts, or None if the name is ambiguous or an ancestor's."""
    if not chain[-1].startswith("aria/"):
        return None
    aria = [each.removeprefix("aria/") for each in chain if each.startswith("aria/")]
    parts = [(_ARIA_PART.sub("", each).strip(), {m[1]: m[3] for m in _ARIA_PART.finditer(each)}) for each in aria]
    if len(parts) > 1 and sum(bool(name) for name, _ in parts) != 1:
        return None
    if len(parts) > 1 and not parts[-1][0] and _CONTROL_ROLE.fullmatch(parts[-1][1].get("role", "")):
        return None
    # A named part followed by an unnamed one is a control and the icon that was clicked inside it.
    name, given = next((each for each in reversed(parts) if each[0] or each[1].get("name")), parts[-1])
    return name or given.get("name", ""), given.get("role", "")


def from_selenium(locator: str, fallbacks: Sequence[str]) -> Any:
    """Build a target from a Selenium IDE locator and the alternatives recorded with it."""
    own, others = _selenium_selector(locator), _usable_fallbacks(locator, fallbacks)
    # A hand-written `contains()` may match only part of the text.
    is_partial = "contains(" in own[1] and not others
    words = "" if is_partial else next((words for words, _ in (own, *others) if words), "")
    selectors = [selector for _, selector in (own, *others) if selector]
    # Variables are escaped in `css` and `xpath`, but never substituted in `recorded`.
    return build(words, "", [each for each in selectors if "${" not in each or (each == own[1] and not words)][:4])


def _usable_fallbacks(locator: str, fallbacks: Sequence[str]) -> list[tuple[str, str]]:
    # If the locator is not among them, it was edited by hand and they describe another element.
    if locator not in fallbacks or "${" in locator:
        return []
    return [_selenium_selector(each) for each in fallbacks if "${" not in each and _is_known(each)]


def _is_known(locator: str) -> bool:
    return bool(re.match(r"(id|name|css|xpath|link|linkText|partialLinkText)=.|\(*/", locator))


def _selenium_selector(locator: str) -> tuple[str, str]:
    """Return the visible text that the locator names, if any, and its selector."""
    if not _is_known(locator):
        raise Unsupported(f"the locator `{locator[:60]}` does not start with id=, name=, css=, xpath= or linkText=")
    kind, _, rest = ("xpath", "", locator) if locator[0] in "(/" else locator.partition("=")
    quoted = '"' + rest.replace("\\", "\\\\").replace('"', '\\"') + '"'
    match kind:
        case "id":
            return "", f"#{rest}" if re.fullmatch(r"[A-Za-z_][\w-]*", rest) else f"[id={quoted}]"
        case "name":
            return "", f"[name={quoted}]"
        case "css":
            return "", rest
        case "xpath":
            named = _XPATH_WORDS.fullmatch(rest) or _XPATH_LABEL.fullmatch(rest)
            return named[2].strip() if named else "", f"xpath/{rest}"
        case "partialLinkText":
            pieces = ", '\"', ".join(f'"{each}"' for each in rest.split('"'))
            return "", f"xpath///a[contains(normalize-space(.), {f'concat({pieces})' if chr(34) in rest else pieces})]"
    return rest, ""
