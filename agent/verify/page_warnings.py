"""What a page says beside a step that passed, and a person should know."""

from __future__ import annotations

import re

from unstuck.agent.progress import Progress
from unstuck.agent.verify.messages import (
    denies_something_of,
    has_submitted,
    new_messages,
    tolerates,
    typed_values,
    untyped,
)
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import holds_whole


def warn_of_trouble(world: World, progress: Progress) -> None:
    """The step has passed, and the page also says that something failed."""
    view, wanted = progress.view, progress.step.expect.words if progress.step.expect else ""
    if not (progress.wrote or has_submitted(world, progress)) or lexicon.says(wanted, "refusal"):
        return
    marked = [
        each.text for each in new_messages(world, progress, view.messages) if not each.blank and each.tone != "good"
    ]
    is_reply = progress.wrote and progress.on_same_page
    red = [each.text for each in view.messages if is_reply and each.tone == "bad" and each.text in marked]
    good = [each.text for each in view.messages if each.tone == "good"]
    # A list of totals has each number on a line of its own.
    beside = re.sub(r":?\n(?=\d+$)", " ", "\n".join(view.text_beside), flags=re.MULTILINE).splitlines()
    lines = (*beside, *marked, *good)
    worded = [each for each in lines if lexicon.says(untyped(world, progress, each).replace(wanted, ""), "trouble")]
    amber = [each.text for each in view.messages if each.warns and progress.wrote and each.text in marked]
    unexpected = [each for each in amber if not (wanted and wanted in each)]
    about_entry = [each for each in unexpected if any(holds_whole(each, value) for value in typed_values(world))]
    if said := next((each for each in (*worded, *red, *about_entry) if not tolerates(progress, each)), ""):
        progress.warn(f'the page also says "{said}"')


def warn_of_doubtful_data(progress: Progress) -> None:
    """As in "Today's figures are not ready", over those of another day."""
    view = progress.view
    for message in (each for each in view.messages if each.warns and not tolerates(progress, each.text)):
        if denies_something_of(message.text, f"{view.subject} total figures"):
            progress.warn(f'the page also says "{message.text}"')
