"""GraphQL. Errors without `data` came before execution. With `data`, even null, a resolver has run."""

from __future__ import annotations

import re
from typing import Any

from unstuck.core.safety.protocols import envelope
from unstuck.core.safety.protocols.reading import Meaning, RawReply, ReplyReading, combine, dig, message_in, rejection

# The codes that Apollo, Hasura and others give in `extensions`, and the two messages of persisted queries.
_CODES = {
    **dict.fromkeys(("PERSISTEDQUERYNOTFOUND", "PERSISTEDQUERYNOTSUPPORTED"), Meaning.STALE),
    **dict.fromkeys(("UNAUTHENTICATED", "INVALIDJWT"), Meaning.SIGNED_OUT),
    **dict.fromkeys(("THROTTLED", "RATELIMITED", "TOOMANYREQUESTS"), Meaning.THROTTLED),
    **dict.fromkeys(("GRAPHQLPARSEFAILED", "GRAPHQLVALIDATIONFAILED", "VALIDATIONFAILED"), Meaning.REJECTED),
    **dict.fromkeys(("BADUSERINPUT", "BADREQUEST", "FORBIDDEN", "UNAUTHORIZED", "NOTFOUND"), Meaning.REJECTED),
    "INTERNALSERVERERROR": Meaning.UNSURE,
}
_STRINGS_AND_COMMENTS = re.compile(r'"(?:\\.|[^"\\])*"|#.*')


def read(reply: RawReply) -> ReplyReading | None:
    results, sent = reply.batch, reply.request.json
    operations = sent if isinstance(sent, list) else [sent]
    operations = operations if len(operations) == len(results) else [None] * len(results)
    pairs = list(zip(results, operations, strict=True))
    if not pairs or not all(_is_result(result, operation) for result, operation in pairs):
        return None
    # A query that shares the batch says nothing of the write.
    writes = [(result, operation) for result, operation in pairs if not _is_query(_document(operation))]
    return combine(_read_result(result, _document(operation), reply) for result, operation in writes or pairs)


def _document(operation: Any) -> str:
    query = dig(operation, "query")
    return _STRINGS_AND_COMMENTS.sub(" ", query) if isinstance(query, str) else ""


def _is_query(document: str) -> bool:
    return "{" in document and not re.search(r"\bmutation\b", document)


def _is_result(result: Any, operation: Any) -> bool:
    if not isinstance(result, dict) or not result.keys() & {"data", "errors"}:
        return False
    if "{" in _document(operation) or dig(operation, "operationName") or dig(operation, "extensions"):
        return True
    errors = result.get("errors")
    has_own_errors = isinstance(errors, list) and bool(errors) and all(dig(each, "message") for each in errors)
    return has_own_errors and result.keys() <= {"data", "errors", "extensions"}


def _read_result(result: dict[str, Any], document: str, reply: RawReply) -> ReplyReading:
    data, errors = result.get("data"), result.get("errors") or []
    errors = errors if isinstance(errors, list) else [errors]
    payloads = {name: each for name, each in data.items() if name != "__typename"} if isinstance(data, dict) else {}
    readings = [_read_payload(each, reply) for each in payloads.values() if each is not None]
    failures = [each for each in errors if not _is_about_the_answer(each, payloads)]
    readings += [_read_error(each, has_run="data" in result) for each in failures]
    # Mutations run in turn, and a later one's error can wipe out the results of those before it.
    if failures and "data" in result and not payloads and _count_mutations(document) > 1:
        return ReplyReading(Meaning.UNSURE, message_in(errors))
    return combine(readings)


def _read_payload(payload: Any, reply: RawReply) -> ReplyReading:
    """A schema may return its errors as data: in a field such as `userErrors`, or as a member of a union."""
    kind = dig(payload, "__typename")
    if isinstance(kind, str) and kind.endswith(("Error", "Errors", "Failure")) and not dig(payload, "id"):
        return rejection(message_in(dig(payload, "message")) or kind, kind)
    return envelope.read_data(payload, reply, 1)


def _path(error: Any) -> list[Any]:
    path = dig(error, "path")
    return path if isinstance(path, list) else []


def _is_about_the_answer(error: Any, payloads: dict[str, Any]) -> bool:
    """The mutation returned a result, and only a field within it could not be resolved."""
    path = _path(error)
    payload = payloads.get(str(path[0])) if len(path) > 1 else None
    return isinstance(payload, dict) and any(value for name, value in payload.items() if name != "__typename")


def _read_error(error: Any, *, has_run: bool) -> ReplyReading:
    message = message_in(error)
    names = (dig(error, "extensions", "code"), dig(error, "extensions", "classification"), dig(error, "type"), message)
    meaning = next(filter(None, (_CODES.get(re.sub(r"[\W_]", "", str(name)).upper()) for name in names)), None)
    # An error below the mutation's own field comes after the mutation has run.
    if len(_path(error)) > 1:
        return ReplyReading(Meaning.UNSURE, message)
    if meaning:
        return ReplyReading(meaning, message)
    return ReplyReading(Meaning.UNSURE, message) if has_run or _path(error) else rejection(message)


def _count_mutations(document: str) -> int:
    """The fields at the top of the document's mutation. A fragment may hold any number."""
    start = re.search(r"\bmutation\b", document)
    depth, brackets, count = 0, 0, 0
    for token in re.findall(r"[{}()]|\.\.\.|@?\w+\s*:?", document[start.end() :] if start else ""):
        brackets += (token == "(") - (token == ")")
        if brackets or token == ")":
            continue
        depth += (token == "{") - (token == "}")
        if token == "}" and not depth:
            break
        if depth == 1 and token not in "{}" and not token.startswith("@") and not token.endswith(":"):
            count += 2 if token == "..." else 1
    return count
