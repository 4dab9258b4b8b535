"""Which requests are writes, which a permit lets through, and which replies are unlike success."""

import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstuck.core.safety import shapes
from unstuck.core.safety.addresses import may_name_operation
from unstuck.core.safety.gate import Gate
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.patterns import Sources, WritePattern
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.safety.replies import Exchange
from unstuck.core.safety.write_detector import WriteDetector

SITE = "https://shop.test"
seeded = settings(derandomize=True, max_examples=100, deadline=None)


def post(path, **fields):
    return Outgoing("POST", path if "://" in path else SITE + path, json.dumps(fields).encode(), "application/json")


@seeded
@given(st.from_regex(r"(/[a-z]{1,9}){1,3}", fullmatch=True) | st.sampled_from(["/logs", "/track", "/auth", "/search"]))
def test_no_address_makes_a_post_harmless(path):
    assert WriteDetector().kind_of(post(path, hours=8)) == "write"


@seeded
@given(st.binary(max_size=60), st.sampled_from(["", "application/json", "multipart/form-data; boundary=x"]))
def test_any_body_matches_its_own_pattern(body, content_type):
    request = Outgoing("POST", f"{SITE}/save", body, content_type)
    assert WritePattern.of(request, Sources()).matches(request, Sources())


@pytest.mark.parametrize(
    ("request_", "kind"),
    [
        (post("/graphql", query="query Orders { orders { id } }"), "read"),
        (post("/graphql", query="mutation { pay(id: 1) }"), "write"),
        (post("/graphql", query="query A { a } mutation B { b }", operationName="B"), "write"),
        (post("/api/v2/search", q="ash"), "read"),
        (post("/api/v2/search/save", q="ash"), "write"),
        (post("https://www.google-analytics.com/g/collect", en="click"), "noise"),
        (post("https://analytics.shop.test/dashboards", name="Sales"), "write"),
    ],
    ids=str,
)
def test_only_evidence_makes_a_request_a_read(request_, kind):
    assert WriteDetector(reads=["POST /api/*/search"]).kind_of(request_) == kind


def test_a_tracker_is_not_one_on_its_own_site():
    (gate := Gate()).admit("https://www.google-analytics.com/")
    assert WriteDetector(gate).kind_of(post("https://www.google-analytics.com/goals", name="Sales")) == "write"


def test_one_operation_sent_on_load_does_not_excuse_another_at_its_address():
    detector = WriteDetector()
    assert detector.kind_of(post("/rpc", method="list", page=1), on_load=True) == "read"
    assert detector.kind_of(post("/rpc", method="list", page=1)) == "read"
    assert detector.kind_of(post("/rpc", method="close", page=1)) == "write"


def substitute_for(remembered, record):
    pattern = WritePattern.of(remembered, Sources(record="PO-12", values=("late",)))
    return Permit(Scope.REMEMBERED, sources=Sources(record=record, values=("early",)), patterns=[pattern])


@pytest.mark.parametrize(
    ("request_", "is_allowed"),
    [
        (post("/orders/31", action="approve", note="early"), True),
        (post("/orders/32", action="approve", note="early"), False),
        (post("/orders/31", action="reject", note="early"), False),
        (post("/orders/31", action="approve", note="late"), False),
        (post("/orders/31", action="approve", note="early", all=True), False),
        (post("/orders/31/dispatch", action="approve", note="early"), False),
    ],
)
def test_a_substitute_may_send_only_the_remembered_write_for_its_record(request_, is_allowed):
    permit = substitute_for(post("/orders/12", action="approve", note="late"), "PO-31")
    assert permit.allows_write(request_) is is_allowed


def test_a_substitute_may_send_it_once():
    permit, request = substitute_for(post("/approve", id=12), "PO-31"), post("/approve", id=31)
    assert permit.allows_write(request)
    permit.sent.append(request)
    assert not permit.allows_write(request)


def test_a_remembered_write_keeps_no_value():
    request = post("/orders/4471", payee="Alder Ltd", amount="220.50", token="s3cr3t-token")
    stored = json.dumps(asdict(WritePattern.of(request, Sources(record="4471", values=("Alder Ltd",)))))
    assert not [each for each in ("4471", "Alder", "220.50", "s3cr3t") if each in stored]


