"""Data that follows no protocol, such as {"Success": false, "ErrorMessage": "…"}. Keys match in any letter case.

An envelope's fields describe the request. A record's own fields do not, even if its status is "failed".
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from unstuck.core.language import lexicon
from unstuck.core.safety.protocols.reading import (
    ACCEPTED,
    Meaning,
    RawReply,
    ReplyReading,
    combine,
    meaning_of_status,
    message_in,
    parse_json,
    rejection,
)

_SUCCESS_FLAGS = ("ok", "success", "issuccess", "succeeded", "successful", "issuccessful")
_ERROR_LISTS = ("errors", "usererrors", "validationerrors", "fielderrors", "errormessages", "modelstate")
_ERROR_TEXTS = ("error", "err", "errormessage", "errormsg", "exception", "exceptionmessage", "servererror")
_ERROR_FLAGS = ("haserror", "haserrors", "iserror", "errorcode", "errcode", "errno")
_ERRORS = (*_ERROR_LISTS, *_ERROR_TEXTS, *_ERROR_FLAGS)
_STATES = ("status", "result", "state", "outcome", "type", "stat")
_CODES = ("status", "statuscode", "httpstatus", "code")
_MESSAGES = ("message", "msg", "errmsg", "reason", "detail", "errordescription")
_WRAPPERS = ("d", "data", "result", "response", "json", "payload")
_BATCHES = ("results", "responses", "items")
_COUNTS = ("created", "updated", "deleted", "saved", "imported", "inserted", "processed", "sent", "successcount")
_ROW_COUNTS = ("affectedrows", "rowsaffected", "matchedcount")
# Flags that say what became of a request, where "subscribed" or "completed" are a record's state.
_OUTCOMES = ("saved", "stored", "booked", "accepted", "applied", "added", "sent", "submitted", "allowed", "imported")
_LEFT_OUT = ("skipped", "rejected", "failed", "failures", "ignored")
_IDS = ("id", "uuid", "pk")
_REDIRECTS = ("redirect", "redirecturl", "redirectto")
_OWN_KEYS = frozenset((*_SUCCESS_FLAGS, *_ERRORS, *_STATES, *_CODES, *_MESSAGES, *_WRAPPERS, *_IDS)) | {
    "title",
    "index",
    "body",
    "headers",
    "timestamp",
    "path",
    "requestid",
    "traceid",
    "typename",
}
_FAILED_STATES = frozenset({"error", "err", "failed", "failure", "fail", "invalid", "nok", "ko"})
_NO_ERROR = frozenset({"", "0", "false", "null", "none", "ok", "success", "no error", "no errors", "$undefined"})
_DEEPEST = 5

Fields = dict[str, Any]


def read(reply: RawReply) -> ReplyReading | None:
    return None if reply.json is None else read_data(reply.json, reply)


def read_data(data: Any, reply: RawReply, depth: int = 0) -> ReplyReading:
    """Other protocols call this, with a depth of 1, for what a procedure returned."""
    if depth > _DEEPEST:
        return ACCEPTED
    if isinstance(data, list):
        return combine(_read_item(each, reply, depth + 1) for each in data)
    if not isinstance(data, dict):
        return ACCEPTED
    fields = _fields(data)
    reading = (
        _read_error(fields, reply, depth)
        or _read_state(fields, reply, depth)
        or _read_tally(fields)
        or _read_denial(fields, reply)
    )
    inner = _read_contents(fields, reply, depth)
    if not reading or inner.meaning is Meaning.PARTIAL:
        return _read_redirect(fields) or inner
    # An error beside something that was stored.
    is_stored = reply.status == 201 or _has_id(fields) or any(_has_id(_fields(each)) for each in fields.values())
    return replace(reading, meaning=Meaning.UNSURE) if is_stored or _counts_successes(fields) else reading


def is_envelope(data: Any) -> bool:
    """It has no field of a record's."""
    return isinstance(data, dict) and _OWN_KEYS.issuperset(_fields(data))


