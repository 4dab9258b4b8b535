"""From the selectors of a recorder to a target: words first, and the selectors as evidence."""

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


def build(words: str, role: str, selectors: Sequence[str]) -> Any:
    """Selectors are spelled as Chrome's Recorder spells them."""
    selectors = list(dict.fromkeys(selectors))
    if ids := {each[1:] for each in selectors if re.fullmatch(r"#[\w-]+", each)}:
        # The same id in another spelling is no further evidence.
        selectors = [
            each
            for each in selectors
            if not any(re.fullmatch(rf"""xpath///[\w*]+\[@id=["']{re.escape(one)}["']\]""", each) for one in ids)
        ]
    target: dict[str, Any] = {"text": words} if words else {}
    target |= {"role": role} if role in ROLES else {}
    if not words and (own := next((each for each in selectors if not each.startswith("text/")), None)):
        selectors.remove(own)
        target = {"xpath": own.removeprefix("xpath/")} if own.startswith("xpath/") else {"css": own}
    if not target:
        raise Unsupported("it has no selector")
    target |= {"recorded": selectors} if selectors else {}
    return words if list(target) == ["text"] else target


def from_chrome(alternatives: Sequence[object]) -> Any:
    words, role, text, selectors = "", "", "", []
    for alternative in alternatives:
        chain = [alternative] if isinstance(alternative, str) else alternative
        if (
            not isinstance(chain, list)
            or not chain
            or not all(isinstance(each, str) and each.strip() for each in chain)
        ):
            raise Unsupported("a selector is neither text nor a list of texts")
        chain = [literal(each) for each in chain]
        if named := [each.removeprefix("aria/") for each in chain if each.startswith("aria/")]:
            # A name with a nameless part after it is a control and the icon that was hit.
            parts = [
                (_ARIA_PART.sub("", each).strip(), {m[1]: m[3] for m in _ARIA_PART.finditer(each)}) for each in named
            ]
            name, given = next((each for each in reversed(parts) if each[0] or each[1].get("name")), parts[-1])
            if not words and (len(parts) == 1 or sum(bool(each[0]) for each in parts) == 1):
                words, role = name or given.get("name", ""), given.get("role", "")
        elif chain[-1].startswith("text/"):
            text = text or chain[-1].removeprefix("text/").strip()
            selectors.append(chain[-1])
        elif len(chain) == 1 or not any(each.startswith("xpath/") for each in chain):
            selectors.append(" >>> ".join(each.removeprefix("pierce/") for each in chain))
    if words and text and words.startswith(text):
        selectors = [each for each in selectors if not each.startswith("text/")]
    # The Recorder's `text/` may be only the start of a text, so beside other selectors it is mere evidence.
    alone = all(each.startswith("text/") for each in selectors)
    return build(words or (text if alone else ""), role, selectors)


def from_selenium(locator: str, fallbacks: Sequence[str]) -> Any:
    """Fallbacks that do not list the locator were recorded for another element, before someone changed it."""
    own = _selenium_selector(locator)
    others = (
        [_selenium_selector(each) for each in fallbacks if "${" not in each and _is_known(each)]
        if locator in fallbacks and "${" not in locator
        else []
    )
    # One that was written by hand may name only a part of the words.
    is_partial = "contains(" in own[1] and not others
    words = "" if is_partial else next((words for words, _ in (own, *others) if words), "")
    selectors = [selector for _, selector in (own, *others) if selector]
    # A task's variables are put into `css` and `xpath` safely, and into evidence not at all.
    return build(words, "", [each for each in selectors if "${" not in each or (each == own[1] and not words)][:4])


def _is_known(locator: str) -> bool:
    return bool(re.match(r"(id|name|css|xpath|link|linkText|partialLinkText)=.|\(*/", locator))


def _selenium_selector(locator: str) -> tuple[str, str]:
    """The words that it names, if any, and the selector."""
    if not _is_known(locator):
        raise Unsupported(f"the locator `{locator[:60]}` is of no known kind")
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
