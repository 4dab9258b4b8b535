"""Calls the page script with the elements that a locator matches, in one round trip.

`evaluate_all` does that too, but first loads Playwright's own script into the page's world, which takes about 30 ms
for each document. A selector engine runs in the world where Playwright has loaded it already, and reaches ours by
events. The reply comes back as the text of an element that is in no document.
"""

from __future__ import annotations

import contextlib
import json
from typing import Any
from urllib.parse import quote

from playwright.async_api import Error

from unstuck.scripts import internals
from unstuck.scripts.bridge import awaitable, real

_ENGINE = """{
  queryAll(root, body) {
    if (body === 'element') root.dispatchEvent(new Event('unstuck:element', {composed: true}));
    if (body === 'element' || body === 'none') return [];
    const reply = document.createElement('p'), note = event => { reply.textContent = event.detail; };
    addEventListener('unstuck:reply', note);
    dispatchEvent(new CustomEvent('unstuck:call', {detail: decodeURIComponent(body)}));
    removeEventListener('unstuck:reply', note);
    return [reply];
  }
}"""


async def register(page: Any) -> None:
    """It serves every context of the page's Playwright, from each frame's next document on."""
    with contextlib.suppress(Error):
        if selectors := internals.selectors_of(real(page)):
            await awaitable(selectors).register("unstuck", _ENGINE, content_script=True)


async def call(frame: Any, selector: str, request: str) -> str | None:
    """None where the document lacks the engine or the page script, or the selector is at fault."""
    # Nested, since a `*` in the selector would otherwise take in the parts after it.
    parts = ("unstuck=none", _or(selector), "unstuck=element", _or(f"unstuck={quote(request, safe='')}"))
    with contextlib.suppress(Error):
        return await frame.text_content(" >> ".join(parts), timeout=0) or None
    return None


def _or(selector: str) -> str:
    return f"internal:or={json.dumps(selector)}"