def _fields(data: Any) -> Fields:
    return {re.sub(r"[\W_]", "", key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}


def _read_item(item: Any, reply: RawReply, depth: int) -> ReplyReading:
    """A list may hold the results of a batch, or just the records that the page shows next."""
    return read_data(item, reply, depth) if _OWN_KEYS.issuperset(_fields(item)) else ACCEPTED


def _read_error(fields: Fields, reply: RawReply, depth: int) -> ReplyReading | None:
    flags = {_word(fields[key]) for key in _SUCCESS_FLAGS if key in fields}
    # A record may have a field called `error` or `success`, as a log entry or a test run does.
    is_record = _is_record(fields) and (depth > 0 or reply.status == 201)
    keys = _ERROR_LISTS if is_record or flags & {"true", "1"} else _ERRORS
    errors = [fields[key] for key in keys if _is_set(fields.get(key)) and not _is_echo(fields, key, reply)]
    is_denied = bool(flags & {"false", "0"}) and not is_record
    if is_denied and any(_is_echo(fields, key, reply) for key in _SUCCESS_FLAGS):
        is_denied = False
    if not errors and not is_denied:
        return None
    message = _message(fields) or next(filter(None, map(message_in, errors)), "")
    if flags & {"true", "1"}:
        return ReplyReading(Meaning.PARTIAL, message)
    details = " ".join([*(key for key in fields if "exception" in key or key == "servererror"), str(errors)[:300]])
    return (
        _read_code(fields, message) or _read_code(_fields(fields.get("error")), message) or rejection(message, details)
    )


def _read_state(fields: Fields, reply: RawReply, depth: int) -> ReplyReading | None:
    is_bare, message = _OWN_KEYS.issuperset(fields), _message(fields)
    if is_bare and not _has_id(fields) and (by_code := _read_code(fields, message)):
        return by_code
    failed = [key for key in _STATES if _is_failed_state(fields.get(key)) and not _is_echo(fields, key, reply)]
    if not failed or reply.status == 201:
        return None
    if is_bare and not _has_id(fields):
        # One such as "mail_failed" may name only the part that failed.
        state = _word(fields[failed[0]])
        return rejection(message) if state in _FAILED_STATES else ReplyReading(Meaning.UNSURE, message or state)
    # A payment that comes back "failed" is no success. An edited record may have been "failed" all along.
    if _is_edited(fields, reply) or (depth > 0 and not is_bare and not message) or failed == ["type"]:
        return None
    return ReplyReading(Meaning.UNSURE, message or f"its {failed[0]} is {fields[failed[0]]}")


def _is_failed_state(value: Any) -> bool:
    """Also "mail_failed" or "validation-error", and not "no_error"."""
    *lead, last = re.split(r"[_-]", _word(value))
    return last in _FAILED_STATES and not {"no", "not", "without"}.intersection(lead)


def _read_tally(fields: Fields) -> ReplyReading | None:
    """As in {"updated": 0, "skipped": […]}, or a database's {"affected_rows": 0}."""
    if any(key in fields for key in _ROW_COUNTS) and not any(_is_set(fields[key]) for key in fields.keys() - _OWN_KEYS):
        return ReplyReading(Meaning.UNSURE, "no row was changed")
    left_out = next((key for key in _LEFT_OUT if _is_set(fields.get(key))), "")
    others = (value for key, value in fields.items() if key not in (*_LEFT_OUT, *_OWN_KEYS, "total"))
    if not left_out or any(map(_is_set, others)) or not any(key in fields for key in _COUNTS):
        return None
    return ReplyReading(Meaning.UNSURE, message_in(fields[left_out]) or f"everything was {left_out}")


def _read_denial(fields: Fields, reply: RawReply) -> ReplyReading | None:
    """As in {"booked": false, "text": "No van is free"}. A flag alone may be the state that was asked for."""
    flags = [key for key, value in fields.items() if isinstance(value, bool)]
    if len(flags) != 1 or fields[flags[0]] or len(fields) > 3 or _has_id(fields):
        return None
    if flags[0] not in _OUTCOMES or _is_echo(fields, flags[0], reply):
        return None
    texts = (each for key, each in fields.items() if isinstance(each, str) and not _is_echo(fields, key, reply))
    said = next((each for each in texts if lexicon.says(each, "absence", "refusal")), "")
    return ReplyReading(Meaning.UNSURE, message_in(said)) if said else None


def _read_code(fields: Fields, message: str) -> ReplyReading | None:
    """An HTTP status that is given in the body."""
    code = next((word for key in _CODES if re.fullmatch(r"[45][0-9][0-9]", word := _word(fields.get(key)))), "")
    if not code:
        return None
    meaning, message = meaning_of_status(int(code)), message or f"status {code}"
    return rejection(message) if meaning is Meaning.REJECTED else ReplyReading(meaning, message)


def _read_contents(fields: Fields, reply: RawReply, depth: int) -> ReplyReading:
    if _is_record(fields):
        return ACCEPTED
    for key, value in fields.items():
        # ASP.NET's web methods often return JSON inside a string.
        value = parse_json(value) if key == "d" and isinstance(value, str) else value
        is_wrapped = key in _WRAPPERS or (len(fields) == 1 and isinstance(value, dict))
        if is_wrapped or (key in _BATCHES and isinstance(value, list)):
            reading = read_data(value, reply, depth + 1)
            if reading.meaning is not Meaning.ACCEPTED:
                return reading
    return ACCEPTED


def _read_redirect(fields: Fields) -> ReplyReading | None:
    """Only a reply that says nothing else stands for an HTTP redirect."""
    if fields.get("type") == "redirect":
        location = fields.get("location")
    else:
        location = next((fields[key] for key in _REDIRECTS if key in fields and len(fields) == 1), None)
    return ReplyReading(Meaning.ACCEPTED, location=location) if location and isinstance(location, str) else None


def _message(fields: Fields) -> str:
    return next(filter(None, (message_in(fields.get(key)) for key in _MESSAGES)), "")


def _word(value: Any) -> str:
    return str(value).strip().lower() if isinstance(value, str | int | float) else ""


def _is_set(value: Any, depth: int = 0) -> bool:
    """{"errors": {"name": []}} and {"error": {"code": 0}} report no error."""
    if isinstance(value, dict | list):
        values = value.values() if isinstance(value, dict) else value
        return depth > _DEEPEST or any(_is_set(each, depth + 1) for each in values)
    return _word(value) not in _NO_ERROR


def _has_id(fields: Fields) -> bool:
    return any(_is_set(fields.get(key)) for key in _IDS)


def _is_record(fields: Fields) -> bool:
    return _has_id(fields) and not _OWN_KEYS.issuperset(fields)


def _is_echo(fields: Fields, key: str, reply: RawReply) -> bool:
    """The request itself gave the field this value."""
    value = _word(fields.get(key))
    return bool(value) and any(
        _word(sent) == value and re.sub(r"[\W_]", "", name).lower().endswith(key) for name, sent in reply.request.fields
    )


def _is_edited(fields: Fields, reply: RawReply) -> bool:
    request = reply.request
    last = [each.lower() for each in request.segments if each][-1:]
    return _has_id(fields) and (request.method in ("PUT", "PATCH") or any([_word(fields.get(k))] == last for k in _IDS))


def _counts_successes(fields: Fields) -> bool:
    """As in {"imported": 8, "errors": […]}."""
    return any(_is_set(fields.get(key)) for key in _COUNTS)
