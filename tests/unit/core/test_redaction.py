import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.redaction import MASK, Redactor

LONG = "Northwind#2026!x"


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        (LONG, "Northwind Traders, ada@northwind.example", None),
        (LONG, "Northwind", None),
        (LONG, f"key{LONG}1", f"key{MASK}1"),
        ("2026", "12026.50, 2026.50 and 2026-03-04", None),
        ("2026", "PIN 2026.", f"PIN {MASK}."),
        ("admin", "administrator", None),
        ("admin", "/in?pw=%20admin&x", f"/in?pw=%20{MASK}&x"),
    ],
)
def test_only_a_whole_secret_is_masked(secret, text, masked):
    redactor = Redactor({"S": secret})
    assert redactor.clean_output(text) == redactor.clean(text) == (masked or text)


@pytest.mark.parametrize("text", [f'the page says "{"x" * 40} {LONG[:11]}"', f"{LONG[:9]}…", LONG.lower()])
def test_a_message_may_have_cut_the_secret_or_changed_its_case(text):
    redactor = Redactor({"S": LONG})
    assert "orthwind" not in redactor.clean(text) and redactor.clean_output(text) == text


@given(st.lists(st.sampled_from(["admin", "Admin", "/", " ", "x", "\ue000", "\ue001", "plain S"]), max_size=8))
def test_what_a_run_reads_back_is_whole_and_cannot_be_forged(parts):
    text = "".join(parts)
    stored = Redactor({"S": "admin"}).seal({"url": text})
    assert Redactor({"S": "admin"}).unseal(stored) == {"url": text}
    assert "/admin/" not in stored["url"]


def test_a_jobs_id_masks_the_start_of_a_secret_as_stored_ledgers_expect():
    assert Redactor({"S": LONG}).clean_for_id("https://northwind.example") == f"https://{MASK}.example"
