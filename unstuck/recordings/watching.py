"""`unstuck record`: turns a person's actions into steps, and their observed effects into expectations."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Error

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.owned import OwnedSession
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.view import View
from unstuck.core.errors import TaskError
from unstuck.core.language import lexicon
from unstuck.core.safety.permits import Permit, Scope
from unstuck.recordings.draft import Draft, Unsupported, is_private, literal, step_at
from unstuck.recordings.source import SourceObject
from unstuck.tasks.keyboard import normal_key

_START = "window[Symbol.for('unstuck')].startRecording()"
_POLL_INTERVAL = 0.15
# A change later than this is not attributed to the last action.
_EFFECT_WITHIN = 5.0
_VALUE_KEYS = {"fill": "with", "select": "option", "upload": "file"}
_ELEMENT_VERBS = (*_VALUE_KEYS, "click", "double_click", "check", "uncheck", "drag")


class ActionRecorder:
    def __init__(self, session: OwnedSession, draft: Draft, on_step: Callable[[SourceObject], None]) -> None:
        self._session, self._draft, self._on_step = session, draft, on_step
        self._view = self._before = View()
        self._acted_at = self._closed_itself_at = 0.0
        self._request_count = 0
        # The fill still in progress, the documents seen so far, and the tab that was active.
        self._typing: dict[str, Any] | None = None
        self._docs: set[str] = set()
        self._tab = session.page

    async def watch(self, url: str) -> None:
        """Open the URL and record until the last tab is closed."""
        session = self._session
        session.leaves_dialogs = True
        await session.context.expose_function("unstuckRecord", self._on_action)
        await session.context.add_init_script(_START)
        self._add({"goto": self._draft.address(literal(url))})
        await Actuator(session, Permit(Scope.ANYTHING)).open(url)
        try:
            while session.tabs:
                with contextlib.suppress(Interrupted, Unresponsive, Error):
                    await self._poll()
                await asyncio.sleep(_POLL_INTERVAL)
        finally:
            if self._typing:
                self._on_action(json.dumps(self._typing | {"unfinished": False}))

    def _on_action(self, text: str) -> None:
        """The page can call this binding too, so its input is untrusted and malformed input is ignored."""
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, TaskError):
            self._record_action(json.loads(text))

    def _record_action(self, action: dict[str, Any]) -> None:
        verb, value = action["verb"], str(action.get("value", ""))
        self._typing = action if action.get("unfinished") else None
        if self._typing:
            return
        if verb == "closes":
            self._closed_itself_at = time.monotonic()
        elif verb == "dialog":
            self._answer_dialog(action.get("answer"))
        elif verb == "press":
            self._add({"press": normal_key(value, self._draft.place)})
        elif verb in _ELEMENT_VERBS:
            self._add_element_step(verb, action, value)

    def _answer_dialog(self, answer: object) -> None:
        step = self._draft.steps[-1]
        step["dialog"] = "dismiss" if answer in (None, False) else "accept"
        if isinstance(answer, str):
            step["answer"] = literal(answer)
        self._acted_at = time.monotonic()

    def _add_element_step(self, verb: str, action: dict[str, Any], value: str) -> None:
        steps = self._draft.steps
        if not action["target"] or (verb == "drag" and not action["to"]):
            steps.append(self._draft.gap(self._draft.place, f"{verb} on {action['name'] or 'something with no name'}"))
            return
        keys = self._step_keys(verb, action, value)
        # A field that is corrected at once, or the two clicks of a double click, should leave one step.
        replaced = {"double_click": "click", "fill": "fill"}.get(verb, "")
        while steps[-1].get(replaced) == keys[verb] and "expect" not in steps[-1]:
            steps.pop()
        self._add(keys, "Put this file beside the task." if verb == "upload" else "")

    def _step_keys(self, verb: str, action: dict[str, Any], value: str) -> dict[str, Any]:
        keys = {verb: _target(action["target"]), "to": action.get("to") and _target(action["to"])}
        keys["at"] = [round(each) for each in action["at"]] if "at" in action else None
        if verb in _VALUE_KEYS:
            is_secret = verb == "fill" and (action["secret"] or is_private(action["name"]))
            keys[_VALUE_KEYS[verb]] = self._draft.secret(action["name"], value) if is_secret else literal(value)
        return keys

    def _add(self, keys: dict[str, Any], comment: str = "") -> None:
        self._draft.steps.append(step := step_at(self._draft.place, keys, comment))
        self._before, self._acted_at, self._request_count = self._view, time.monotonic(), self._session.network.count
        self._on_step(step)

    async def _poll(self) -> None:
        session, earlier, earlier_tab = self._session, self._view, self._tab
        view = View.merge([look for _, look in await session.call_all("look")], session.network)
        if view.loading or view.url == "about:blank":
            return
        self._view, self._tab = view, session.page
        last, is_new = self._draft.steps[-1], view.doc not in self._docs
        self._docs.add(view.doc)
        if session.network.busy:
            self._acted_at = time.monotonic()
        if session.downloads and "click" in last:
            name = literal(re.sub(r"[/\\]", "_", session.downloads.pop().suggested_filename))
            self._draft.steps[-1] = step_at(last.place, {"download": last["click"], "to": name})
        elif earlier_tab.is_closed() and not is_new and time.monotonic() - self._closed_itself_at > _EFFECT_WITHIN:
            self._add({"close_tab": ""})
        elif earlier.doc and is_new and await self._was_typed_in(view):
            with contextlib.suppress(Unsupported):
                self._add({"goto": self._draft.address(literal(view.url))})
        else:
            self._add_expectation(last, view)

    def _add_expectation(self, step: SourceObject, view: View) -> None:
        if time.monotonic() - self._acted_at >= _EFFECT_WITHIN or isinstance(step.get("expect"), str):
            return
        if {"click", "press", "double_click", "drag"} & set(step) and (effect := self._effect(view)):
            step["expect"] = effect

    async def _was_typed_in(self, view: View) -> bool:
        """Whether the person typed the URL or went back, as opposed to following a link."""
        if (
            len(self._session.tabs) > 1
            and view.doc != self._before.doc
            and time.monotonic() - self._acted_at < _EFFECT_WITHIN
        ):
            return False
        code = "!document.referrer || performance.getEntriesByType('navigation')[0]?.type === 'back_forward'"
        return bool(await self._session.bounded(self._session.page.evaluate(code))) and not view.posted

    def _effect(self, view: View) -> object:
        wrote = any(each.kind == "write" for each in self._session.network.since(self._request_count))
        if wrote and (text := next(filter(None, map(_stable_text, _success_messages(view))), "")):
            return text
        path = re.match(r"[^0-9]*", urlsplit(view.url).path)
        is_new = path and len(path[0]) > 1 and path[0] not in self._before.url
        return {"url": literal(path[0])} if path and is_new else None


def _success_messages(view: View) -> list[str]:
    messages = [
        each.text for each in view.messages if each.tone != "bad" and not lexicon.says(each.text, "refusal", "loading")
    ]
    new_lines = [
        line
        for line in view.added
        if len(line) < 100 and lexicon.says(line, "success") and not lexicon.says(line, "refusal")
    ]
    return messages + new_lines


def _target(found: dict[str, Any]) -> object:
    keys = {
        "in" if key == "within" else key: literal(found[key])
        for key in ("text", "within", "testid", "css", "xpath")
        if key in found
    }
    return keys["text"] if list(keys) == ["text"] else keys


def _stable_text(message: str) -> str:
    """The longest part of a message without numbers or quoted text, since those change between runs."""
    parts = [each.strip(" .,:;!#×") for each in re.split(r"""\S*[0-9]\S*|["“][^"”]*["”]|\n""", message)]
    best = max(parts, key=lambda each: (lexicon.says(each, "success"), len(each)))
    return literal(best) if len(best) > 3 else ""
