"""Which of a page's messages answer the step, and which of their words are the page's own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from unstuck.agent.progress import Progress
from unstuck.agent.view import Message
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import normal, tokens, unnumbered

_MOST_MARKS = 200


def new_messages(world: World, progress: Progress, messages: Sequence[Message]) -> list[Message]:
    """Without tolerated messages, a banner that every page shows, and what a form says before it is filled in."""

    to_be_filled = _fields_opened_for_the_task(world, progress)

    def is_old(message: Message) -> bool:
        if progress.view.text_fresh and any(
            _has_counted_down(each, message.text) for each in progress.made.before.notices
        ):
            return True
        is_form_error = progress.view.posted and message.tone in ("bad", "suspect")
        return not progress.on_same_page and message.text in progress.made.before.notices and not is_form_error

    def is_opening_mark(message: Message) -> bool:
        if not progress.wrote:
            return _has_arrived(progress, message)
        if any(field in str(message) for field in to_be_filled):
            return True
        is_known = message.text in world.opening_marks or message.text in progress.made.before.notices
        # A form that is emptied once its record has been created marks its required fields.
        is_reset = progress.on_same_page and progress.made.verdict.status == 201
        return message.blank and (is_known or bool(message.field and (is_reset or _has_arrived(progress, message))))

    said = (each for each in messages if not (is_old(each) or is_opening_mark(each) or _counts_no_trouble(each.text)))
    return [each for each in said if not tolerates(progress, str(each))]


def _counts_no_trouble(text: str) -> bool:
    """As "Rejected: 0" does."""
    return bool(re.fullmatch(r"[^\d:]{3,30}:\s*0", text)) and lexicon.says(text[:-1], "trouble")


def _fields_opened_for_the_task(world: World, progress: Progress) -> list[str]:
    """The marked fields that the action has brought up, if the next step fills one. Its write was not their form's."""
    following = progress.upcoming[0].target if progress.upcoming else None
    fields = [each.field for each in progress.view.messages if each.field and _has_arrived(progress, each)]
    is_next = following and any(normal(each) == normal(following.words) for each in fields)
    return fields if is_next and not world.history.unsubmitted else []


def _has_arrived(progress: Progress, message: Message) -> bool:
    """Its form has only now been shown, so nothing in it can have been refused."""
    return bool(message.form) and progress.made.fields.isdisjoint(message.form)


def _has_counted_down(before: str, now: str) -> bool:
    """Beside the expected text, "2 jobs failed" in the place of "3 jobs failed" is progress."""
    was, is_now = ([*map(int, re.findall(r"\d{1,9}", each))] for each in (before, now))
    return is_now < was and unnumbered(before) == unnumbered(now)


def note_opening_marks(world: World, progress: Progress) -> None:
    if not progress.wrote and len(world.opening_marks) < _MOST_MARKS:
        world.opening_marks.update(each.text for each in progress.view.messages if _has_arrived(progress, each))


def opens_with_success(said: str) -> bool:
    """As in "Saved, but the stock is low."."""
    opening = re.split(r"[,.;:!]\s", said)[0]
    return lexicon.says(opening, "success") and not lexicon.says(opening, "negation", "refusal")


def has_thanked(progress: Progress, *lines: str) -> bool:
    """A new message is marked as a success, or one of the lines begins as one."""
    return any(each.tone == "good" for each in progress.view.messages) or any(map(opens_with_success, lines))


def tolerates(progress: Progress, text: str) -> bool:
    return any(" ".join(words.casefold().split()) in text.casefold() for words in progress.step.tolerate)


def has_submitted(world: World, progress: Progress) -> bool:
    element = progress.made.element
    has_input = bool(world.history.unsubmitted) and not (element and element.href)
    return progress.wrote or bool(progress.view.socket_sends) or (progress.traits.triggers and has_input)


def typed_values(world: World) -> list[str]:
    return [value for value in world.history.unsubmitted_values if len(value) > 4]


def untyped(world: World, progress: Progress, text: str) -> str:
    """A record named "Login failed" is no error message, so what the task entered or the step sent is taken out."""
    writes = (each for each in world.session.network.since(progress.made.mark) if each.kind == "write")
    sent = (value for each in writes for _, value in each.request.fields if " " in value)
    for value in (*world.history.unsubmitted_values, *sent):
        text = text.replace(value, " ") if len(value) > 3 else text
    # A ticked word is only taken out where it stands as a value: in a cell, or after a colon.
    for name in (each.element.name for each in world.history.unsubmitted if each.traits.toggles):
        text = re.sub(rf"(\t|: ){re.escape(name)}(?= *(\t|$))", " ", text)
    return text


def denies_something_of(message: str, subject: str) -> bool:
    shares_word = any(len(each) > 4 for each in set(tokens(message)) & set(tokens(subject)))
    return shares_word and lexicon.says(message, "negation", "absence")


def denies_verb_of(message: str, label: str) -> bool:
    """As "were not saved" does of "Save record", and "wurde nicht gespeichert" of "Speichern"."""
    return any(
        lexicon.says(lead, "negation") and not lexicon.says(f"{lead} {rest}", "standing")
        for lead, rest in _uses_of_verb(message, label)
    )


def affirms_verb_of(message: str, label: str) -> bool:
    return any(_uses_of_verb(message, label)) and not lexicon.says(
        message, "negation", "absence", "refusal", "by_another"
    )


def _uses_of_verb(message: str, label: str) -> Iterator[tuple[str, str]]:
    """For each participle of the label's verb: the words before it, and itself with the word after."""
    own = tokens(label)
    stems = [re.sub(r"([aei]r[e]?|e?n|[ey])$", "", word) for word in own]
    # The verb comes first in English and French, and last in German and Dutch.
    verbs = [stem for stem in (*stems[:1], *stems[-1:]) if len(stem) > 2]
    for words in map(tokens, re.split(r"[,.;:!]\s", message)):
        for at, word in enumerate(words):
            if word not in own and any(re.fullmatch(_participle(stem), word) for stem in verbs):
                yield " ".join(words[max(0, at - 3) : at]), " ".join(words[at : at + 2])


def _participle(stem: str) -> str:
    return rf"(ge)?{re.escape(stem)}(\w?ed|e?[td]|ee?s?|[ai][dt][oaie]s?)"


def negated(wanted: str, line: str) -> bool:
    """Whether the line holds the wanted words only to deny them: "Unsaved", "could not be saved"."""
    lead, found, _ = line.casefold().partition(" ".join(wanted.casefold().split()))
    if not found:
        return False
    last_words = lexicon.plain(re.split(r"[.!;:]\s", lead)[-1]).split()[-3:]
    has_prefix = bool(re.search(r"\b(un|in|dis|de)$", lead))
    return has_prefix or last_words[-1:] == ["no"] or lexicon.says(" ".join(last_words), "negation")
