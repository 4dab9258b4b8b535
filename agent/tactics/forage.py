"""Searches for a target that moved: in menus, tabs and long lists, then along links by scent, within a budget."""

from __future__ import annotations

import asyncio
import heapq
import re
import time
from urllib.parse import urldefrag, urlsplit

from unstuck.agent.locate.substitutes import leads_to_next_page
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import Advice, Remedy, actuator_for, allows, cautious_click, steps_on
from unstuck.agent.tactics.reveal import answers_a_question, changes_view, opens_something, reveal
from unstuck.agent.tactics.same_record import Origin, has_left_record, names_same_record
from unstuck.agent.view import View
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.synonyms import scent
from unstuck.core.language.vocabulary import key, listed, terms, vocabulary
from unstuck.core.safety.addresses import may_name_operation
from unstuck.core.safety.gate import Purpose, acts, origin_of
from unstuck.core.trace import Symptom

_MAX_DEPTH = 3
_MAX_OPENERS = 8
_MOVED = re.compile(r"\b(has moved|moved to|now( \w+){0,3} (at|in|under)|new (address|home|location)|replaced)\b", re.I)
_MOVED_HEADING = re.compile(r"\b(has|have|is|was)( been)? (moved|retired|replaced)\b", re.I)
_NUMBER = re.compile(r"\d+")


async def forage(scene: Scene, advice: Advice) -> Remedy | None:
    if scene.trouble.symptom is Symptom.ERROR_PAGE:
        return await _follow_forwarding(scene)
    if advice.uses or not await _may_be_elsewhere(scene):
        return None
    origin, forager = await Origin.of(scene), _Forager(scene, advice)
    if (route := await forager.search()) and (not forager.left_start or await _is_same_record(scene, origin)):
        return Remedy(f"found it via {' > '.join(route)}", {"route": route}, lead_in=steps_on("click", route))
    if not forager.visits:
        return None
    back = (scene.world.history.checkpoint.fact,) if forager.left_start else ()
    return Remedy(f"look in {forager.visits} place{'s' * (forager.visits > 1)}", hopeful=False, gives_up=back)


async def _is_same_record(scene: Scene, origin: Origin) -> bool:
    """A target that names its row has the same record on any page of the list."""
    target = scene.progress.step.target
    if target and (target.within or _NUMBER.search(target.words)):
        return True
    return names_same_record(scene, origin) and not await has_left_record(scene, origin)


async def _may_be_elsewhere(scene: Scene) -> bool:
    progress, target = scene.progress, scene.progress.step.target
    if progress.dispatch or not target or not (target.words or target.within) or progress.view.asks_for_password:
        return False
    is_in_many = len({(each.record, each.section) for each in scene.trouble.elements}) > 1
    if is_in_many or answers_a_question(progress) or await scene.blocker():
        return False
    # If the row is on this page, so is its control.
    return not (target.within and await scene.world.controls(target.within))


async def forwarding_link(scene: Scene) -> Element | None:
    """The link by which a 404 or 410 page gives its new address."""
    view = scene.progress.view
    links = (
        [each for each in await scene.controls() if each.href and not each.in_nav] if view.status in (404, 410) else []
    )
    links = [each for each in links if _MOVED.search(f"{each.neighbours} {view.heading * (len(links) == 1)}")]
    return links[0] if len(links) == 1 else None


async def _follow_forwarding(scene: Scene) -> Remedy | None:
    link = await forwarding_link(scene)
    if not link or not allows(scene, Purpose.EXPLORE, link, report=True):
        return None
    await scene.world.load(link.href)
    return Remedy(f"follow {link}, the page's new address", {"route": [link.name]})


def _is_help(label: str, url: str) -> bool:
    return lexicon.says(f"{label} {urlsplit(url).path}", "help")


