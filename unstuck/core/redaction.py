"""Keeps secrets out of everything that is printed or stored."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from html.entities import codepoint2name
from typing import Any, TypeVar, cast

T = TypeVar("T")
MASK = "•••"
# The shortest prefix of a secret that is masked. A shorter one would match by chance.
_MIN_PREFIX = 8


def _escaped_forms(char: str) -> str:
    """One character as itself, or escaped for a URL (once or twice), HTML, JSON, JavaScript or CSS."""
    code, utf8, utf16 = ord(char), char.encode(errors="replace"), char.encode("utf-16-be", "replace").hex()
    forms = ["".join(f"%(?:25)?{byte:02x}" for byte in utf8), f"&#0*{code};", f"&#x0*{code:x};", rf"\\x{code:02x}"]
    forms += ["".join(rf"\\u{utf16[at : at + 4]}" for at in range(0, len(utf16), 4)), rf"\\{code:x} ?"]
    if code in codepoint2name:
        forms.append(f"&{codepoint2name[code]};")
    if char.isspace():
        forms += [r"\+", "%2b", r"\\[ntr]", r"\s"]
    forms.append(re.escape(char) if char.isalnum() else r"\\{0,3}" + re.escape(char))
    return f"(?:{'|'.join(forms)})"


def _encodings(secret: str) -> list[str]:
    raw = secret.encode(errors="replace")
    if len(raw) < 4:
        return []
    forms = [raw.hex()]
    # Base64 depends on where in a longer text the secret starts.
    for shift, start in enumerate((0, 2, 3)):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            forms.append(encode(bytes(shift) + raw).decode()[start : (shift + len(raw)) * 4 // 3])
    return [re.escape(form) for form in forms]


def _pattern(secret: str) -> str:
    """The whole secret, or a long enough prefix of it, since pages and summaries truncate text."""
    chars = [_escaped_forms(char) for char in secret]
    return (
        "".join(chars[:_MIN_PREFIX])
        + "".join(f"{char}?" for char in chars[_MIN_PREFIX:200])
        + f"(?:{''.join(chars[200:])})?"
    )


class Redactor:
    """Masks secrets in text and data, in plain, escaped and encoded forms. Falsy if it has no secrets."""

    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._secrets: list[str] = []
        self._finder: re.Pattern[str] | None = None
        for secret in (secrets or {}).values():
            self.add(secret)

    def __bool__(self) -> bool:
        return self._finder is not None

    def add(self, secret: str) -> None:
        if not secret.strip() or secret in self._secrets:
            return
        self._secrets = sorted([*self._secrets, secret], key=len, reverse=True)
        forms = [form for each in self._secrets for form in (_pattern(each.strip()), *_encodings(each))]
        self._finder = re.compile("|".join(forms), re.IGNORECASE)

    def holds_secret(self, text: str) -> bool:
        return bool(self._finder and self._finder.search(text))

    def clean(self, value: T) -> T:
        """A copy of text, or of JSON-like data, with every secret masked."""
        return cast(T, self._clean(value, self._finder)) if self._finder else value

    def _clean(self, value: Any, finder: re.Pattern[str]) -> Any:
        if isinstance(value, str):
            return finder.sub(MASK, value)
        if isinstance(value, Mapping):
            return {key: self._clean(item, finder) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._clean(item, finder) for item in value]
        return value

    def clean_output(self, value: Any) -> Any:
        """Like `clean`, but masks keys too, for data whose keys come from a page."""
        if isinstance(value, Mapping):
            return {self.clean(key): self.clean_output(item) for key, item in value.items()}
        return [self.clean_output(item) for item in value] if isinstance(value, list) else self.clean(value)
