"""Reads a form's fields again after their write. A site that says "Saved" may have kept another value."""

from __future__ import annotations

import re

from unstuck.agent.history import ReplayableAction
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.messages import tolerates
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import holds_whole
from unstuck.core.trace import Symptom
from unstuck.core.values import amounts, same_value

_MOST_FIELDS = 12


def typed_entries(world: World) -> list[ReplayableAction]:
    entries = (each for each in world.history.unsubmitted if each.traits.fills and each.element.type != "password")
    return [each for each in entries if each.step.value][-_MOST_FIELDS:]


async def reading_of(world: World, progress: Progress, entry: ReplayableAction) -> str | None:
    """What the field holds now, or its like in the document that has replaced its own. None if there is none."""
    if entry.key in progress.view.held or entry.step.call:
        return progress.view.held.get(entry.key)
    fields = [each for each in await world.shown(entry.step.target, "fill") if each.record == entry.element.record]
    return await world.session.call(fields[0].frame, "reading", ref=fields[0].ref) if len(fields) == 1 else None


async def not_kept(world: World, progress: Progress) -> Trouble | None:
    """Only an edit can be read back. A form that adds a record has empty fields, and is reset after its write."""
    if not (progress.wrote and progress.traits.triggers):
        return None
    view, entries = progress.view, typed_entries(world)
    is_edit = entries and all(each.was for each in entries) and progress.made.verdict.status != 201
    is_same_form = view.subject == progress.made.before.subject and not progress.made.reloaded
    if not (is_edit and is_same_form):
        return None
    for entry in entries:
        now = await reading_of(world, progress, entry)
        seen = f'after the write, {entry.element} holds "{now}", and "{entry.step.value}" was entered'
        if (
            now
            and not entry.accepts(now)
            and not tolerates(progress, seen)
            and await _is_lost(world, progress, entry, now)
        ):
            return Trouble(Symptom.OBJECTION, seen, definite=True, is_unsure=True)
    return None


async def _is_lost(world: World, progress: Progress, entry: ReplayableAction, now: str) -> bool:
    typed = entry.step.value or ""
    if not same_value(entry.was, now):
        # A site may round a number, or offer the next one. Text may come back in any other form.
        ours, theirs = amounts(typed), amounts(now)
        return (
            bool(ours and theirs)
            and not typed.startswith(("0", "+"))
            and all(abs(a - b) > 1 for a in ours for b in theirs)
        )
    # The old value may be a default, as the 1 beside "Add to basket" is, or the mask of a secret.
    has_new_row = progress.on_same_page and any("\t" in line for line in progress.view.added)
    # A page lists a date in a form of its own.
    is_date = re.search(r"\d[-./]\d+[-./]\d", typed)
    if not lexicon.says(progress.name, "storing") or has_new_row or is_date or re.search("[*•●]{3}", now):
        return False
    return not holds_whole(
        await world.session.call(entry.element.frame if progress.on_same_page else None, "wholeText"), typed
    )
