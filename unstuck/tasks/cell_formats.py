"""A workbook's value, as its number format shows it."""

from __future__ import annotations

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal

# The short date and the date with a time, which each computer shows in its own way.
_LOCAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_DATE_TOKEN = re.compile(rf"(?i)am/pm|y+|m+|d+|\[h+\]|h+|s+|{_LITERAL}|.")
_NUMBER_TOKEN = re.compile(rf"(?i)general|{_LITERAL}|.")
_DATE_CODES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "dddd": "%A", "ddd": "%a", "am/pm": "%p"}


def shown(value: object, pattern: str) -> str:
    """Raises ValueError for a format that is not understood."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    sections = re.split(r';(?=(?:[^"]*"[^"]*")*[^"]*$)', _LOCAL.get(pattern, pattern))
    if isinstance(value, date | time | timedelta):
        return _moment(value, sections[0])
    # Fifteen digits are all that a spreadsheet shows, which hides the noise in 0.1 + 0.2.
    number = Decimal(str(value) if isinstance(value, int) else f"{value:.15g}")
    if re.search(r"\[[<>=]", pattern):
        raise ValueError(pattern)
    own = 1 if number < 0 else 2 if not number else 0
    text = _number(abs(number), sections[own if own < len(sections) else 0])
    # A format may show a negative number by its colour alone.
    return f"-{text}" if number < 0 and re.search("[1-9]", text) and not re.search(r"[-(]", text) else text


def _literal(token: str) -> str:
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return token[1:-1] if token[0] == '"' else token[1] if token[0] == "\\" else "" if token[0] in "_*" else token


def _number(number: Decimal, section: str) -> str:
    tokens = _NUMBER_TOKEN.findall(section)
    if any(each.lower() in ("general", "@") for each in tokens):
        plain = f"{number.normalize():f}"
        return "".join(plain if each.lower() in ("general", "@") else _literal(each) for each in tokens).strip()
    if not (places := [at for at, each in enumerate(tokens) if each in ("0", "#", "?")]):
        return "".join(map(_literal, tokens)).strip()
    first, last = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    if {"E", "e", "/"} & set(tokens) or tokens[last : last + 1] == [","]:
        raise ValueError(section)
    digits = _digits(number * 100 ** tokens.count("%"), tokens[first:last])
    return f"{''.join(map(_literal, tokens[:first]))}{digits}{''.join(map(_literal, tokens[last:]))}".strip()


def _digits(number: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point + 1 :]
    if set(after) - {"0", "#", "?"}:
        raise ValueError("".join(tokens))
    whole, _, fraction = f"{number.quantize(Decimal(10) ** -len(after), ROUND_HALF_UP):f}".partition(".")
    whole, fraction = whole.lstrip("0").zfill(before.count("0")), fraction.rstrip("0").ljust(after.count("0"), "0")
    if "," in before:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:
        # Literals may stand among the digits, as in a telephone number.
        left, parts = list(whole), []
        for token in reversed(before):
            parts.append(_literal(token) if token not in ("0", "#", "?") else left.pop() if left else "")
        whole = "".join([*left, *reversed(parts)])
    return f"{whole}.{fraction}" if fraction else whole


def _moment(value: date | time | timedelta, section: str) -> str:
    zero = datetime(1899, 12, 30)
    if isinstance(value, timedelta):
        moment = zero + value
    elif isinstance(value, time):
        moment = datetime.combine(zero, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    moment += timedelta(milliseconds=500)
    if "[$-F800]" in section.upper() or "[$-X-SYSDATE]" in section.upper():
        section = "yyyy-mm-dd"
    tokens = _DATE_TOKEN.findall(section)
    codes = {at: each.lower() for at, each in enumerate(tokens) if re.fullmatch(r"(?i)am/pm|[ymdhs]+|\[h+\]", each)}
    hour = (moment.hour % 12 or 12) if "am/pm" in codes.values() else moment.hour
    parts, order = [*map(_literal, tokens)], ["", *codes.values(), ""]
    for index, (at, code) in enumerate(codes.items(), 1):
        # An m means minutes after the hours or before the seconds, and otherwise the month.
        is_minutes = "h" in order[index - 1] or order[index + 1].startswith("s")
        numbers = {"d": moment.day, "h": hour, "m": moment.minute if is_minutes else moment.month, "s": moment.second}
        if code in _DATE_CODES:
            parts[at] = moment.strftime(_DATE_CODES[code])
        elif code.startswith("["):
            parts[at] = str((moment - zero) // timedelta(hours=1)).zfill(len(code) - 2)
        elif code[0] in numbers and len(code) <= 2:
            parts[at] = str(numbers[code[0]]).zfill(len(code))
        else:
            raise ValueError(section)
    return "".join(parts).strip()
