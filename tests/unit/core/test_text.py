import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.errors import SetupError
from unstuck.core.policy import load_policy
from unstuck.core.redaction import MASK, Redactor
from unstuck.core.templates import generalise, specialise
from unstuck.core.values import same_value

secrets = st.text("abXY09 $&<\"'\\/é%+", min_size=6, max_size=20).filter(lambda text: text == text.strip())


@given(secrets, st.sampled_from([str, quote, quote_plus, html.escape, lambda text: json.dumps(text)[1:-1]]))
def test_a_secret_is_masked_in_every_spelling(secret, encode):
    cleaned = Redactor({"S": secret}).clean({"seen": [f"~{encode(secret)}~"]})["seen"][0]
    assert MASK in cleaned and encode(secret) not in cleaned


@given(secrets, st.text("uv:", max_size=5))
def test_and_inside_base64(secret, lead):
    assert Redactor({"S": secret}).holds_secret(base64.b64encode(f"{lead}{secret}".encode()).decode())


@given(
    st.lists(st.text("ab1 -", max_size=12), max_size=3),
    st.dictionaries(st.sampled_from("xy"), st.text("ab1", max_size=3)),
)
def test_generalising_loses_nothing(texts, row):
    assert specialise(generalise(texts, row), row) == texts


def test_a_rows_words_are_swapped_whole():
    lesson = generalise("Unlock ORD-1, not ORD-10", {"order": "ORD-1"})
    assert specialise(lesson, {"order": "ORD-2"}) == "Unlock ORD-2, not ORD-10"


@pytest.mark.parametrize(
    ("typed", "shown", "same"),
    [
        ("1234.5", "1,234.50", True),
        ("5551234567", "(555) 123-4567", True),
        ("2027-03-04", "04/03/2027", True),
        ("01234", "1234", False),
        ("1.50", "150", False),
        ("-4", "4", False),
        ("REFERENCE-12", "REFERENC", False),
    ],
)
def test_reformatting_is_fine_and_loss_is_not(typed, shown, same):
    assert same_value(typed, shown) is same


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_file_changes_only_what_it_names(tmp_path, encoding):
    (tmp_path / "p.toml").write_bytes("version = 1\r\nresends = 0\r\n".encode(encoding))
    policy = load_policy(tmp_path / "p.toml")
    assert (policy.resends, policy.patience) == (0, load_policy().patience)


@pytest.mark.parametrize(
    ("text", "words"),
    [("version = 2", "version 1"), ("version = 1\nresend = 1", "p.toml:2"), ("version = 1\nresends = -1", "cannot be")],
)
def test_a_bad_policy_is_explained(tmp_path, text, words):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(SetupError, match=words):
        load_policy(tmp_path / "p.toml")
