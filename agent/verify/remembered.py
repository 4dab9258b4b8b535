"""Compares what a step sent, and the replies, with what it sent when it was verified before. Then remembers it."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.permits import remembered
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.messages import has_thanked, new_messages, tolerates, untyped
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.language.words import holds_whole, is_a_sentence
from unstuck.core.safety import answers, shapes
from unstuck.core.safety.gate import acts, origin_of
from unstuck.core.safety.outgoing import SOCKET, Outgoing
from unstuck.core.safety.patterns import Sources, WritePattern, find_pattern, with_pattern
from unstuck.core.safety.permits import Scope
from unstuck.core.safety.replies import Exchange, Outcome, judge
from unstuck.core.trace import Symptom


def unlike_before(world: World, progress: Progress) -> Trouble | None:
    """The last check of a step that looks done."""
    permit = progress.made.permit
    if permit.scope is Scope.REMEMBERED and permit.patterns and progress.traits.triggers and not progress.wrote:
        return Trouble(Symptom.NO_EFFECT, f"{progress.element} did not send {permit.patterns[0]}, as this step does")
    if not progress.wrote or not progress.traits.triggers or is_login(world, progress):
        return None
    patterns = _recall(world, progress) or []
    for write in accepted_writes(world, progress):
        # A reply that is a page speaks for itself.
        if write.document and progress.step.expect:
            continue
        pattern = find_pattern(patterns, write.request, permit.sources)
        if pattern and pattern.reply and (difference := _difference(progress, pattern.reply, write)):
            seen = f"the reply to {write.endpoint} is unlike those that went with success: {difference}"
            return Trouble(Symptom.WRITE_UNKNOWN, seen, definite=True)
    return _answered_otherwise(world, progress, patterns)


def _answered_otherwise(world: World, progress: Progress, patterns: list[WritePattern]) -> Trouble | None:
    """What the page has always said stands in for an `expect`, where the step has none or one that any page meets."""
    expect, view = progress.step.expect, progress.view
    if (expect and expect.words and not expect.url and expect.words not in view.subject) or not patterns:
        return None
    lines = _said(world, progress)
    sentence = next((each for each in lines if is_a_sentence(untyped(world, progress, each))), "")
    if not sentence or has_thanked(progress, *lines) or any(tolerates(progress, each) for each in lines):
        return None
    # The task knows of this answer, as it does of a queue's "Nothing left".
    if progress.goal.until and holds_whole(sentence, progress.goal.until):
        return None
    answer = _answer(progress, lines)
    for write in accepted_writes(world, progress):
        pattern = find_pattern(patterns, write.request, progress.made.permit.sources)
        if pattern and answers.is_unlike((pattern.reply or {}).get("answer"), answer):
            seen = f'the page says "{sentence}", and not what it has always said after this write'
            return Trouble(Symptom.OBJECTION, seen, definite=True, quote=sentence, is_unsure=True)
    return None


def _said(world: World, progress: Progress) -> list[str]:
    """The page's new messages, or else its new lines if they are few. Rows of data are neither."""
    view = progress.view
    marked = [each.text for each in new_messages(world, progress, view.messages) if not each.blank]
    return marked or [
        each for each in view.added if "\t" not in each and each not in view.subject and len(view.added) < 3
    ]


def _answer(progress: Progress, lines: list[str]) -> answers.Answer:
    sources = progress.made.permit.sources
    return answers.answer_of(lines, [sources.record, *sources.values])


def _difference(progress: Progress, known: shapes.Shape, write: Exchange) -> str:
    """A script has no `reads` for its search by POST, which may find nothing."""
    may_search = progress.step.call and not acts(progress.name)
    if may_search and not shapes.difference(known, _shape(write, may_list_nothing=True)):
        return ""
    return shapes.difference(known, _shape(write))


def remember_writes(world: World, progress: Progress, writes: list[Exchange]) -> None:
    dispatch, key = progress.dispatch, progress.goal.key
    if not dispatch or not key or not progress.traits.may_write or world.session.firewall.dry_run:
        return
    patterns = _recall(world, progress) or []
    # What cannot be described must not be remembered as "nothing". Of a socket frame, only the socket is known.
    if dispatch.wrote and not writes:
        if progress.view.socket_sends and not patterns:
            socket = WritePattern.of(Outgoing(SOCKET, progress.view.socket_sends[0].partition("?")[0]), Sources())
            world.writes.remember(origin_of(dispatch.before.url), key, [socket])
        return
    for write in writes:
        new = WritePattern.of(write.request, dispatch.permit.sources)
        old = find_pattern(patterns, write.request, dispatch.permit.sources)
        # Where `confirm` had to be asked, the reply is no example of success.
        reply = old.reply if old else None
        if reply or not dispatch.confirmed:
            answer = answers.learn((reply or {}).get("answer"), _answer(progress, _said(world, progress)))
            reply = {**shapes.learn(reply, _shape(write)), "answer": answer}
        patterns = with_pattern(patterns, old, replace(old.merged(new) if old else new, reply=reply))
    world.writes.remember(origin_of(dispatch.before.url), key, patterns)


def forget_replies(world: World, progress: Progress, url: str) -> None:
    """A write that was in doubt did land, so the site may have changed how it reports success."""
    if patterns := remembered(world, progress, url):
        world.writes.remember(origin_of(url), progress.goal.key, [replace(each, reply=None) for each in patterns])


def _recall(world: World, progress: Progress) -> list[WritePattern] | None:
    return remembered(world, progress, progress.made.before.url)


def accepted_writes(world: World, progress: Progress) -> list[Exchange]:
    # What has been sent since recovery loaded a page, such as a login, is not the step's.
    if progress.made.reloaded:
        return []
    writes = (each for each in world.session.network.since(progress.made.mark) if each.kind == "write")
    return [each for each in writes if judge(each).outcome is Outcome.ACCEPTED]


def _shape(write: Exchange, *, may_list_nothing: bool = False) -> dict[str, object]:
    return shapes.shape_of(write, [value for _, value in write.request.fields], may_list_nothing=may_list_nothing)
