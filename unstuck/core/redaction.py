"""Keeps secrets out of everything that is printed or stored, and leaves all other data as it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from unstuck.core import secret_forms

T = TypeVar("T")
Span = tuple[int, int]
MASK = "•••"
# Our messages cut no text shorter than this, so in a shorter one the start of a secret is only a word like it.
_SHORTEST_CUT = 40
_SHORTEST_CODE = 3
_ELLIPSES = ("…", "...")
# Private-use characters, which mark where a secret stood in what a later run reads back.
_OPEN, _CLOSE = "\ue000", "\ue001"
_SEAL = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_SPELLINGS: Mapping[str, Callable[[str], str]] = {
    "plain": str,
    "path": quote,
    "query": quote_plus,
    "lower": str.lower,
    "upper": str.upper,
    "title": str.capitalize,
}


class _Secret:
    def __init__(self, text: str) -> None:
        self._text = text.strip()
        self._whole = "|".join([secret_forms.whole(self._text), *secret_forms.encodings(text)])

    @cached_property
    def _in_any_case(self) -> re.Pattern[str]:
        return re.compile(self._whole, re.IGNORECASE)

    @cached_property
    def _in_its_case(self) -> re.Pattern[str]:
        return re.compile(self._whole)

    @cached_property
    def _start(self) -> re.Pattern[str]:
        return re.compile(secret_forms.start(self._text), re.IGNORECASE)

    def in_data(self, text: str) -> Iterator[Span]:
        return (found.span() for found in self._in_its_case.finditer(text))

    def in_message(self, text: str) -> Iterator[Span]:
        """A message may have changed the secret's case, or cut it off."""
        yield from (found.span() for found in self._in_any_case.finditer(text))
        for found in self._start.finditer(text) if len(self._text) > secret_forms.MIN_DISTINCTIVE else ():
            rest, quoted = text[found.end() :], found.end() - text.rfind('"', 0, found.start()) - 1
            if rest.startswith(_ELLIPSES) or (rest[:1] in ("", '"', "\n") and quoted >= _SHORTEST_CUT):
                yield found.span()


class Redactor:
    """Masks secrets in text and data, in plain, escaped and encoded forms. Falsy if it has no secrets."""

    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._declared = {name: secret for name, secret in (secrets or {}).items() if secret.strip()}
        self._named, self._secrets = dict(self._declared), dict[str, _Secret]()
        self.on_new_secret: Callable[[], None] = lambda: None
        for secret in self._declared.values():
            self.add(secret)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, secret: str) -> None:
        if secret.strip() and secret not in self._secrets:
            self._secrets[secret] = _Secret(secret)
            self.on_new_secret()

    def add_code(self, code: str) -> None:
        """A digit or two, as from one of a code's boxes, would be found in every number."""
        if len(code.strip()) >= _SHORTEST_CODE:
            self.add(code)

    def name(self, name: str, value: str) -> None:
        """For a value that every run knows from its start, and that may turn out to be a secret."""
        self._named.setdefault(name, value)

    def holds_secret(self, text: str) -> bool:
        return any(any(secret.in_message(text)) for secret in self._secrets.values())

    def spans(self, text: str) -> list[Span]:
        return [span for secret in self._secrets.values() for span in secret.in_message(text)]

    def clean(self, value: T) -> T:
        """A copy of a message, or of JSON-like data that holds messages, with every secret masked."""
        return _map_texts(value, lambda text: self._mask(text, _Secret.in_message)) if self else value

    def clean_output(self, value: Any) -> Any:
        """For the user's own data, in which only a whole secret is masked. Keys may come from a page too."""
        return _map_texts(value, lambda text: self._mask(text, _Secret.in_data), keys=True) if self else value

    def seal(self, value: T, *, is_output: bool = False) -> T:
        """Masks data that a later run reads back. `unseal` puts each secret that has a name in again."""
        find = _Secret.in_data if is_output else _Secret.in_message

        def seal(text: str) -> str:
            # A page must not be able to forge a seal, and have a secret put into its address.
            return self._mask(text.replace(_OPEN, _OPEN + _CLOSE), find, self._seal_of)

        return _map_texts(value, seal, keys=is_output)

    def unseal(self, value: T) -> T:
        def secret_of(seal: re.Match[str]) -> str:
            spelling, _, name = seal[1].partition(" ")
            known = name in self._named and spelling in _SPELLINGS
            return _SPELLINGS[spelling](self._named[name].strip()) if known else MASK if seal[1] else _OPEN

        return _map_texts(value, lambda text: _SEAL.sub(secret_of, text), keys=True)

    def clean_for_id(self, value: T) -> T:
        """Masks whatever starts as a declared secret does. Stored ledgers are found by a digest of the result."""
        secrets = sorted(self._declared.values(), key=len, reverse=True)
        forms = [form for each in secrets for form in (secret_forms.start(each.strip()), *secret_forms.encodings(each))]
        return _map_texts(value, lambda text: re.sub("|".join(forms), MASK, text, flags=re.I)) if forms else value

    def _seal_of(self, found: str) -> str:
        for name, secret in self._named.items():
            for spelling, spell in _SPELLINGS.items():
                if spell(secret.strip()) == found:
                    return f"{_OPEN}{spelling} {name}{_CLOSE}"
        return MASK

    def _mask(
        self,
        text: str,
        find: Callable[[_Secret, str], Iterator[Span]],
        replacement: Callable[[str], str] = lambda found: MASK,
    ) -> str:
        spans: list[list[int]] = []
        for start, end in sorted(span for secret in self._secrets.values() for span in find(secret, text)):
            if spans and start < spans[-1][1]:
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        for start, end in reversed(spans):
            text = text[:start] + replacement(text[start:end]) + text[end:]
        return text


def _map_texts(value: T, change: Callable[[str], str], *, keys: bool = False) -> T:
    def mapped(item: Any) -> Any:
        if isinstance(item, str):
            return change(item)
        if isinstance(item, Mapping):
            return {mapped(key) if keys else key: mapped(each) for key, each in item.items()}
        return [mapped(each) for each in item] if isinstance(item, list | tuple) else item

    return cast(T, mapped(value))
