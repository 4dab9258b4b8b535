"""Notices a link or a `goto` that the site has sent elsewhere, so that the next step would act in the wrong place."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import page_errors
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language.words import holds_whole
from unstuck.core.trace import Symptom


def sent_elsewhere(world: World, progress: Progress) -> Trouble | None:
    first = next((each for each in world.session.network.since(progress.made.mark) if each.document), None)
    # A script that checks anything first may be testing the redirect.
    is_checked = progress.step.call and not any(each.target for each in progress.upcoming)
    if progress.wrote or is_checked:
        return None
    if not first or not first.location:
        return None if first else _fell_back(world, progress)
    asked, shown = urlsplit(first.url).path.rstrip("/"), urlsplit(progress.view.url).path.rstrip("/")
    if _is_another_record(asked, shown, progress.view.heading, progress.name):
        return Trouble(Symptom.ASTRAY, f'{asked} led to {shown}, "{progress.view.heading}"', definite=True)
    # A section's own first page may have a banner that is no answer.
    is_aside = not (f"{shown}/".startswith(f"{asked}/") or progress.step.call)
    complaint = page_errors.red_banner(world, progress) if is_aside else None
    return complaint.as_trouble(definite=True) if complaint else None


def held_at_password_form(world: World, view: View) -> Trouble | None:
    """A site that wants a new password shows that form in the place of every page. What it lacks says nothing."""
    dispatch = world.last and world.last.dispatch
    if not (dispatch and world.history.login and view.passwords and view.is_short):
        return None
    first = next((each for each in world.session.network.since(dispatch.mark) if each.document), None)
    if not (first and first.location and first.method == "GET"):
        return None
    asked, shown = urlsplit(first.url).path.rstrip("/"), urlsplit(view.url).path.rstrip("/")
    if f"{shown}/".startswith(f"{asked}/"):
        return None
    seen = f'{asked} led to {shown}, "{view.heading}", which asks for a password'
    return Trouble(Symptom.OBJECTION, seen, definite=True)


def _fell_back(world: World, progress: Progress) -> Trouble | None:
    """An app's own router was refused what the link names, and shows something else in its place."""
    element, view = progress.element, progress.view
    if not (element and element.href) or view.url == progress.made.before.url:
        return None
    dropped = _parts(element.href) - _parts(view.url)
    for each in world.session.network.since(progress.made.mark):
        if each.kind == "read" and each.status in (403, 404, 410) and each.request.segments[-1] in dropped:
            seen = f'{each.failure}, and the page went to {urlsplit(view.url).path} in its place, "{view.heading}"'
            return Trouble(Symptom.ASTRAY, seen, definite=True)
    return None


def _parts(url: str) -> set[str]:
    return set(re.split("[/#]", unquote(url).split("?")[0])) - {""}


def _is_another_record(asked: str, shown: str, heading: str, label: str) -> bool:
    """An id in an address may also be a version's or an account's. A record's is last, or in its heading."""
    ours, theirs = (unquote(each).casefold().split("/") for each in (asked, shown))
    changed = [(one, other) for one, other in zip(ours, theirs, strict=False) if one != other]
    if len(ours) != len(theirs) or len(changed) != 1:
        return False
    [(wanted, found)] = changed
    # A slug or a UUID is the same record's lasting address.
    are_ids = all(re.search(r"\d", each) for each in (wanted, found)) and abs(len(wanted) - len(found)) < 3
    is_as_asked = found.startswith(wanted + "-") or holds_whole(heading, wanted) or holds_whole(heading, label)
    return are_ids and not is_as_asked and (found == theirs[-1] or holds_whole(heading, found))
