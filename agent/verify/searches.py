"""Notices a search that found nothing, on a page that shows other records in its place."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.messages import tolerates
from unstuck.agent.world import Search, World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.words import holds_whole
from unstuck.core.task import Condition
from unstuck.core.trace import Symptom


async def opened_another(world: World, progress: Progress) -> Trouble | None:
    """After an action. Notes what it searched for, and objects if that has led straight to some other record."""
    view, requests = progress.view, world.session.network.since(progress.made.mark)
    steps = (*(each.step for each in world.history.unsubmitted if each.traits.fills), progress.step)
    typed = (each.value for each in steps if each.verb in ("fill", "type") and each.value)
    sought = [each for each in typed if any(sent.kind == "read" and sent.request.carries(each) for sent in requests)]
    if sought or progress.wrote or not progress.on_same_page:
        world.last_search = Search() if progress.wrote else Search(view.doc, tuple(sought), progress.name, view.subject)
    first = next((each for each in requests if each.document), None)
    if not (first and first.location and re.search(r"\d", urlsplit(view.url).path)):
        return None
    return await _denied(world, progress, view.heading)


async def acts_on_another(world: World, progress: Progress, element: Element) -> Trouble | None:
    """Before an action. A step that names its record means that one, whatever was searched for."""
    target = progress.step.target
    names = [each for each in (target.within, target.words) if each] if target else []
    # A lone record has no neighbours to show that it is one, but its heading may have its number.
    is_numbered = element.section != progress.view.heading and re.search(r"\d\d", element.section)
    record = element.record or (element.section if is_numbered else "")
    searches_again = element.is_field or element.name == world.last_search.control
    if not (searches_again or record) and (trouble := await _is_lone_stand_in(world, progress, element)):
        return trouble
    if searches_again or any(holds_whole(record or element.name, each) for each in names):
        return None
    if trouble := _only_contains(world, progress, record or element.name) or _has_other_code(world, progress, element):
        return trouble
    return await _denied(world, progress, record) if record else None


def _sought_here(world: World, progress: Progress) -> tuple[str, ...]:
    """A single-page app may have gone on to another list."""
    search, view = world.last_search, progress.view
    return search.values if (search.doc, search.subject) == (view.doc, view.subject) else ()


def _only_contains(world: World, progress: Progress, shown: str) -> Trouble | None:
    """A search for "Dan Moore" also finds Jordan Moore, and one for INV-10 finds INV-100."""
    for sought in (each for each in _sought_here(world, progress) if not holds_whole(shown, each)):
        # One word, or a number alone, may have been typed as a part on purpose.
        is_name, is_code = sought[:1].isupper() and " " in sought, re.fullmatch(r"[^\W\d]\S*\d", sought)
        pattern = rf"\w{re.escape(sought)}\b" if is_name else rf"\b{re.escape(sought)}\d"
        if (is_name or is_code) and re.search(pattern, shown, re.IGNORECASE) and not tolerates(progress, shown):
            return _found_otherwise(sought, shown)
    return None


def _has_other_code(world: World, progress: Progress, element: Element) -> Trouble | None:
    """A search that forgives typing errors finds GB-40781 for GB-40718."""
    row = f"{element.record} {element.neighbours}".casefold()
    for sought in _sought_here(world, progress) if element.record else ():
        is_meant = sought.casefold() in row or tolerates(progress, element.record)
        if not is_meant and _codes_like(sought, element.record):
            return _found_otherwise(sought, element.record)
    return None


async def _is_lone_stand_in(world: World, progress: Progress, element: Element) -> Trouble | None:
    """One result alone is not known for a record, and lies under a heading that repeats the search."""
    within, around = progress.step.target and progress.step.target.within, element.neighbours
    for sought in _sought_here(world, progress) if progress.traits.triggers and not element.in_modal else ():
        if (within and within != sought) or holds_whole(around, sought) or tolerates(progress, around):
            continue
        if len(codes := _codes_like(sought, around)) == 1 and codes[0] not in element.name:
            return _found_otherwise(sought, codes[0])
        said = within and lexicon.quote(await world.session.call(element.frame, "wholeText"), "near_results")
        if said and not tolerates(progress, said):
            seen = f'the search was for "{sought}", and the page says "{said}"'
            return Trouble(Symptom.ASTRAY, seen, definite=True, quote=said)
    return None


def _codes_like(sought: str, text: str) -> list[str]:
    """Those of its form, such as GB-40781 for GB-40718."""
    form = re.sub("[0-9]", "[0-9]", re.escape(sought))
    return re.findall(rf"\b{form}\b", text, re.IGNORECASE) if re.fullmatch(r"[^\W\d]\S*\d\d", sought) else []


def _found_otherwise(sought: str, shown: str) -> Trouble:
    return Trouble(Symptom.ASTRAY, f'the search was for "{sought}", and this is "{shown}"', definite=True)


async def _denied(world: World, progress: Progress, shown: str) -> Trouble | None:
    """The page names what was sought only to say that it has no such thing."""
    search, expect = world.last_search, progress.step.expect
    for sought in (each for each in search.values if search.doc == progress.view.doc and not holds_whole(shown, each)):
        lines = (await world.look(Condition(text=sought), progress.goal.path)).text_lines
        if not lines or not all(_denies(each, sought) for each in lines):
            continue
        wanted = (expect.words if expect else "").casefold()
        if not ((wanted in lines[0] and wanted not in sought.casefold()) or tolerates(progress, lines[0])):
            seen = f'the search for "{sought}" found nothing, and the page shows "{shown}"'
            return Trouble(Symptom.ASTRAY, seen, definite=True)
    return None


def _denies(line: str, sought: str) -> bool:
    """Not by the "No." before a number, nor by a remark in brackets."""
    rest = re.sub(r"\bno\.?[.:] ?(?=\0)|\([^\0)]*\)", " ", line.replace(sought.casefold(), "\0"))
    return lexicon.says(rest.replace("\0", " "), "absence")
