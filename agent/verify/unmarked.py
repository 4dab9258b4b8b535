"""Finds the page saying no in text that has no markup of a message. This costs a call, so `expect` goes first."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from unstuck.agent.progress import Progress
from unstuck.agent.verify.messages import (
    affirms_verb_of,
    denies_verb_of,
    has_submitted,
    has_thanked,
    new_messages,
    opens_with_success,
    untyped,
)
from unstuck.agent.verify.page_errors import Complaint, is_error, is_given_back, is_submit, quoting, stayed
from unstuck.agent.verify.read_back import reading_of, typed_entries
from unstuck.agent.view import Message
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import is_a_sentence
from unstuck.core.safety.gate import acts

_READING_VERBS = ("extract", "expect", "if", "download", "paginate")
_OF_NONE = re.compile(r"\b(0|no) \w+ \w+ not\b", re.IGNORECASE)


async def unmarked_refusal(world: World, progress: Progress) -> Complaint | None:
    is_worth_asking = progress.view.posted or not progress.step.call
    if not (has_submitted(world, progress) and is_submit(progress) and is_worth_asking) or has_thanked(progress):
        return None
    frames = await world.session.call_all("unmarkedMessages", known=progress.made.lines)
    found = [Message(**each) for frame, own in frames if frame == frames[0][0] or world.is_ours(frame) for each in own]
    messages = new_messages(world, progress, found)
    complaint = quoting(await _errors(world, progress, messages))
    if complaint or not progress.wrote or any(_thanks(untyped(world, progress, each.text)) for each in messages):
        return complaint
    return _denial(world, progress, messages) or await _not_taken(world, progress, messages)


def _thanks(said: str) -> bool:
    """Not a total such as "Sent: 3", nor "It was saved by another user"."""
    return opens_with_success(said) and not re.search(r":\s*\d+$", said) and not lexicon.says(said, "by_another")


async def _errors(world: World, progress: Progress, messages: Sequence[Message]) -> list[Message]:
    """Those that are red, or worded as an error."""
    errors, may_refuse = [], progress.wrote and is_given_back(progress)
    for message in messages:
        is_sentence = bool(message.field) or is_a_sentence(message.text)
        is_red = message.tone == "bad" and is_sentence and stayed(progress) and is_error(world, progress, message)
        is_red = is_red and not await _is_reminder(world, progress, message)
        said = untyped(world, progress, message.text)
        # What follows the thanks is a remark.
        may_refuse &= not _thanks(said)
        is_worded = may_refuse and is_sentence and lexicon.says(said, "refusal")
        if is_red or is_worded or (progress.wrote and lexicon.says(said, "error_page")):
            errors.append(message)
    return errors


async def _is_reminder(world: World, progress: Progress, message: Message) -> bool:
    """A page that the next step submits may say in red that nothing is final yet."""
    target, view = progress.upcoming[0].target if progress.upcoming else None, progress.view
    if not (target and view.posted) or progress.step.call or view.subject == progress.made.before.subject:
        return False
    if lexicon.says(message.text, "refusal"):
        return False
    return any(each.submits for each in await world.shown(target, "click"))


def _denial(world: World, progress: Progress, messages: Sequence[Message]) -> Complaint | None:
    """As in "2 rows could not be imported", after Import."""
    for message in messages:
        said = untyped(world, progress, message.text)
        if is_a_sentence(said) and denies_verb_of(said, progress.name) and not _OF_NONE.search(said):
            return replace(Complaint.in_page(message.text), is_unsure=True)
    return None


async def _not_taken(world: World, progress: Progress, messages: Sequence[Message]) -> Complaint | None:
    """A form that was empty has come back filled in, with something to say. That is a refusal in any language."""
    entries = typed_entries(world)
    said = next((each.text for each in messages if is_a_sentence(untyped(world, progress, each.text))), "")
    if not (said and entries and is_given_back(progress)) or any(each.was for each in entries):
        return None
    if any(each.tone == "good" or affirms_verb_of(each.text, progress.name) for each in messages):
        return None
    # It may be a preview, or the answer to a query.
    following = progress.upcoming[0] if progress.upcoming else None
    if progress.step.call or (following and (following.verb in _READING_VERBS or not acts(progress.name))):
        return None
    for entry in entries:
        if not entry.accepts(await reading_of(world, progress, entry) or ""):
            return None
    seen = f'the form came back filled in, and says "{said}". If that is its success, make it the step\'s `expect`'
    return Complaint(said, seen, is_unsure=True)
