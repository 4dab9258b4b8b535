"""What the form of an address says about loading it. A GET can act, so these tests only ever forbid."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from unstuck.core.language.vocabulary import listed, stems
from unstuck.core.language.words import tokens
from unstuck.core.safety.outgoing import path_pattern

_VERSION = re.compile(r"v\d")
_NOT_IDS = frozenset({"page", "p", "v", "t", "_", "offset", "start", "limit", "size", "per_page"})


def may_name_operation(url: str, label: str = "") -> bool:
    """A record together with a word, as in /invoices/7/issue and ?do=issue&id=7. The word may be in any language.

    /issue/7 has the form of any record's page. It counts if it repeats its link's `label`, short of View or the like.
    """
    parts = urlsplit(url)
    is_id = [path_pattern(each) == "*" and not _VERSION.fullmatch(each) for each in parts.path.split("/") if each]
    values = [value for name, value in parse_qsl(parts.query) if name not in _NOT_IDS]
    names_record = any(is_id[-1:]) or any(path_pattern(value) == "*" for value in values)
    has_word = any(value.isidentifier() and path_pattern(value) != "*" for value in values)
    is_unknown = label.isalpha() and (listed("looking") | listed("harmless")).isdisjoint(stems(label))
    has_label = is_unknown and not set(tokens(label)).isdisjoint(tokens(unquote(parts.path)))
    return is_id[-2:] == [True, False] or (names_record and (has_word or has_label))


def is_same_site(url: str, other: str) -> bool:
    """By the last two labels of the host, so api.shop.example belongs to www.shop.example."""
    one, two = ((urlsplit(each).hostname or "").split(".")[-2:] for each in (url, other))
    return one == two


def repeats_label(url: str, label: str) -> bool:
    """A link called Skip that leads to /payroll/skip records an answer, where one to the next page would not."""
    parts = urlsplit(url)
    tail = unquote(f"{parts.path.rstrip('/').rpartition('/')[2]} {parts.query}")
    return not set(tokens(label)[:1]).isdisjoint(tokens(tail))
