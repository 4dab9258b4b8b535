"""Finds the page saying no, in a message of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.messages import (
    denies_something_of,
    denies_verb_of,
    has_submitted,
    has_thanked,
    new_messages,
    opens_with_success,
    tolerates,
    typed_values,
    untyped,
)
from unstuck.agent.view import Message
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import holds_whole
from unstuck.core.safety.gate import acts
from unstuck.core.task import Condition
from unstuck.core.trace import Symptom

_TOTAL = re.compile(r"(?P<name>[^\d\t:]{3,30})[\t:]\s*(?P<count>\d{1,9})")


@dataclass(frozen=True, slots=True)
class Complaint:
    # The page's own words, and our sentence around them.
    quote: str
    sentence: str
    # It came from the browser's form validation.
    by_validation: bool = False
    # It is about what was submitted, so a page that is otherwise as expected proves nothing.
    names_form: bool = False
    # It is only a warning, so the write may have landed all the same.
    is_unsure: bool = False

    @classmethod
    def in_page(cls, quote: str) -> Complaint:
        return cls(quote, f'the page says "{quote}"')

    def as_trouble(self, *, definite: bool = False) -> Trouble:
        return Trouble(Symptom.OBJECTION, self.sentence, definite=definite, quote=self.quote, is_unsure=self.is_unsure)

    def __str__(self) -> str:
        return self.sentence


def in_page(world: World, progress: Progress) -> Complaint | None:
    """A refusal is new, follows a submission, and is marked or worded as an error."""
    submitted = has_submitted(world, progress)
    if not submitted and not (progress.traits.triggers and acts(progress.name)):
        return None
    if invalid := _failed_validation(progress):
        return Complaint(invalid, f"the form is not valid: {invalid}", by_validation=True)
    if has_thanked(progress):
        return None
    errors = [each for each in new_messages(world, progress, progress.view.messages) if is_error(world, progress, each)]
    line = _error_line(world, progress) if submitted and not errors and not _opens_tab(progress) else ""
    complaint = quoting(errors) or (Complaint.in_page(line) if line else _bare_page(world, progress))
    if caution := _caution(world, progress):
        # Whatever its words, a warning does not show that nothing was written.
        is_unsure = all(each.warns for each in errors)
        complaint = replace(complaint, names_form=caution.names_form, is_unsure=is_unsure) if complaint else caution
    return None if complaint and len(errors) < 2 and _is_a_remark(progress, complaint.quote) else complaint


async def still_refused(world: World, progress: Progress) -> Complaint | None:
    """To a second try, the refusal of the first is nothing new. It stands unless that try has sent something."""
    if not progress.refusal or not progress.on_same_page or progress.view.socket_sends:
        return None
    if any(each.kind != "noise" for each in world.session.network.since(progress.made.mark)):
        return None
    return await earlier_refusal(world, progress)


async def earlier_refusal(world: World, progress: Progress) -> Complaint | None:
    """That of the step's first try, if the page still shows it."""
    if not progress.refusal:
        return None
    view = await world.look(Condition(text=progress.refusal), progress.goal.path)
    return Complaint.in_page(progress.refusal) if view.text_count else None


def printed_by_server(world: World, progress: Progress) -> Complaint | None:
    """A script that ignores its database's error goes on to say thank you, and one that crashes has said half."""
    view, line = progress.view, progress.view.printed_error
    is_reply = progress.wrote and (view.posted or progress.on_same_page) and line != progress.made.before.printed_error
    is_own = any(line in value for value in world.history.unsubmitted_values) or tolerates(progress, line)
    return Complaint.in_page(line) if line and is_reply and not is_own else None


def nothing_went_through(progress: Progress) -> Complaint | None:
    """A report of totals, such as "Imported 0" and "Rejected 2"."""
    totals = [found for line in progress.view.added if (found := _TOTAL.fullmatch(line))] if progress.wrote else []
    failed = [each for each in totals if lexicon.says(each["name"], "trouble")]
    verb = lexicon.plain(progress.name)[:4]
    done = [
        int(each["count"])
        for each in totals
        if lexicon.says(each["name"], "success") or (verb and lexicon.plain(each["name"]).startswith(verb))
    ]
    counted = (each[0] for each in failed if int(each["count"]))
    worded = (
        line for line in progress.view.added if done and lexicon.says(line, "refusal") and not _TOTAL.fullmatch(line)
    )
    is_remark = has_thanked(progress, *(line for line in progress.view.added if line.endswith((".", "!"))))
    said = " ".join(next(counted, "" if is_remark else next(worded, "")).split())
    if not (said and done) or any(done) or tolerates(progress, said):
        return None
    return replace(Complaint.in_page(said), is_unsure=True)


def red_banner(world: World, progress: Progress) -> Complaint | None:
    """A new one that is worded as an error, or names what was clicked."""
    red = [
        each for each in new_messages(world, progress, progress.view.messages) if each.tone == "bad" and not each.form
    ]
    name = progress.name
    return quoting([each for each in red if lexicon.says(each.text, "refusal") or holds_whole(each.text, name)])


def refused_file(world: World, progress: Progress) -> Complaint | None:
    """A page checks a file as it is chosen, and may let its form be sent without it."""
    own = ("", progress.element.name if progress.element else "")
    said = new_messages(world, progress, progress.view.messages)
    return quoting([each for each in said if each.tone == "bad" and each.field in own])


