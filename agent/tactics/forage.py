"""Looks for a target that moved: in menus, tabs and longer lists, then along links, by scent and within a budget."""

from __future__ import annotations

import asyncio
import heapq
import re
import time
from urllib.parse import urldefrag, urlsplit

from unstuck.agent.locate.substitutes import leads_to_next_page
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import Advice, Remedy, allows, cautious_click, steps_on
from unstuck.agent.tactics.reveal import opens_something, reveal
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.synonyms import scent
from unstuck.core.language.vocabulary import key, listed, terms, vocabulary
from unstuck.core.safety.gate import Purpose, acts, origin_of
from unstuck.core.trace import Symptom

_DEEPEST = 3
_MOST_OPENERS = 8
_MOVED = re.compile(r"\b(has moved|moved to|now( \w+){0,3} (at|in|under)|new (address|home|location)|replaced)\b", re.I)
_GONE_ELSEWHERE = re.compile(r"\b(has|have|is|was)( been)? (moved|retired|replaced)\b", re.I)
_NUMBER = re.compile(r"\d+")


async def forage(scene: Scene, advice: Advice) -> Remedy | None:
    progress, target, view = scene.progress, scene.progress.step.target, scene.progress.view
    if scene.trouble.symptom is Symptom.ERROR_PAGE:
        return await _follow_forwarding(scene)
    if progress.dispatch or not target or not (target.words or target.within) or advice.uses or view.asks_for_password:
        return None
    if len({(each.record, each.section) for each in scene.trouble.elements}) > 1 or await scene.blocker():
        return None
    # The record is here already, so its control is not elsewhere.
    if target.within and await scene.world.controls(target.within):
        return None
    forager = _Forager(scene, advice)
    if route := await forager.search():
        return Remedy(f"found it by way of {' > '.join(route)}", {"route": route}, lead_in=steps_on("click", route))
    if not forager.moves:
        return None
    back = (scene.world.history.checkpoint.fact,) if forager.wandered else ()
    return Remedy(f"look in {forager.moves} place{'s' * (forager.moves > 1)}", hopeful=False, gives_up=back)


async def forwarding_link(scene: Scene) -> Element | None:
    """A page that is gone may say where it went."""
    view = scene.progress.view
    links = (
        [each for each in await scene.controls() if each.href and not each.in_nav] if view.status in (404, 410) else []
    )
    links = [each for each in links if _MOVED.search(f"{each.neighbours} {view.heading * (len(links) == 1)}")]
    return links[0] if len(links) == 1 else None


async def _follow_forwarding(scene: Scene) -> Remedy | None:
    link = await forwarding_link(scene)
    if not link or not allows(scene, Purpose.EXPLORE, link, tell=True):
        return None
    await scene.world.load(link.href)
    return Remedy(f"follow {link}, where the page says it went", {"route": [link.name]})


