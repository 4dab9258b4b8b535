"""Found, wrong and abstained rates of `relocate` on elements captured before and after real redesigns.

Usage: python benchmarks/relocation.py PAIRS.jsonl [--errors]
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from unstuck.agent.locate.relocate import relocate
from unstuck.core.element import Element
from unstuck.core.language.vetoes import address

ROLES = {"a": "link", "button": "button", "input": "textbox", "textarea": "textbox", "select": "combobox"}


def element(raw: dict[str, Any], ref: int = 0) -> Element:
    """The capture has no roles, records or sections. Whatever is not a field counts as something to click."""
    role = "button" if raw["is_button"] else ROLES.get(raw["tag"], "clickable")
    link = address(Element(href=raw["href"] or ""))
    return Element(
        ref=ref,
        tag=raw["tag"],
        role=role,
        name=raw["text"] or raw["alt"] or "",
        id=raw["id"] or "",
        key=raw["name"] or "",
        classes=tuple(raw["classes"]),
        href=raw["href"] or "",
        effect=link and f"go {link}",
        xpath=raw["xpath"],
        neighbours=raw["neighbor_text"] or "",
        box=tuple(raw["box"]),
    )


def nested(one: Element, other: Element) -> bool:
    """Whether the two are one control captured twice: a link and the span inside it, or the item around it."""
    inner, outer = sorted((one, other), key=lambda each: -len(each.xpath))
    return inner.xpath.startswith(outer.xpath + "/") and inner.name == outer.name


def page(raws: list[dict[str, Any]]) -> list[Element]:
    """The candidates. A control that was captured several times has one effect, as in a live page."""
    elements = [element(raw, ref) for ref, raw in enumerate(raws)]
    by_path = {each.xpath: each for each in elements}

    def outermost(each: Element) -> str:
        path = each.xpath
        above = (path[:at] for at in range(len(path)) if path[at] == "/")
        return next((outer for outer in above if outer in by_path and nested(each, by_path[outer])), path)

    controls = [outermost(each) for each in elements]
    effects = {control: each.effect for control, each in zip(controls, elements, strict=True) if each.effect}
    return [
        replace(each, effect=each.effect or effects.get(control, control))
        for control, each in zip(controls, elements, strict=True)
    ]


def grade(picked: Element | None, answer: Element) -> str:
    if picked is None:
        return "abstained"
    if picked.ref == answer.ref:
        return "found"
    if nested(picked, answer):
        return "same control"
    return "same address" if picked.effect == answer.effect else "wrong"


def trials(path: Path) -> Iterator[tuple[Element, Element, list[Element]]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        site = json.loads(line)
        candidates = page(site["candidates"])
        for pair in site["pairs"]:
            yield element(pair["old"]), candidates[pair["answer"]], candidates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--errors", action="store_true", help="list every case that was not found")
    options = parser.parse_args()
    if not options.pairs.is_file():
        parser.error(f"{options.pairs} is not a file")
    tallies: dict[str, Counter[str]] = {}
    for old, answer, candidates in trials(options.pairs):
        conditions = {
            "answer present": candidates,
            "answer removed": [each for each in candidates if each is not answer],
            "whole control removed": [each for each in candidates if each is not answer and not nested(each, answer)],
        }
        for condition, offered in conditions.items():
            result = relocate(old, offered, remembered=True)
            outcome = grade(result.element, answer)
            tallies.setdefault(condition, Counter())[outcome] += 1
            if options.errors and (outcome == "wrong" or (offered is candidates and outcome != "found")):
                print(f"{condition}, {outcome}: {old.tag} {old} is now {answer.tag} {answer}; {result.reason}"[:260])
    outcomes = ("found", "same control", "same address", "wrong", "abstained")
    print(f"| | {' | '.join(outcomes)} |\n|---|{'---|' * len(outcomes)}")
    for condition, tally in tallies.items():
        cells = (f"{tally[outcome] / tally.total():.1%} ({tally[outcome]})" for outcome in outcomes)
        print(f"| {condition} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
