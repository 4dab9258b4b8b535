"""Whether what a step has read is the data, and all of it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.messages import tolerates
from unstuck.agent.verify.redirects import held_at_password_form
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.paging import Extent, stated_extent
from unstuck.core.language.words import is_a_sentence
from unstuck.core.safety.addresses import is_same_site
from unstuck.core.safety.replies import Exchange
from unstuck.core.trace import Symptom

# What a page shows before its data has come: zero, a dash or nothing.
_PLACEHOLDER = re.compile(r"[\W0_]*|(?i:n/?a|nan|null|undefined|none)|\W*[A-Z]{3}[\W0]*|[\W0]*[A-Z]{3}")
# What JavaScript and report engines print where they could not work a value out.
_BROKEN = re.compile(r"[^\w#\[]{0,3}(NaN|undefined|Invalid Date|\[object Object\]|#Error|#(DIV/0|REF|VALUE)!)\W{0,3}")


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the page shows around an element, apart from rows of data and other panels."""

    lines: tuple[str, ...]
    extent: Extent
    # It is marked with aria-busy, or has something that looks like a spinner.
    busy: bool
    spinner: bool
    # A message in red or amber that appeared as a request failed.
    failure: str = ""

    @classmethod
    async def of(cls, world: World, element: Element | None) -> Surroundings:
        frame, ref = (element.frame, element.ref) if element else (None, None)
        found = await world.session.call(frame, "surroundings", ref=ref)
        extent = stated_extent(found["scopes"], found["pager"])
        return cls(tuple(found["lines"]), extent, found["busy"], found["spinner"], found.get("failure", ""))


def still_loading(world: World, progress: Progress, around: Surroundings, value: object) -> Trouble | None:
    if around.busy:
        return Trouble(Symptom.BUSY, f"{progress.step.target} is marked as busy")
    said = next((line for line in around.lines if lexicon.is_just(line, "loading")), "")
    if said and _is_placeholder(value):
        return Trouble(Symptom.BUSY, f'the page still says "{said}"')
    # A class name proves nothing, so a spinner only buys time.
    may_be_loading = (said or around.spinner) and not progress.view.idle
    if may_be_loading and progress.age < (world.policy.busy_patience if _is_placeholder(value) else 0):
        return Trouble(Symptom.BUSY, "a spinner is showing", working=True)
    return None


def failed_to_load(world: World, progress: Progress, around: Surroundings, value: object) -> Trouble | None:
    """The page says so, or a request failed and left a placeholder or the rows from before the last action."""
    network = world.session.network
    lines = [line for line in around.lines if len(line) < 160 and line not in str(value)]
    if any(tolerates(progress, line) for line in lines):
        return None
    if isinstance(value, str) and _BROKEN.fullmatch(value) and not tolerates(progress, value):
        return Trouble(Symptom.ERROR_PAGE, f'the page shows "{value}" in place of a value', quote=value)
    # A server's script prints its errors before its page. Further down they may be the page's own subject.
    printed = progress.view.printed_error
    if printed and around.lines and printed.startswith(around.lines[0][:100]) and not tolerates(progress, printed):
        return Trouble(Symptom.ERROR_PAGE, f'the page says "{printed}"', quote=printed)
    refused = _data(network.failed_reads(refused_too=True))
    notices = set(progress.view.notices)
    for line in lines:
        is_announced = line in notices or bool(refused) or _is_placeholder(value)
        says_error = refused and line in notices and lexicon.says(line, "refusal", "error_page")
        if (
            says_error
            or (lexicon.says(line, "not_whole") and is_a_sentence(line))
            or (is_announced and lexicon.says(line, "load_error"))
        ):
            return Trouble(Symptom.ERROR_PAGE, f'the page says "{line}"', quote=line)
    # A third party that cannot be reached is most often a tracker that the network blocks.
    failed = [
        each for each in _data(network.failed_reads()) if each.status or is_same_site(each.url, progress.view.url)
    ]
    if failed and around.failure in lines:
        seen = f'{failed[-1].failure}, and the page says "{around.failure}"'
        return Trouble(Symptom.ERROR_PAGE, seen, quote=around.failure, outage=failed[-1].is_outage)
    if failed and (_is_placeholder(value) or _is_stale(world, progress, failed[-1])):
        return Trouble(Symptom.ERROR_PAGE, f"{failed[-1].failure}, so the data is missing", outage=failed[-1].is_outage)
    return None


async def read_in_vain(world: World) -> str:
    """Why a script that has just counted nothing on the page has learned nothing by that, if it has not."""
    view = await world.look()
    if view.error and (view.status >= 400 or view.failure):
        return view.error
    if held := held_at_password_form(world, view):
        return held.seen
    failed = [each for each in _data(world.session.network.failed_reads()) if is_same_site(each.url, view.url)]
    said = failed and (await Surroundings.of(world, None)).failure
    return f'{failed[-1].failure}, and the page says "{said}"' if said else ""


def record_not_loaded(world: World, progress: Progress) -> Trouble | None:
    """Before a form is sent. If its record never came, the fields that the task left alone would be saved empty."""
    here = progress.view.url
    ids = {each for each in re.split(r"[/?#=&]", here.split("/", 3)[-1]) if re.search(r"\d", each)}
    for failed in _data(world.session.network.failed_reads()) if ids and world.history.unsubmitted else ():
        *_, kind, last = ["", *urlsplit(failed.url).path.rstrip("/").split("/")]
        if last in ids and kind.rstrip("s") in here and is_same_site(failed.url, here):
            seen = f"{failed.failure}, so the form lacks its record"
            return Trouble(Symptom.ERROR_PAGE, seen, definite=True, outage=failed.is_outage)
    return None


def _data(failed: list[Exchange]) -> list[Exchange]:
    return [each for each in failed if each.request.resource in ("fetch", "xhr") and not each.polled]


def _is_placeholder(value: object) -> bool:
    return not value or (isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value)))


def _is_stale(world: World, progress: Progress, failed: Exchange) -> bool:
    """The last action, such as a filter, asked for data and got none."""
    dispatch = world.last and world.last.dispatch
    if not dispatch or dispatch.before.doc != progress.view.doc:
        return False
    reads = [each for each in world.session.network.since(dispatch.mark) if each.kind == "read" and not each.polled]
    return failed in reads and not any(0 < each.status < 400 for each in reads)
