"""What may come in the place of a download."""

import pytest

from unstuck.agent.verify.files import wrong_file


@pytest.mark.parametrize(
    ("name", "body", "said"),
    [
        ("a.pdf", '{"success": false, "error": "Non disponibile"}', "Non disponibile"),
        ("a.json", '{"error": "Not ready"}', "Not ready"),
        ("a.json", '{"error": "Unauthorized", "status": 401}', "Unauthorized"),
        ("a.json", '{"suite": "x", "tests": 40, "errors": 2}', None),
        ("a.xml", '<?xml version="1.0"?><testcase><error>Boom</error></testcase>', None),
        ("a.json", '{"error": "Not ready", "retry_after": 30}', "Not ready"),
        ("a.xml", '<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "an error"),
        ("a.PDF", '{"job": 7}', "no .pdf"),
        ("a.csv", '<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "in place of the file"),
        ("a.xlsx", "Error: no report", "no report"),
        ("a.zip", "", "empty"),
        ("a.csv", "<html><h1>Ledger</h1>", "a web page"),
        ("a.xls", "<html><input type=password>", "a login page"),
        ("a.csv", "No\n1\n<b>Fatal error</b>: No memory in <b>a.php</b> on line <b>5</b><br />\n", "No memory"),
        ("a.log", "PHP Fatal error: No memory in a.php on line 5\n", None),
        ("a.pdf", "%PDF-1.7", None),
        ("a.csv", "Error,Count\nE1,4\n", None),
        ("a.csv", "", None),
        ("a.json", '{"id": 7, "name": "Import", "status": "failed"}', None),
        ("a.xls", '<?xml version="1.0"?><Workbook/>', None),
        ("a.xls", "<html><table>", None),
    ],
)
def test_a_page_or_an_error_is_not_the_file(tmp_path, name, body, said):
    (received := tmp_path / "received").write_text(body)
    trouble = wrong_file(received, tmp_path / name)
    assert said in trouble.seen if said else trouble is None