def _bare_page(world: World, progress: Progress) -> Complaint | None:
    """A firewall or a proxy answers in the site's place, with status 200 and none of the site's styles."""
    view = progress.view
    if not (view.posted and view.is_short and progress.made.before.styles) or view.styles or view.text_fresh:
        return None
    lines = (each for each in view.added if lexicon.says(untyped(world, progress, each), "trouble"))
    return next((Complaint.in_page(each) for each in lines if not tolerates(progress, each)), None)


def _caution(world: World, progress: Progress) -> Complaint | None:
    """A write is answered by a warning with its form given back, or by a notice that denies something of it."""
    view, before, expect = progress.view, progress.made.before, progress.step.expect
    if not progress.wrote or (expect and lexicon.says(expect.words, "success")):
        return None
    topic = " ".join([before.heading, progress.name, *typed_values(world)])
    for message in new_messages(world, progress, view.messages):
        said = untyped(world, progress, message.text)
        denies_action = message.tone == "plain" and denies_verb_of(said, progress.name)
        if not (message.warns or denies_action) or opens_with_success(said):
            continue
        names_form = denies_action or denies_something_of(message.text, topic)
        if names_form or is_given_back(progress):
            return replace(Complaint.in_page(message.text), names_form=names_form, is_unsure=True)
    return None


def is_given_back(progress: Progress) -> bool:
    """The reply is the form's own page, and the task does not go on with the form as it does after "Show preview"."""
    may_preview = not acts(progress.name) and any(each.target for each in progress.upcoming[:1])
    return progress.view.posted and progress.view.subject == progress.made.before.subject and not may_preview


def is_tolerated_rejection(progress: Progress) -> bool:
    """The site turned the write down, in words that the step tolerates and no others."""
    view = progress.view
    others = [
        each for each in view.messages if each.tone == "bad" and each.field and not tolerates(progress, str(each))
    ]
    said = (*map(str, view.messages), *view.added, progress.made.verdict.reason)
    return not others and any(tolerates(progress, each) for each in said)


def is_submit(progress: Progress) -> bool:
    sent = progress.wrote or bool(progress.view.socket_sends)
    return sent or acts(progress.name) or bool(progress.made.element and progress.made.element.submits)


def _opens_tab(progress: Progress) -> bool:
    """What a tab brings is its panel, and no answer, even if the site notes which tab is open."""
    return bool(progress.made.element and progress.made.element.role == "tab" and not progress.made.element.submits)


def stayed(progress: Progress) -> bool:
    return progress.view.posted or urlsplit(progress.view.url).path == urlsplit(progress.made.before.url).path


def _is_a_remark(progress: Progress, said: str) -> bool:
    """The expected words are its whole first sentence, and the rest reports no failure: "Added. It cannot be…"."""
    expect, (first, *rest) = progress.step.expect, re.split(r"(?<=[.!])\s+", said, maxsplit=1)
    wanted = expect and (expect.text or (expect.awaited and expect.awaited.words))
    is_wanted = wanted and rest and lexicon.plain(first) == lexicon.plain(wanted)
    return bool(is_wanted) and not lexicon.says(said, "trouble", "error_page")


def _failed_validation(progress: Progress) -> str:
    dispatch = progress.made
    may_submit = not dispatch.element or bool(dispatch.element.submits) or not dispatch.changed
    invalid = [each for each in progress.view.invalid if not tolerates(progress, each)]
    return invalid[0] if invalid and not dispatch.wrote and progress.on_same_page and may_submit else ""


def is_error(world: World, progress: Progress, message: Message) -> bool:
    # A live form sends each value by socket to be checked, and marks the fields that are still to come.
    if message.form and not (progress.wrote or progress.traits.triggers):
        return False
    if _opens_tab(progress) and message.tone != "bad":
        return False
    if message.tone and lexicon.says(untyped(world, progress, message.text), "refusal"):
        return True
    if not (has_submitted(world, progress) and is_submit(progress)):
        return False
    match message.tone:
        case "bad":
            # A dialog that warns in red before anything is sent is asking, and not refusing.
            return progress.wrote or (stayed(progress) and (not message.in_dialog or bool(message.form)))
        case "alert":
            return stayed(progress) and not lexicon.says(message.text, "success", "loading", "asks_to_confirm")
        case "suspect":
            # The form came back, or was never sent.
            return progress.view.posted or (progress.on_same_page and not progress.wrote)
    return False


def quoting(errors: Sequence[Message]) -> Complaint | None:
    """A summary such as "Correct the errors below" is followed by the fields' own messages."""
    said = {each.text: each for each in sorted(errors, key=lambda each: bool(each.field))}
    kept = [each for text, each in said.items() if not any(text != other and text in other for other in said)]
    sentence = "the page says " + "; ".join(f'"{each}"' for each in kept[:4])
    return Complaint(kept[0].text, sentence, is_unsure=all(each.is_weak for each in kept)) if kept else None


def _error_line(world: World, progress: Progress) -> str:
    """Unstyled text counts only where little else is new."""
    view = progress.view
    if not (len(view.added) <= 2 if progress.on_same_page else view.posted and len(view.added) <= 3):
        return ""
    judged = {each.text for each in view.messages}
    lines = (line for line in view.added if line not in judged and (len(line) < 160 or not progress.on_same_page))
    errors = (
        line
        for line in lines
        if lexicon.says(untyped(world, progress, line), "refusal") and not tolerates(progress, line)
    )
    return next((line for line in errors if not lexicon.says(line, "asks_to_confirm")), "")
