"""Which permit each kind of action gets."""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from unstuck.agent.locate.recall import recall
from unstuck.agent.progress import Form, Progress
from unstuck.agent.verify.writes import may_be_login, sends_credentials
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.addresses import may_name_operation
from unstuck.core.safety.gate import acts, origin_of
from unstuck.core.safety.manual_writes import TAUGHT
from unstuck.core.safety.outgoing import SOCKET, Outgoing
from unstuck.core.safety.patterns import Sources, WritePattern
from unstuck.core.safety.permits import Permit, Scope, StepInfo

_MASK = "••••••"


def for_step(world: World, progress: Progress, form: Form, picture: str | None = None) -> Permit:
    permit = _for_step(world, progress, form)
    is_tasks_own = TAUGHT not in progress.goal.path and not progress.step.repeatable
    permit.holds_manual_repeats = (
        is_tasks_own and progress.traits.may_write and not progress.goal.replays and not permit.signs_in
    )
    return replace(permit, step=replace(permit.step, picture=picture), downloads=progress.traits.downloads)


def _for_step(world: World, progress: Progress, form: Form) -> Permit:
    step, sources = _info(world, progress, progress.goal.path), _sources(world, progress, form)
    if not progress.goal.may_write:
        return Permit(Scope.NOTHING, step, sources, may_load=None if progress.goal.replays else world.gate.may_visit)
    patterns = remembered(world, progress, progress.view.url) if progress.uses_substitute else None
    if patterns is not None and not _is_same_socket_control(world, progress, patterns):
        return Permit(Scope.REMEMBERED, step, sources, patterns, holds_reads=progress.is_guess)
    if world.session.firewall.dry_run and _may_act_by_get(world, progress):
        return Permit(Scope.NOTHING, step, sources, may_load=lambda url: False, holds_reads=True)
    return Permit(Scope.ANYTHING, step, sources, signs_in=_signs_in(world, progress))


def for_recovery(world: World, progress: Progress, *, consent: bool = False) -> Permit:
    """With `consent`, the page may record a refusal of cookies, or terms that the task allows."""
    here, is_covered = progress.view.url, bool(progress.trouble and progress.trouble.cover)

    def may_load(url: str) -> bool:
        # A covered target is on this page, so a link in what covers it could only act.
        return (consent or not is_covered or url == here) and world.gate.may_visit(url)

    scope, step = Scope.CONSENT if consent else Scope.NOTHING, StepInfo(progress.goal.number, item=progress.goal.item)
    return Permit(scope, step, _sources(world, progress, ()), may_load=may_load)


def for_operator(world: World, progress: Progress, path: str, action: str, picture: str | None) -> Permit:
    """The person may have changed what the task had entered, so only the picture shows the values."""
    return Permit(Scope.ANYTHING, replace(_info(world, progress, path), action=action, values={}, picture=picture))


def remembered(world: World, progress: Progress, url: str) -> list[WritePattern] | None:
    """What the step sent when it was verified before, which may be nothing. None for a step that never was."""
    key = progress.goal.key
    return world.writes.recall(origin_of(url), key) if key and "cases" not in world.without else None


def entered_values(world: World, progress: Progress) -> dict[str, str]:
    """What the task has put into the page and not yet submitted, by each field's label."""
    entries = [(each.element, each.step) for each in world.history.unsubmitted]
    entries += [(progress.element, progress.step)] if progress.traits.sets_value and progress.element else []
    return {
        (step.target and step.target.words) or element.name or str(step.target): (
            _MASK if element.type == "password" else step.value if step.value is not None else f"{step.verb}ed"
        )
        for element, step in entries
    }


def _info(world: World, progress: Progress, path: str) -> StepInfo:
    goal, step = progress.goal, progress.step
    link = _place_to_look(world, progress) if progress.traits.triggers else ""
    return StepInfo(goal.number, str(step), path, goal.item, entered_values(world, progress), step.resend, link=link)


def _place_to_look(world: World, progress: Progress) -> str:
    """A person will follow the link, so it must not be an address that may act."""
    here = progress.view.url
    if progress.step.confirm:
        return urljoin(here, progress.step.confirm.at)
    may_act = progress.view.posted or may_name_operation(here) or here in world.session.firewall.once_only_urls
    return origin_of(here) if may_act else here


def _sources(world: World, progress: Progress, form: Form) -> Sources:
    element, target, view = progress.element, progress.step.target, progress.view
    typed = [each.step.value for each in world.history.held] + [progress.step.value] * progress.traits.sets_value
    return Sources(
        record=(target and target.within) or (element.record if element else ""),
        values=tuple(each for each in (*typed, *progress.goal.row.values()) if each),
        page_url=view.url,
        heading=view.heading,
        form_fields=frozenset(name for name, *_ in form),
        label=element.name if element else "",
        turns_page=progress.goal.turns_page,
    )


def _is_same_socket_control(world: World, progress: Progress, patterns: list[WritePattern]) -> bool:
    """Frames cannot be compared, so a substitute may send them only if its label still means the same."""
    if not any(each.method == SOCKET for each in patterns) or not progress.element:
        return False
    from unstuck.core.language.synonyms import ALIKE, likeness

    names = (each.name for each in recall(world.memory, progress))
    return any(name and likeness(name, progress.element.name) >= ALIKE for name in names)


def _may_act_by_get(world: World, progress: Progress) -> bool:
    return not progress.step.resend or bool(progress.element and is_acting_link(world, progress.element))


def is_acting_link(world: World, link: Element) -> bool:
    is_read = world.session.network.detector.is_declared(Outgoing("GET", link.href))
    return bool(urlsplit(link.href).query) and acts(link.name) and not is_read


def _signs_in(world: World, progress: Progress) -> bool:
    """The user's name on a page of its own, the password, or the code that follows it."""
    if may_be_login(world, progress):
        return sends_credentials(world, progress)
    typed = [f"{each.element.name} {each.element.key}" for each in world.history.unsubmitted]
    if len(typed) != 1:
        return False
    follows_password = bool(
        world.history.login and world.history.previous and world.history.previous.url == world.history.login.url
    )
    is_name = lexicon.says(typed[0], "user") and progress.near_password and not world.history.login
    return is_name or (follows_password and lexicon.says(typed[0], "one_time"))
