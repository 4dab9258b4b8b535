"""Recognises a login page in HTML that a script fetched, and that the tab may never show."""

from __future__ import annotations

import html
import re

from unstuck.core.language import lexicon

_UNSEEN = re.compile(r"<(script|style|template|dialog|svg|select)\b.*?(</\1>|\Z)|<!--.*?(-->|\Z)", re.I | re.S)
_PASSWORD = re.compile(r"<input\b[^<>]*\btype=[\"']?password", re.I)
_LABELS = re.compile(
    r"<(?:button|h1|h2|title)\b[^<>]*>(.{0,200}?)</|<input\b(?=[^<>]*submit)[^<>]*value=([^<>]*)", re.I | re.S
)
_TAG = re.compile(r"<[^<>]*>")
# A page with a login box at its side, or in a closed modal, has more to say than this.
_LONGEST_TEXT = 1500
_LARGEST_PAGE = 500_000


def password_form(body: str) -> str:
    """The visible markup of a short page with one password field, which may be a login page in any language."""
    if len(body) > _LARGEST_PAGE or not body.lstrip("\ufeff \t\r\n").startswith("<") or not _PASSWORD.search(body):
        return ""
    markup = _UNSEEN.sub(" ", body)
    text = " ".join(html.unescape(_TAG.sub(" ", markup)).split())
    if len(_PASSWORD.findall(markup)) != 1 or len(text) > _LONGEST_TEXT or lexicon.says(text, "sign_out"):
        return ""
    return markup


def offers_sign_in(markup: str) -> bool:
    return any(lexicon.says(_TAG.sub(" ", "".join(label)), "sign_in") for label in _LABELS.findall(markup))