class _Forager:
    def __init__(self, scene: Scene, advice: Advice) -> None:
        self._scene, self._world, self._progress = scene, scene.world, scene.progress
        assert scene.progress.step.target
        self._target, self._remembered = scene.progress.step.target, advice.names("route")
        self._deadline = time.monotonic() + min(self._world.policy.forage_seconds, advice.seconds_left)
        self._home = self._progress.view
        self._visited = {urldefrag(self._home.url).url}
        self._frontier: list[tuple[float, str, list[str]]] = []
        words = {key(term) for term in terms(self._target.words)} - listed("glue")
        # Save or Delete is on many pages, and means something else on each.
        self._specific = bool(words - vocabulary().actions) and not self._target.words.strip().isdigit()
        # Sentences that mention the target. They rank links, and never cause a click by themselves.
        self._hint = ""
        self._still, self._page = 0, 1
        self.moves, self.wandered = 0, False

    async def search(self) -> list[str] | None:
        await self._is_found()
        await self._note_links([])
        known_way = bool(self._frontier) and self._frontier[0][0] <= -1
        if not known_way and (route := await self._within_page([])):
            return route
        while self._frontier and self._spend():
            _, url, route = heapq.heappop(self._frontier)
            self.wandered = True
            await self._world.load(url)
            view = await self._past_error()
            if origin_of(view.url) not in self._world.gate.origins or view.asks_for_password or view.error:
                continue
            if await self._is_found():
                return route
            await self._note_links(route)
            if not (self._frontier and self._frontier[0][0] <= -1) and (found := await self._within_page(route)):
                return found
        return None

    async def _within_page(self, route: list[str]) -> list[str] | None:
        return await self._open_things(route) or (None if route else await self._lengthen_list())

    async def _open_things(self, route: list[str]) -> list[str] | None:
        opened: set[tuple[str, str]] = set()
        path: list[str] = []
        for _ in range(_MOST_OPENERS if not route else 3):
            openers = [
                each
                for each in outside_rows(await self._world.controls())
                if self._may_open(each) and (each.name, each.xpath) not in opened
            ]
            if not openers or not self._spend():
                break
            opener = max(openers, key=lambda each: self._scent(each) + 0.1 * (each.expanded is False))
            opened.add((opener.name, opener.xpath))
            self.wandered |= opener.role == "tab" or bool(opener.href)
            if await cautious_click(self._scene, opener):
                path = [*path[-1:], opener.name] if opener.name in self._remembered else [opener.name]
                if await self._is_found():
                    return [*route, *path]
                self.wandered |= self._progress.view.doc != self._home.doc
                await self._note_links([*route, opener.name])
                if await self._scene.anew().blocker() and not self._world.history.unsubmitted_in_modal:
                    await self._world.session.bounded(self._world.session.page.keyboard.press("Escape"))
        return None

    def _may_open(self, element: Element) -> bool:
        # Another row's menu, or another tab, holds a Delete for something else.
        elsewhere = (
            element.role == "tab" and not self._specific and not self._target.within and acts(self._target.words)
        )
        closed = opens_something(element) and not self._lengthens(element) and not element.is_field
        return closed and not elsewhere and allows(self._scene, Purpose.EXPLORE, element)

    async def _lengthen_list(self) -> list[str] | None:
        """Only a record is looked for further down a list: a bare Edit there would be some other row's."""
        if not (self._target.within or self._specific) or (
            (self._progress.traits.fills or self._progress.traits.selects) and not self._target.within
        ):
            return None
        seen, route = {self._progress.view.content}, ["scrolling"]
        while True:
            while await self._scroll_on() and time.monotonic() < self._deadline:
                if await self._is_found():
                    return route
            ways = [each for each in await self._world.controls() if self._lengthens(each)]
            ways.sort(key=lambda each: (each.name.strip() != "»", not each.name.strip().isdigit()))
            if not ways or not self._spend() or not await cautious_click(self._scene, ways[-1]):
                return None
            self.wandered, route, self._page = True, [ways[-1].name], self._page + 1
            await self._past_error()
            if await self._is_found():
                return route
            if self._progress.view.content in seen:
                return None
            seen.add(self._progress.view.content)

    async def _past_error(self) -> View:
        """A page on the way gets a second chance."""
        view = await self._world.settled(self._world.policy.busy_patience, timers=800)
        if (view.status >= 500 or view.failure) and (view.retry_after or 0) < self._deadline - time.monotonic():
            await asyncio.sleep((view.retry_after or 0) + 0.3)
            await self._world.load(view.url)
            view = await self._world.settled(self._world.policy.busy_patience, timers=800)
        return view

    async def _scroll_on(self) -> bool:
        """Whether the list moved, or grew."""
        session, before = self._world.session, self._progress.view.content
        await session.call(None, "start")
        moved = await session.call(None, "scrollPage", how="down")
        view = await self._world.settled(self._world.policy.busy_patience, timers=1500)
        self._still = self._still + 1 if view.content == before else 0
        # A list that draws only what is in view would have changed by now.
        if moved and self._still >= 3:
            await session.call(None, "scrollPage", how="bottom")
            view = await self._world.settled(self._world.policy.busy_patience, timers=1500)
        self._progress.note_view(view)
        return bool(moved) or view.content != before

    def _lengthens(self, control: Element) -> bool:
        pages = leads_to_next_page(control) or (control.name.strip() == str(self._page + 1) and not control.record)
        keeps_form = not self._world.history.unsubmitted or not control.href
        wizard = control.submits.startswith("post") or control.record
        wanted = lexicon.says(control.name, "more") or (pages and not _NUMBER.search(self._home.heading))
        return wanted and keeps_form and not wizard and allows(self._scene, Purpose.EXPLORE, control)

    async def _note_links(self, route: list[str]) -> None:
        leaves_values = self._world.history.unsubmitted or self._world.history.checkpoint.posted
        # A field of that name on another page belongs to another form, unless this page says that it has moved.
        may_leave = self._progress.traits.clicks or _GONE_ELSEWHERE.search(self._home.heading)
        travels = may_leave and self._specific and not self._target.within and not self._target.nth
        if leaves_values or not travels or len(route) >= _DEEPEST:
            return
        for link in await self._world.controls():
            url = link.href if "#/" in link.href else urldefrag(link.href).url
            if not url or url in self._visited or not self._keeps_record(link):
                continue
            strength = self._scent(link)
            if allows(self._scene, Purpose.EXPLORE, link) and (strength >= 1 or not acts(link.name)):
                self._visited.add(url)
                faded = strength if strength >= 1 else strength * 0.9 ** len(route)
                heapq.heappush(self._frontier, (-faded, url, [*route, link.name]))

    def _keeps_record(self, link: Element) -> bool:
        """Cancel order, on the page of another order, is another button."""
        here, there = urlsplit(self._home.url), urlsplit(link.href)
        ours, theirs = (_NUMBER.findall(f"{each.path} {each.query} {each.fragment}") for each in (here, there))
        if self._scent(link) >= 1 or lexicon.says(f"{link.name} {there.path}", "help"):
            return not ours or not theirs or ours == theirs
        return (ours == theirs or (not theirs and not acts(self._target.words))) and not (
            link.record and not link.in_nav and "/tr[" in link.xpath
        )

    def _scent(self, element: Element) -> float:
        if element.name in self._remembered:
            return 2.0
        words = self._target.words or self._target.within or ""
        if element.href and lexicon.plain(words) in lexicon.plain(element.neighbours) and not element.in_nav:
            return 1.0
        hinted = element.name and self._hint and lexicon.plain(element.name) in lexicon.plain(self._hint)
        return min(
            0.99, max(scent(words, element.name), 0.9 * bool(hinted), 0.3 * lexicon.says(element.name, "help"), 0.05)
        )

    async def _is_found(self) -> bool:
        scene = self._scene
        trouble = await scene.obstacle()
        if trouble and trouble.symptom is Symptom.HIDDEN and trouble.elements != scene.trouble.elements:
            shown = await reveal(Scene(self._world, self._progress, trouble), Advice())
            return bool(shown and shown.hopeful)
        # The record is here, with its control under another name.
        in_row = trouble and self._target.within and self.moves and trouble.symptom is Symptom.MISSING
        if in_row and await self._world.controls(self._target.within):
            return True
        if trouble and trouble.symptom not in (Symptom.COVERED, Symptom.DISABLED):
            text = await self._world.session.call(None, "wholeText")
            words = lexicon.plain(self._target.words)
            self._hint += " ".join(line for line in text.splitlines()[:400] if words and words in lexicon.plain(line))[
                :300
            ]
            return False
        # A help page may name the target without being the place for it.
        shown_now, _ = await self._world.find(self._target, self._progress.traits.finds)
        return not self._progress.traits.clicks or any(each.role != "text" for each in shown_now)

    def _spend(self) -> bool:
        if self.moves >= self._world.policy.forage_moves or time.monotonic() > self._deadline:
            return False
        self.moves += 1
        return True
