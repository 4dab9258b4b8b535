"""Writes a task from what a person does in a browser, with expectations from the effects that are seen."""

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

from unstuck.agent.browser.owned import OwnedSession
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.view import View
from unstuck.core.errors import TaskError
from unstuck.core.language import lexicon
from unstuck.recordings.draft import Draft, Unsupported, is_private, literal, step_at
from unstuck.recordings.source import Entry
from unstuck.tasks.keyboard import normal_key

_START = "window[Symbol.for('unstuck')].witness()"
_LOOK_EVERY = 0.15
# A change later than this is not taken for the effect of the last deed.
_EFFECT_WITHIN = 5.0
_VALUE_KEYS = {"fill": "with", "select": "option", "upload": "file"}


class Watcher:
    def __init__(self, session: OwnedSession, draft: Draft, told: Callable[[Entry], None]) -> None:
        self._session, self._draft, self._told = session, draft, told
        self._view = self._before = View()
        self._acted_at = self._closed_itself_at = 0.0
        self._mark = 0
        # A field that is still being typed in, the documents seen so far, and the tab that was in front.
        self._typing: dict[str, Any] | None = None
        self._docs: set[str] = set()
        self._tab = session.page

    async def watch(self, url: str) -> None:
        """Until the last tab is closed."""
        session = self._session
        session.leaves_dialogs = True
        await session.context.expose_function("unstuckWitness", self._on_deed)
        await session.context.add_init_script(_START)
        self._add({"goto": self._draft.address(literal(url))})
        await session.page.goto(url, wait_until="commit")
        try:
            while session.tabs:
                with contextlib.suppress(Interrupted, Unresponsive, Error):
                    await self._look()
                await asyncio.sleep(_LOOK_EVERY)
        finally:
            if self._typing:
                self._on_deed(json.dumps(self._typing | {"unfinished": False}))

    def _on_deed(self, text: str) -> None:
        """The page could call this too, so what it says is checked like any input, and a person reads the result."""
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, TaskError):
            self._note(json.loads(text))

    def _note(self, deed: dict[str, Any]) -> None:
        verb, steps, value = deed["verb"], self._draft.steps, str(deed.get("value", ""))
        self._typing = deed if deed.get("unfinished") else None
        if self._typing:
            return
        if verb == "closes":
            self._closed_itself_at = time.monotonic()
        elif verb == "dialog":
            answer = deed.get("answer")
            steps[-1]["dialog"] = "dismiss" if answer in (None, False) else "accept"
            steps[-1] |= {"answer": literal(answer)} if isinstance(answer, str) else {}
            self._acted_at = time.monotonic()
        elif verb == "press":
            self._add({"press": normal_key(value, self._draft.place)})
        elif verb not in (*_VALUE_KEYS, "click", "double_click", "check", "uncheck", "drag"):
            return
        elif not deed["target"] or (verb == "drag" and not deed["to"]):
            steps.append(self._draft.gap(self._draft.place, f"{verb} on {deed['name'] or 'something with no name'}"))
        else:
            keys = {verb: _target(deed["target"]), "to": deed.get("to") and _target(deed["to"])}
            keys["at"] = [round(each) for each in deed["at"]] if "at" in deed else None
            if verb in _VALUE_KEYS:
                hidden = verb == "fill" and (deed["secret"] or is_private(deed["name"]))
                keys[_VALUE_KEYS[verb]] = self._draft.secret(deed["name"], value) if hidden else literal(value)
            # A field that is corrected at once, and the two clicks of a double click, leave one step.
            replaced = "click" if verb == "double_click" else verb if verb == "fill" else ""
            while steps[-1].get(replaced) == keys[verb] and "expect" not in steps[-1]:
                steps.pop()
            self._add(keys, "Put this file beside the task." if verb == "upload" else "")

    def _add(self, keys: dict[str, Any], comment: str = "") -> None:
        self._draft.steps.append(step := step_at(self._draft.place, keys, comment))
        self._before, self._acted_at, self._mark = self._view, time.monotonic(), self._session.network.count
        self._told(step)

    async def _look(self) -> None:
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
        elif time.monotonic() - self._acted_at < _EFFECT_WITHIN and not isinstance(last.get("expect"), str):
            effect = self._effect(view) if {"click", "press", "double_click", "drag"} & set(last) else None
            last |= {"expect": effect} if effect else {}

    async def _was_typed_in(self, view: View) -> bool:
        """An address that a person enters, or goes back to, has no page that referred to it."""
        if (
            len(self._session.tabs) > 1
            and view.doc != self._before.doc
            and time.monotonic() - self._acted_at < _EFFECT_WITHIN
        ):
            return False
        code = "!document.referrer || performance.getEntriesByType('navigation')[0]?.type === 'back_forward'"
        return bool(await self._session.bounded(self._session.page.evaluate(code))) and not view.posted

    def _effect(self, view: View) -> object:
        good = [
            each.text
            for each in view.messages
            if each.tone != "bad" and not lexicon.says(each.text, "refusal", "loading")
        ]
        wrote = any(each.kind == "write" for each in self._session.network.since(self._mark))
        cheers = [
            line
            for line in view.added
            if len(line) < 100 and lexicon.says(line, "success") and not lexicon.says(line, "refusal")
        ]
        for words in map(_steady, (*good, *cheers) if wrote else ()):
            if words:
                return words
        path = re.match(r"[^0-9]*", urlsplit(view.url).path)
        is_new = path and len(path[0]) > 1 and path[0] not in self._before.url
        return {"url": literal(path[0])} if path and is_new else None


def _target(found: dict[str, Any]) -> object:
    keys = {
        "in" if key == "within" else key: literal(found[key])
        for key in ("text", "within", "testid", "css", "xpath")
        if key in found
    }
    return keys["text"] if list(keys) == ["text"] else keys


def _steady(message: str) -> str:
    """The longest stretch of a message with no number or quotation in it, as those change from run to run."""
    stretches = [each.strip(" .,:;!#×") for each in re.split(r"""\S*[0-9]\S*|["“][^"”]*["”]|\n""", message)]
    best = max(stretches, key=lambda each: (lexicon.says(each, "success"), len(each)))
    return literal(best) if len(best) > 3 else ""
