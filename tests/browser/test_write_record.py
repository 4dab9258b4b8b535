"""What a run says that it sent, and what a dry run leaves behind."""

import sqlite3
from contextlib import closing

import pytest

from fixtures.scenario import PASSWORD, Run, Truth
from fixtures.site import Site

LOGIN = """<h1>Sign in</h1><form method=post action=/login><label>User <input name=u></label>
<label>Password <input type=password name=p></label><button>Sign in</button></form>"""
FEE = """<form method=post action=/fee><label>Vessel <input name=vessel></label><label>Fee <input name=fee></label>
<button>Charge</button></form>"""
TASK = """
steps:
  - {fill: User, with: ada}
  - {fill: Password, with: "${PASSWORD}"}
  - click: Sign in
  - for_each: [{vessel: Tern, fee: "12.50"}, {vessel: Skua, fee: "8.00"}]
    steps:
      - {fill: Vessel, with: "${item.vessel}"}
      - {fill: Fee, with: "${item.fee}"}
      - {click: Charge, expect: Charged}
  - {extract: total, from: {css: b}}
"""
CHARGED = f"<p role=status>Charged {{{{field.vessel}}}}</p><b>20.50</b>{FEE}"


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def run(product, site, tmp_path):
    def run(replies, *args):
        site.load({"/": LOGIN, "POST /login": {"redirect": "/fees"}, "/fees": FEE, "POST /fee": replies})
        played = Run({}, TASK, Truth(), args=args)
        (tmp_path / "task.yaml").write_text(played.task_text)
        return product.solve(played, site.url, tmp_path).result

    return run


def ledger_rows(folder):
    with closing(sqlite3.connect(folder / "cases.db")) as database:
        return database.execute("SELECT * FROM ledger ORDER BY path").fetchall()


def test_the_result_lists_each_write_with_its_item_its_values_and_its_fate(run, site):
    result = run([CHARGED, {"status": 504}])
    login, first, second = result["writes"]
    assert (login["address"], login["values"]["User"]) == (f"{site.url}/login", "ada")
    assert PASSWORD not in str(result)
    assert (first["item"]["vessel"], first["values"], first["fate"]) == (
        "Tern",
        {"Vessel": "Tern", "Fee": "12.50"},
        "done",
    )
    assert (second["step"], second["method"], second["fate"]) == (7, "POST", "unknown")
    (doubt,) = result["in_doubt"]
    assert (doubt["item"], doubt["values"]) == ({"vessel": "Skua", "fee": "8.00"}, {"Vessel": "Skua", "Fee": "8.00"})
    assert run([CHARGED])["in_doubt"] == [doubt]


def test_a_dry_run_signs_in_holds_each_items_write_and_then_ends(run, site):
    result = run([CHARGED], "--dry-run")
    assert (result["status"], result["incidents"], result["outputs"]) == ("passed", [], {})
    assert [each["to"] for each in site.writes] == ["login"]
    held = [each["values"]["Vessel"] for each in result["writes"] if each["fate"] == "held"]
    assert held == ["Tern", "Skua"]


def test_a_dry_run_leaves_the_ledger_of_a_stopped_run(run, site, tmp_path):
    assert run([CHARGED, {"status": 429, "refused": True, "headers": {"Retry-After": 9999}}])["status"] != "passed"
    before = ledger_rows(tmp_path)
    assert run([CHARGED], "--dry-run")["status"] == "passed"
    assert before and ledger_rows(tmp_path) == before