def test_refusing_cookies_may_carry_none_of_the_tasks_values():
    permit = Permit(Scope.CONSENT, sources=Sources(values=("Alder Ltd",)))
    assert permit.allows_write(post("/consent", analytics=False))
    assert not permit.allows_write(post("/consent", analytics=False, draft="To Alder Ltd"))


def shape(reply, sent=()):
    return shapes.shape_of(Exchange("POST", SITE, status=200, reply=reply, finished=True), sent)


@pytest.mark.parametrize(
    ("good", "reply", "is_alike"),
    [
        (['{"k":0,"id":41}'], '{"k":0,"id":42}', True),
        (['{"k":0,"id":41}'], '{"k":0,"id":42,"took":3}', True),
        (['{"k":0,"id":41}'], '{"k":9,"chyba":"Zamčeno"}', False),
        (['{"k":0,"id":41}', '{"k":0,"id":42}'], '{"k":9,"id":0}', False),
        (['{"count":1}', '{"count":2}'], '{"count":3}', True),
        (['{"hotovo":true}'], '{"hotovo":false,"chyba":"Zamčeno"}', False),
        (['{"id":41}'], "<p>Přihlaste se</p>", False),
        (["Hotovo", "Hotovo"], "Chyba", False),
        (["Hotovo 41", "Hotovo 42"], "Hotovo 143", True),
        (['<?xml version="1.0"?><r><id>7</id></r>'], '<?xml version="1.0"?><r><chyba>1</chyba></r>', False),
        (['{"id":41}'], "", True),
    ],
)
def test_a_reply_is_compared_with_those_that_went_with_success(good, reply, is_alike):
    known = None
    for each in good:
        known = json.loads(json.dumps(shapes.learn(known, shape(each))))
    assert (not shapes.difference(known, shape(reply))) is is_alike


def test_a_value_that_the_reply_echoes_may_change():
    known = shapes.learn(shape('{"city":"Turin"}', ["Turin"]), shape('{"city":"Turin"}', ["Turin"]))
    assert not shapes.difference(known, shape('{"city":"Oslo"}', ["Oslo"]))


@pytest.mark.parametrize(
    ("path", "may_act"),
    [
        ("/bills/7/vystavit", True),
        ("/index.php?co=vystavit&id=7", True),
        ("/bills/7", False),
        ("/bill.php?id=7", False),
        ("/bills?page=2&sort=name", False),
        ("/v2/bills/open", False),
    ],
)
def test_a_record_with_a_word_may_be_an_operation(path, may_act):
    assert may_name_operation(SITE + path) is may_act


@pytest.mark.parametrize(
    ("path", "label", "may_act"),
    [
        ("/vystavit/7", "Vystavit", True),
        ("/vystavit", "Vystavit", False),
        ("/bills/7", "Vystavit", False),
        ("/Bills/Details/7", "Details", False),
        ("/blue-widget/7", "Blue Widget", False),
    ],
)
def test_so_may_a_record_whose_address_repeats_the_label_of_its_link(path, label, may_act):
    assert may_name_operation(SITE + path, label) is may_act


@pytest.mark.parametrize(
    ("change", "entered", "is_same_record", "repeats"),
    [
        ({}, (), False, True),
        ({"csrf_token": "QmFsdGlj"}, (), False, True),
        ({"request_id": "18"}, (), False, False),
        ({"key": "0b9e77d1"}, (), True, True),
        ({"key": "1798761600000"}, (), True, True),
        ({"key": "0b9e77d1"}, (), False, False),
        ({"key": "0b9e77d1"}, ("0b9e77d1",), True, False),
        ({"sum": "1250.00"}, (), True, False),
        ({"day": "2027-03-02"}, (), True, False),
        ({"undo": "true"}, (), True, False),
    ],
)
def test_a_repeat_differs_only_in_what_its_page_renews(change, entered, is_same_record, repeats):
    first = {"sum": "1200.00", "day": "2027-03-01", "csrf_token": "QWRyaWF0", "request_id": "17", "key": "5c1f02aa"}
    earlier, later = (
        Outgoing("POST", "http://a.test/pay", json.dumps(each).encode()) for each in (first, first | change)
    )
    assert later.may_repeat(earlier, entered, is_same_record=is_same_record) == repeats
    assert not Outgoing("POST", "http://a.test/refund", later.body).may_repeat(earlier, (), is_same_record=True)
