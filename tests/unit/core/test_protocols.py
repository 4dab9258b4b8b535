"""Each protocol's replies. A write is failed or retryable only where it surely did not land."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.protocols.reading import decode
from unstuck.core.safety.replies import Exchange, Outcome, judge

URL = "https://shop.test/orders/7"
OK, FAILED, AGAIN, DOUBT = Outcome.ACCEPTED, Outcome.FAILED, Outcome.RETRYABLE, Outcome.UNKNOWN
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def answered(body, status=200, headers=None, sent=None, method="POST", **more):
    request = Outgoing(method, URL, json.dumps(sent or {}).encode())
    exchange = Exchange(method, URL, "write", request=request, finished=True, **more)
    exchange.note_headers(status, headers or {})
    exchange.note_body(body if isinstance(body, str) else json.dumps(body))
    return exchange


def graphql(body, query='mutation Pay($n: Int = 1) { paid: pay(n: $n, note: "{ a b") @once { id } }', status=200):
    return answered(
        body, status, sent=[{"query": each} for each in query] if isinstance(query, list) else {"query": query}
    )


def gql_error(code=None, path=None):
    return {"message": "No", **({"extensions": {"code": code}} if code else {}), **({"path": path} if path else {})}


def rpc(**member):
    return {"jsonrpc": "2.0", "id": 1, **member}


def trpc_error(status):
    return {"error": {"json": {"message": "No", "code": -32600, "data": {"httpStatus": status}}}}


def lines(*values):
    return "".join(json.dumps({"json": each}) + "\n" for each in values)


def multipart(*statuses):
    parts = "".join(
        f"--b\r\nContent-Type: application/http\r\n\r\nHTTP/1.1 {each} X\r\n\r\n{{}}\r\n" for each in statuses
    )
    return answered(f"{parts}--b--", 202, {"content-type": "multipart/mixed; boundary=b"})


def xml(body, status=200):
    return answered(body, status, {"content-type": "text/xml"})


def soap(body):
    return xml(f'<s:Envelope xmlns:s="urn:soap"><s:Body>{body}</s:Body></s:Envelope>')


def led_to(body):
    return answered("", 303, {"location": "/form"}, hop=answered(body, method="GET", is_hop=True))


HEAD = {"0": [[0], [None, 0, 0]]}
STREAM = (HEAD, [0, 0, [[{"result": 0}], ["result", 0, 1]]], [1, 0, [[{"data": 0}], ["data", 0, 2]]])
ACTION = '0:{"a":"$@1","f":""}\n'
PAID = {"data": {"pay": {"id": 7}}}
TWO = "mutation { a: pay { id } b: ship { id } }"
REPLIES = {
    "GraphQL result": (graphql(PAID), OK),
    "GraphQL record that has failed": (graphql({"data": {"pay": {"id": 7, "job": "x", "status": "FAILED"}}}), OK),
    "GraphQL request error": (graphql({"errors": [gql_error()]}), FAILED),
    "GraphQL resolver error": (graphql({"data": None, "errors": [gql_error()]}), DOUBT),
    "GraphQL bad input": (graphql({"data": None, "errors": [gql_error("BAD_USER_INPUT", ["pay"])]}), FAILED),
    "GraphQL bad input of a second mutation": (
        graphql({"data": None, "errors": [gql_error("BAD_USER_INPUT", ["b"])]}, TWO),
        DOUBT,
    ),
    "GraphQL null that bubbled up": (graphql({"data": None, "errors": [gql_error("FORBIDDEN", ["pay", "by"])]}), DOUBT),
    "GraphQL error within the result": (graphql({**PAID, "errors": [gql_error(None, ["pay", "receipt"])]}), OK),
    "GraphQL one mutation of two": (graphql({**PAID, "errors": [gql_error("FORBIDDEN", ["ship"])]}, TWO), DOUBT),
    "GraphQL one of two, with a 400": (graphql({**PAID, "errors": [gql_error(None, ["ship"])]}, TWO, 400), DOUBT),
    "GraphQL lapsed login": (graphql({"errors": [gql_error("UNAUTHENTICATED")]}), AGAIN),
    "GraphQL persisted query": (answered({"errors": [{"message": "PersistedQueryNotFound"}]}), AGAIN),
    "GraphQL persisted query, with a 404": (answered({"errors": [gql_error("PERSISTED_QUERY_NOT_FOUND")]}, 404), AGAIN),
    "GraphQL userErrors": (graphql({"data": {"pay": {"order": None, "userErrors": [{"message": "No"}]}}}), FAILED),
    "GraphQL no userErrors": (graphql({"data": {"pay": {"order": {"id": 7}, "userErrors": []}}}), OK),
    "GraphQL union": (graphql({"data": {"pay": {"__typename": "StockError", "message": "No"}}}), FAILED),
    "GraphQL batch, in part": (graphql([PAID, {"errors": [gql_error()]}], [TWO, TWO]), DOUBT),
    "GraphQL batch whose query failed": (graphql([PAID, {"errors": [gql_error()]}], [TWO, "{ me }"]), OK),
    "JSON-RPC result": (answered(rpc(result=7)), OK),
    "JSON-RPC 1 result": (answered({"id": 1, "result": 7, "error": None}), OK),
    "JSON-RPC invalid params": (answered(rpc(error={"code": -32602, "message": "No"})), FAILED),
    "JSON-RPC internal error": (answered(rpc(error={"code": -32603, "message": "No"})), DOUBT),
    "JSON-RPC application error": (answered(rpc(error={"code": 12, "message": "No stock"})), FAILED),
    "JSON-RPC batch, in part": (answered([rpc(result=7), rpc(error={"code": -32602})]), DOUBT),
    "tRPC result": (answered([{"result": {"data": {"json": {"id": 7}}}}]), OK),
    "tRPC result that says no": (answered([{"result": {"data": {"json": {"ok": False}}}}]), FAILED),
    "tRPC batch, in part": (answered([trpc_error(400), {"result": {"data": None}}], 207), DOUBT),
    "tRPC batch, all rejected": (answered([trpc_error(400), trpc_error(409)], 207), FAILED),
    "tRPC batch with a crash": (answered([trpc_error(400), trpc_error(500)], 207), DOUBT),
    "tRPC stream": (answered(lines(*STREAM, [2, 0, [[{"id": 7}]]])), OK),
    "tRPC stream of nothing": (answered(lines(*STREAM, [2, 0, [[]]])), OK),
    "tRPC stream that ends early": (answered(lines(*STREAM)), DOUBT),
    "tRPC stream, signed out": (answered(lines(HEAD, [0, 0, [[{"error": trpc_error(401)["error"]["json"]}]]])), AGAIN),
    "Inertia external redirect": (answered("", 409, {"x-inertia-location": "/receipt"}), OK),
    "a conflict": (answered("", 409), FAILED),
    "Inertia validation": (led_to({"component": "Form", "props": {"errors": {"sum": "Too high"}}}), FAILED),
    "Inertia page": (led_to({"component": "List", "props": {"errors": {}, "status": "failed"}}), OK),
    "an error after a redirect": (led_to({"error": "No such order"}), DOUBT),
    "Next.js result": (answered(ACTION + '1:{"id":7,"error":"$undefined"}\n'), OK),
    "Next.js no return value": (answered(ACTION + '1:"$undefined"\n'), OK),
    "Next.js returned error": (answered(ACTION + '1:D{"time":1}\n1:{"errors":{"sum":["Too high"]}}\n'), FAILED),
    "Next.js result after a row of text": (answered(ACTION + '2:T3,abc1:{"ok":false}\n'), FAILED),
    "Next.js thrown error": (answered('0:["$@1",["build",null]]\n1:E{"digest":"41"}\n'), DOUBT),
    "Next.js old deployment": (answered("", 404, {"x-nextjs-action-not-found": "1"}), AGAIN),
    "ASP.NET web method": (answered({"d": json.dumps({"Success": False, "Message": "Locked"})}), FAILED),
    "ASP.NET OWIN": (answered("", 200, {"x-responded-json": '{"status":401,"headers":{}}'}), AGAIN),
    "ASP.NET UpdatePanel": (answered("1|#||4|17|updatePanel|p|2|error|500|no|ok|"), OK),
    "ASP.NET UpdatePanel error": (answered("1|#||4|4|error|500|Boom|"), DOUBT),
    "Rails stale token": (answered("<h1>The change you wanted was rejected.</h1>", 422), AGAIN),
    "Turbo validation": (answered('<input name="authenticity_token"><p>Name is taken', 422), FAILED),
    "Turbo stream": (answered("<turbo-stream><template>Error log</template></turbo-stream>"), OK),
    "XML success": (xml("<r><status>ok</status><error/></r>"), OK),
    "XML error": (xml("<Result Success='False'><Message>Locked</Message></Result>"), FAILED),
    "XML root error": (xml("<error code='3'>Locked</error>"), FAILED),
    "XML record": (xml("<job><id>7</id><name>x</name><state>failed</state></job>", 201), OK),
    "SOAP result": (soap("<PayResponse><id>7</id></PayResponse>"), OK),
    "SOAP client fault": (soap("<s:Fault><faultcode>s:Client</faultcode></s:Fault>"), FAILED),
    "SOAP server fault": (soap("<s:Fault><faultcode>s:Server</faultcode></s:Fault>"), DOUBT),
    "WebDAV, in part": (
        xml("<multistatus><status>HTTP/1.1 200 OK</status><status>HTTP/1.1 423 Locked</status></multistatus>", 207),
        DOUBT,
    ),
    "a multipart batch": (multipart(201, 204), OK),
    "a multipart batch that is refused": (multipart(400), FAILED),
    "a multipart batch, in part": (multipart(201, 409), DOUBT),
    "gRPC, accepted": (answered("\x80grpc-status:0\r\n", 200, {"content-type": "application/grpc-web"}), OK),
    "gRPC, refused": (answered("", 200, {"content-type": "application/grpc-web", "grpc-status": "9"}), FAILED),
    "gRPC as text, past its deadline": (
        answered("AAAAAAA=gAAAAA9ncnBjLXN0YXR1czo0DQo=", 200, {"content-type": "application/grpc-web-text"}),
        DOUBT,
    ),
    "JSON that breaks off": (answered('{"id": 7, "na', 200, {"content-type": "application/json"}), DOUBT),
    "JSON in a dialect": (answered("{success: true}", 200, {"content-type": "application/json"}), OK),
    "JSF expired view": (xml("<partial-response><error>ViewExpiredException</error></partial-response>"), AGAIN),
    "an empty error": (answered({"error": {"code": 0, "message": ""}, "errors": {"sum": []}}), OK),
    "a guard before the JSON": (answered(")]}',\n" + '{"ok": false}'), FAILED),
    "a status in the body": (answered({"code": 500, "msg": "No"}), DOUBT),
    "a nested outcome": (answered({"edit": {"result": "Failure"}}), FAILED),
    "a timeout behind the server": (answered({"success": False, "message": "The bank timed out"}), DOUBT),
    "an error beside a new record": (answered({"order": {"id": 7}, "error": "No mail was sent"}), DOUBT),
    "an import that skips all": (answered({"updated": 0, "skipped": [{"reason": "Too low"}]}), DOUBT),
    "an import that skips some": (answered({"created": 0, "merged": 3, "skipped": ["Row 9"]}), OK),
    "an update of no row": (answered({"result": {"rowsAffected": 0}}), DOUBT),
    "an update to the same value": (answered({"matchedCount": 1, "modifiedCount": 0}), OK),
    "an import, in part": (answered({"imported": 8, "errors": ["Row 9"]}), DOUBT),
    "a bulk edit, in part": (answered({"results": [{"id": 1, "ok": True}, {"id": 2, "ok": False}]}, 422), DOUBT),
    "a new record that has failed": (answered({"id": 8, "name": "x", "status": "failed", "error": "Leak"}, 201), OK),
    "an echo of the request": (answered({"id": 8, "name": "x", "status": "failed"}, sent={"status": "failed"}), OK),
    "the record that was edited": (answered({"id": 7, "name": "x", "status": "failed"}), OK),
    "a payment that has failed": (answered({"id": 8, "sum": 40, "status": "failed"}), DOUBT),
    "a list of records": (answered([{"id": 1, "name": "x", "status": "failed", "error": "Leak"}]), OK),
    "an error after 2 MB": (answered({"rows": ["x" * 1000] * 2000, "success": False}), FAILED),
    "a crash in PHP": (answered("<br />\n<b>Fatal error</b>: out of memory"), DOUBT),
}


@pytest.mark.parametrize(("exchange", "outcome"), REPLIES.values(), ids=REPLIES)
def test_a_reply_is_read_by_its_protocol(exchange, outcome):
    assert judge(exchange).outcome is outcome


REDIRECTS = {
    "htmx": answered("", 200, {"hx-redirect": "/next"}),
    "htmx with options": answered("", 200, {"hx-location": '{"path": "/next", "target": "#main"}'}),
    "Inertia": answered("", 409, {"x-inertia-location": "https://shop.test/next"}),
    "Next.js": answered("", 303, {"x-action-redirect": "/next;push"}),
    "UpdatePanel": answered("1|#||4|7|pageRedirect||%2fnext|"),
    "Turbolinks": answered('Turbolinks.clearCache()\nTurbolinks.visit("/next", {"action":"replace"})'),
    "JSF": xml("<partial-response><redirect url='/next'/></partial-response>"),
    "JSON": answered({"redirect": "/next"}),
}


@pytest.mark.parametrize("exchange", REDIRECTS.values(), ids=REDIRECTS)
def test_a_frameworks_redirect_is_a_redirect(exchange):
    assert (exchange.location, judge(exchange).outcome) == ("https://shop.test/next", OK)


LOGIN = "<form><input name=u><input type=password><input type=submit value='Log in'></form>"
PAGES = {
    "a login form": (LOGIN, True),
    "a form in a closed dialog": (f"<p>Saved</p><dialog>{LOGIN}</dialog>", False),
    "a page that offers to sign out": (f"<a href=/out>Sign out</a>{LOGIN}", False),
    "a box beside an article": (f"<p>{'word ' * 400}</p>{LOGIN}", False),
    "a password to confirm with": ("<form><input type=password><button>Delete</button></form>", False),
}


@pytest.mark.parametrize(("body", "expected"), PAGES.values(), ids=PAGES)
def test_a_fetched_login_page(body, expected):
    assert answered(body).is_login_page is expected


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "latin-1"])
def test_a_body_is_decoded_by_its_charset(charset):
    assert decode("gesperrt: ä".encode(charset), f"text/xml; charset={charset}") == "gesperrt: ä"


KEYS = "data errors error result jsonrpc id json message code path extensions status ok d props component 0 type"
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 401, -32603, 1.5, "", "failed", "redirect", "FORBIDDEN", "//["]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)
BODIES = [exchange.reply for exchange, _ in REPLIES.values()]


@seeded
@given(VALUES, VALUES, st.sampled_from([200, 201, 207, 400, 422]))
def test_any_data_gets_a_verdict(data, sent, status):
    for body in (data, ACTION + f"1:{json.dumps(data)}", lines(HEAD, [0, 0, [[data], sent]])):
        assert judge(answered(body, status, sent=sent)).outcome in (OK, FAILED, AGAIN, DOUBT)


@seeded
@given(st.sampled_from(BODIES), st.integers(0, 200), st.text(max_size=4))
def test_a_damaged_body_gets_a_verdict(body, position, junk):
    headers = {"content-type": "text/xml", "hx-location": junk, "x-responded-json": junk}
    assert judge(answered(body[:position] + junk + body[position + 1 :], 200, headers)).reason


@pytest.mark.parametrize("status", [500, 502, 503, 504, 408])
def test_no_body_makes_a_server_error_safe_to_resend(status):
    assert {judge(answered(body, status)).outcome for body in BODIES} == {DOUBT}


@seeded
@given(st.lists(st.sampled_from([400, 401, 429, 500]), min_size=1, max_size=4), st.integers(0, 4))
def test_a_batch_with_one_success_is_never_free_to_resend(statuses, position):
    calls = [trpc_error(each) for each in statuses]
    calls.insert(position, {"result": {"data": 1}})
    assert judge(answered(calls, 207)).outcome is DOUBT


@seeded
@given(st.sampled_from([("success", False), ("error_message", "No"), ("status", "failed")]), st.randoms())
def test_letter_case_makes_no_difference(field, random):
    key, value = ("".join(random.choice([c, c.upper()]) for c in each) if each else each for each in field)
    assert judge(answered({key: value})).outcome is FAILED


@pytest.mark.parametrize(
    "body",
    ["[" * 100_000, '{"d":' * 900 + "1" + "}" * 900, "<?xml version='1.0'?>" + "<a>" * 5000 + "</a>" * 5000],
    ids=len,
)
def test_deep_nesting_is_harmless(body):
    assert judge(answered(body)).outcome is OK


@pytest.mark.parametrize(
    ("body", "kind", "outcome"),
    [
        ('{"type": "log"}\n{"type": "error", "text": "No disk"}\n', "application/x-ndjson", DOUBT),
        ('{"status": "Pulling"}\r\n{"error": "No disk"}\r\n', "application/json", DOUBT),
        ('{"error": "Slow mirror"}\n{"status": "done"}\n', "application/x-ndjson", OK),
    ],
)
def test_a_stream_is_judged_by_its_end(body, kind, outcome):
    verdict = judge(answered(body, headers={"content-type": kind}))
    assert verdict.outcome is outcome
    assert ("No disk" in verdict.reason) == (outcome is DOUBT)


@pytest.mark.parametrize(
    ("status", "location", "outcome"),
    [
        (301, "/orders/7/", DOUBT),
        (301, "https://www.shop.test/orders/7", DOUBT),
        (301, "/orders", OK),
        (301, "/orders/7", OK),
        (302, "/orders/7/", OK),
    ],
)
def test_an_address_that_has_moved_loses_the_form(status, location, outcome):
    assert judge(answered("", status, {"location": location})).outcome is outcome


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ({"booked": False, "text": "No van is free"}, DOUBT),
        ({"booked": True, "text": "No deposit is due"}, OK),
        ({"booked": False}, OK),
        ({"muted": False, "message": "It is no longer muted"}, OK),
        ({"restartRequired": False, "message": "Saved. No restart is needed"}, OK),
        ({"changed": False, "message": "Nothing to do"}, OK),
        ({"id": 4, "archived": False, "note": "No dogs please"}, OK),
    ],
)
def test_a_false_flag_denies_only_with_a_reason(body, outcome):
    assert judge(answered(body)).outcome is outcome
