"""The forms in which a secret may turn up in text, as patterns."""

from __future__ import annotations

import base64
import re
from html.entities import codepoint2name

# A shorter secret, or a shorter start of one, would match by chance.
MIN_DISTINCTIVE = 8
_LONGEST_CUT = 200


def _escaped_forms(char: str) -> str:
    """One character as itself, or escaped for a URL (once or twice), HTML, JSON, JavaScript or CSS."""
    code, utf8, utf16 = ord(char), char.encode(errors="replace"), char.encode("utf-16-be", "replace").hex()
    forms = ["".join(f"%(?:25)?{byte:02x}" for byte in utf8), f"&#0*{code};", f"&#x0*{code:x};", rf"\\x{code:02x}"]
    forms += ["".join(rf"\\u{utf16[at : at + 4]}" for at in range(0, len(utf16), 4)), rf"\\{code:x} ?"]
    if code in codepoint2name:
        forms.append(f"&{codepoint2name[code]};")
    if char.isspace():
        forms += [r"\+", "%2b", r"\\[ntr]", r"\s"]
    itself = re.escape(char) if char.isalnum() else r"\\{0,3}" + re.escape(char)
    return f"(?:(?i:{'|'.join(forms)})|{itself})"


def encodings(secret: str) -> list[str]:
    raw = secret.encode(errors="replace")
    if len(raw) < 4:
        return []
    forms = [f"(?i:{raw.hex()})"]
    # Base64 depends on where in a longer text the secret starts.
    for shift, start in enumerate((0, 2, 3)):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            forms.append(re.escape(encode(bytes(shift) + raw).decode()[start : (shift + len(raw)) * 4 // 3]))
    return forms


def whole(secret: str) -> str:
    """A short secret, or a number, counts only where it is no part of a longer word, number or date."""
    pattern = "".join(map(_escaped_forms, secret))
    if len(secret) >= MIN_DISTINCTIVE and not secret.isdecimal():
        return pattern
    # The last character of an escape, as in %20, is no letter of the text.
    before = r"(?:(?<![^\W_])|(?<=%[0-9a-fA-F]{2})|(?<=\\[ntr]))" * secret[0].isalnum()
    after = r"(?![^\W_])" * secret[-1].isalnum()
    if secret.isdecimal():
        before, after = before + r"(?<!\d[.,:/-])", after + r"(?![.,:/-]\d)"
    return before + pattern + after


def start(secret: str) -> str:
    """The whole secret, or a long enough start of it."""
    chars = [_escaped_forms(char) for char in secret]
    optional = "".join(f"{char}?" for char in chars[MIN_DISTINCTIVE:_LONGEST_CUT])
    return f"{''.join(chars[:MIN_DISTINCTIVE])}{optional}(?:{''.join(chars[_LONGEST_CUT:])})?"