class _Forager:
    def __init__(self, scene: Scene, advice: Advice) -> None:
        self._scene, self._world, self._progress = scene, scene.world, scene.progress
        assert scene.progress.step.target
        self._target, self._remembered = scene.progress.step.target, advice.names("route")
        self._deadline = time.monotonic() + min(self._world.policy.forage_seconds, advice.seconds_left)
        self._start = self._progress.view
        self._visited = {urldefrag(self._start.url).url}
        self._frontier: list[tuple[float, str, list[str]]] = []
        words = {key(term) for term in terms(self._target.words)} - listed("glue")
        # Save or Delete is on many pages, and means something else on each.
        self._specific = bool(words - vocabulary().actions) and not self._target.words.strip().isdigit()
        # Sentences that mention the target. They rank links, and never cause a click by themselves.
        self._hint = ""
        self._unchanged_scrolls, self._page = 0, 1
        self.visits, self.left_start = 0, False
        # A menu's link has led to a page on which the target may not be sought.
        self._has_strayed = False

    async def search(self) -> list[str] | None:
        await self._is_found()
        await self._queue_links([])
        if not self._has_strong_link() and (route := await self._search_page([])):
            return route
        while self._frontier and self._spend():
            _, url, route = heapq.heappop(self._frontier)
            self.left_start = True
            await self._world.load(url)
            view = await self._settle_or_reload()
            if origin_of(view.url) not in self._world.gate.origins or view.asks_for_password or view.error:
                continue
            if await self._is_found():
                return route
            await self._queue_links(route)
            if not self._has_strong_link() and (found := await self._search_page(route)):
                return found
        return None

    def _has_strong_link(self) -> bool:
        """Whether a queued link is remembered from an earlier run, or stands next to the target's words."""
        return bool(self._frontier) and self._frontier[0][0] <= -1

    async def _search_page(self, route: list[str]) -> list[str] | None:
        found = await self._open_menus(route)
        return found or (None if route or self._has_strayed else await self._search_list())

    async def _open_menus(self, route: list[str]) -> list[str] | None:
        opened: set[tuple[str, str]] = set()
        path: list[str] = []
        for _ in range(_MAX_OPENERS if not route else 3):
            openers = [
                each
                for each in outside_rows(await self._world.controls())
                if self._may_open(each) and (each.name, each.xpath) not in opened
            ]
            if not openers or not self._spend():
                break
            opener = max(openers, key=lambda each: self._scent(each) + 0.1 * (each.expanded is False))
            opened.add((opener.name, opener.xpath))
            self.left_start |= opener.role == "tab" or bool(opener.href)
            doc = self._progress.view.doc
            if await cautious_click(self._scene, opener):
                if opener.role != "tab" and not self._may_leave_page() and (await self._world.look()).doc != doc:
                    self.left_start = self._has_strayed = True
                    break
                path = [*path[-1:], opener.name] if opener.name in self._remembered else [opener.name]
                if await self._is_found():
                    return [*route, *path]
                self.left_start |= self._progress.view.doc != self._start.doc
                await self._queue_links([*route, opener.name])
                if await self._scene.anew().blocker() and not self._world.history.unsubmitted_in_modal:
                    await actuator_for(self._scene).press_key("Escape")
        return None

    def _may_open(self, element: Element) -> bool:
        # A generic action such as Delete, in another tab, would apply to something else.
        elsewhere = (
            element.role == "tab" and not self._specific and not self._target.within and acts(self._target.words)
        )
        # Another tab is another view, and a table that is read there is another table.
        if self._progress.traits.reads and changes_view(element):
            return False
        closed = opens_something(element) and not self._shows_more_rows(element) and not element.is_field
        return closed and not elsewhere and allows(self._scene, Purpose.EXPLORE, element)

    async def _search_list(self) -> list[str] | None:
        """Scrolls, pages or loads more of a list until the target shows."""
        if not self._may_be_down_list():
            return None
        seen, route = {self._progress.view.content}, ["scrolling"]
        while True:
            while await self._scroll_on() and time.monotonic() < self._deadline:
                if await self._is_found():
                    return route
            control = await self._more_control()
            if not control or not self._spend() or not await cautious_click(self._scene, control):
                return None
            self.left_start, route, self._page = True, [control.name], self._page + 1
            await self._settle_or_reload()
            if await self._is_found():
                return route
            if self._progress.view.content in seen:
                return None
            seen.add(self._progress.view.content)

    def _may_be_down_list(self) -> bool:
        """A bare Edit, or a bare field, further down a list would belong to some other row."""
        traits = self._progress.traits
        return bool(self._target.within) or (self._specific and not (traits.fills or traits.selects or traits.reads))

    async def _more_control(self) -> Element | None:
        """The control that shows more rows. "»" may jump to the last page, so it is the last choice."""
        controls = [each for each in await self._world.controls() if self._shows_more_rows(each)]
        controls.sort(key=lambda each: (each.name.strip() != "»", not each.name.strip().isdigit()))
        return controls[-1] if controls else None

    async def _settle_or_reload(self) -> View:
        """Waits for the page, and reloads it once after a server or network error."""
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
        self._unchanged_scrolls = self._unchanged_scrolls + 1 if view.content == before else 0
        # A virtualized list would have changed by now, so it is safe to jump to the end.
        if moved and self._unchanged_scrolls >= 3:
            await session.call(None, "scrollPage", how="bottom")
            view = await self._world.settled(self._world.policy.busy_patience, timers=1500)
        self._progress.note_view(view)
        return bool(moved) or view.content != before

    def _shows_more_rows(self, control: Element) -> bool:
        pages = leads_to_next_page(control) or (control.name.strip() == str(self._page + 1) and not control.record)
        keeps_form = not self._world.history.unsubmitted or not control.href
        wizard = control.submits.startswith("post") or control.record
        wanted = lexicon.says(control.name, "more") or (pages and not _NUMBER.search(self._start.heading))
        return wanted and keeps_form and not wizard and allows(self._scene, Purpose.EXPLORE, control)

    def _may_leave_page(self) -> bool:
        if self._world.history.unsubmitted or self._world.history.checkpoint.posted:
            return False
        # A field of that name on another page belongs to another form, unless this page says that it has moved.
        may_have_moved = self._progress.traits.clicks or bool(_MOVED_HEADING.search(self._start.heading))
        return may_have_moved and self._specific and not self._target.within and not self._target.nth

    async def _queue_links(self, route: list[str]) -> None:
        if not self._may_leave_page() or len(route) >= _MAX_DEPTH:
            return
        for link in await self._world.controls():
            url = link.href if "#/" in link.href else urldefrag(link.href).url
            if not url or url in self._visited or not self._keeps_record(link):
                continue
            strength = self._scent(link)
            if self._leads_to_page(link, strength, route) and allows(self._scene, Purpose.EXPLORE, link):
                self._visited.add(url)
                priority = strength if strength >= 1 else strength * 0.9 ** len(route)
                heapq.heappush(self._frontier, (-priority, url, [*route, link.name]))

    def _leads_to_page(self, link: Element, strength: float, route: list[str]) -> bool:
        """A GET can act. The evidence against that: a verified run took the link, or the site offers it as a way."""
        if link.name in self._remembered or self._world.gate.was_asked_for(link.href):
            return True
        if link.in_nav or link.role == "tab" or _is_help(link.name, link.href):
            return strength >= 1 or not acts(link.name)
        is_in_help = bool(route) and _is_help(route[-1], self._progress.view.url)
        heading = self._progress.view.heading
        is_new_place = strength >= 1 and bool(
            _MOVED.search(f"{link.neighbours} {heading}") or _MOVED_HEADING.search(heading)
        )
        return (is_new_place or (is_in_help and not acts(link.name))) and not may_name_operation(link.href)

    def _keeps_record(self, link: Element) -> bool:
        """Whether the link stays on this record: "Cancel order" on another order's page is a different button."""
        here, there = urlsplit(self._start.url), urlsplit(link.href)
        ours, theirs = (_NUMBER.findall(f"{each.path} {each.query} {each.fragment}") for each in (here, there))
        if self._scent(link) >= 1 or _is_help(link.name, link.href):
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
        # The row is here, and its control may have been renamed.
        in_row = trouble and self._target.within and self.visits and trouble.symptom is Symptom.MISSING
        if in_row and await self._world.controls(self._target.within):
            return True
        if trouble and trouble.symptom not in (Symptom.COVERED, Symptom.DISABLED):
            await self._note_mentions()
            return False
        # A help page may mention the target without having the control.
        shown_now = await self._world.shown(self._target, self._progress.traits.finds)
        return not self._progress.traits.clicks or any(each.role != "text" for each in shown_now)

    async def _note_mentions(self) -> None:
        text = await self._world.session.call(None, "wholeText")
        words = lexicon.plain(self._target.words)
        mentions = (line for line in text.splitlines()[:400] if words and words in lexicon.plain(line))
        self._hint += " ".join(mentions)[:300]

    def _spend(self) -> bool:
        """Takes one click or page load from the budget. False when it is used up."""
        if self.visits >= self._world.policy.forage_moves or time.monotonic() > self._deadline:
            return False
        self.visits += 1
        return True
