"""Whether recovery may load an address again. A GET can act, so one that may name an operation needs evidence."""

from __future__ import annotations

from urllib.parse import urlsplit

from unstuck.agent.locate.recall import recall
from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.safety.addresses import may_name_operation

_FILLING = ("fill", "type", "select", "check", "uncheck", "upload")


def risk_of_loading(world: World, progress: Progress, url: str) -> str | None:
    if url in world.session.firewall.once_only_urls:
        return "a step with `resend: false` has loaded it"
    if objection := world.gate.check_visit(url):
        return objection
    return f"loading {urlsplit(url).path} may itself change something" if may_act(world, progress, url) else None


def may_act(world: World, progress: Progress, url: str) -> bool:
    link = progress.dispatch and progress.dispatch.element
    label = link.name if link and link.href == url else ""
    return may_name_operation(url, label) and not world.gate.was_asked_for(url) and not _is_page(world, progress, url)


def _is_page(world: World, progress: Progress, url: str) -> bool:
    """The task works on it, a verified run did, or it is part of the site's navigation."""
    checkpoint, link = world.history.checkpoint, progress.dispatch and progress.dispatch.element
    if url == checkpoint.url:
        was_used = not urlsplit(url).query and recall(world.memory, progress, this_page_only=True)
        return bool(checkpoint.actions or progress.traits.sets_value or was_used or _reads_on(world, progress))
    if link and (link.in_nav or link.role == "tab" or progress.goal.turns_page):
        return True
    following = progress.upcoming[0].verb if progress.upcoming else ""
    return following in _FILLING or (following in ("extract", "paginate") and not progress.step.expect)


def _reads_on(world: World, progress: Progress) -> bool:
    """The step before only led here: it expected no effect of its own."""
    return progress.traits.outputs and not (world.last and world.last.step.expect)
