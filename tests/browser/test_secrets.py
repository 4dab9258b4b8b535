"""Secrets stay secret, and the data around them stays as it is."""

import json

import pyotp
import pytest

from fixtures.leaks import find_leak
from fixtures.scenario import Run, Truth
from fixtures.site import Site

SEED = "JBSWY3DPEHPK3PXP" * 2
FIELDS = "<label>Company <input name=c></label><label>User <input name=u></label><label>Kennung <input type=password name=p></label>"
SIGN_IN = "{fill: Company, with: Acme}, {fill: User, with: %s}, {fill: Kennung, with: admin}, %s {click: Log in}"


def office(more_fields="", pay=None):
    def private(body):
        return {"when": {"in": "1"}, "body": body, "otherwise": {"redirect": "/login"}}

    return {
        "/": private("<a href=/admin/>Payments</a>"),
        "/login": f"<form method=post action=/login>{FIELDS}{more_fields}<button>Log in</button></form>",
        "POST /login": lambda request: {"session": {"in": "1", "who": request.fields["u"]}, "redirect": "/"},
        "/admin/": private("<p id=k>admin</p><form method=post action=/pay><button>Pay</button></form>"),
        "POST /pay": pay or (lambda request: {"body": f"Paid by {request.session['who']}"}),
    }


def run(product, folder, site, steps, *args):
    (folder / "task.yaml").write_text(f"start: {site.url}/\n{steps}\n")
    outcome = product.solve(Run({}, [], Truth(), args=list(args)), site.url, folder)
    return outcome.result, outcome.stderr


def logins(site):
    return [each["u"] for each in site.writes if each["to"] == "login"]


def test_an_undeclared_password_is_masked_and_a_resumed_run_still_finds_its_page(product, tmp_path):
    steps = f"steps: [{SIGN_IN % ('ada', '')}, {{click: Payments}}, {{extract: key, from: {{css: '#k'}}}}, {{click: Pay, expect: Paid}}]"
    with Site(office(pay=[{"status": 422, "body": "Locked", "refused": True}, "Paid"])) as site:
        first, printed = run(product, tmp_path, site, steps)
        assert (first["status"], first["outputs"]) == ("failed", {"key": "•••"}) and "holds a secret" in first[
            "warnings"
        ][0]
        second, more = run(product, tmp_path, site, steps, "--resume")
    assert second["status"] == "passed", more
    (tmp_path / "task.yaml").unlink()
    assert not find_leak("admin", tmp_path, printed + more + json.dumps([first, second]))


def test_a_kept_login_is_tied_to_all_its_values_and_serves_a_resumed_run(product, tmp_path):
    def pay_as(user, *args):
        steps = f"steps: [{SIGN_IN % (user, '')}, {{click: Payments}}, {{click: Pay, expect: Paid by {user}}}]"
        result, printed = run(product, tmp_path, site, steps, "--keep-login", "login.json", *args)
        return result["status"], printed

    with Site(office()) as site:
        assert [pay_as(user)[0] for user in ("ada", "ada", "bo")] == ["passed"] * 3
        assert logins(site) == ["ada", "bo"]
        site.pages["POST /pay"] = [{"status": 422, "body": "Locked", "refused": True}, "Paid by bo"]
        assert pay_as("bo")[0] == "failed"
        status, printed = pay_as("bo", "--resume")
        assert (status, logins(site)) == ("passed", ["ada", "bo"]), printed
    assert "admin" not in printed


def test_a_one_time_code_is_entered_and_masked(product, tmp_path, monkeypatch):
    monkeypatch.setenv("SEED", SEED)
    sign_in = SIGN_IN % ("ada", '{fill: Code, with: "${totp:SEED}"},')
    with Site(office("<label>Code <input name=code></label>")) as site:
        result, printed = run(product, tmp_path, site, f"secrets: [SEED]\nsteps: [{sign_in}]")
    code = site.writes[0]["code"]
    assert result["status"] == "passed" and pyotp.TOTP(SEED).verify(code, valid_window=5)
    assert f'"{code}"' not in printed and not find_leak(SEED, tmp_path, printed)


@pytest.mark.parametrize(("shown", "status"), [("#code", "passed"), ("p", "failed")])
def test_a_401_is_no_refusal_if_the_page_then_asks_for_the_code(product, tmp_path, monkeypatch, shown, status):
    monkeypatch.setenv("SEED", SEED)
    page = f"""<form onsubmit="event.preventDefault(); post('login').then(() => [conceal('form'), reveal('{shown}')])">{FIELDS}
        <button>Log in</button></form><p hidden>Error Code 401</p><label id=code hidden>Code <input></label>"""
    steps = f'{SIGN_IN % ("ada", "")}, {{fill: Code, with: "${{totp:SEED}}"}}'
    with Site({"/": page, "POST /login": {"status": 401, "json": {"error": "mfa_required"}}}) as site:
        result, _ = run(product, tmp_path, site, f"secrets: [SEED]\nsteps: [{steps}]")
    assert (result["status"], result["steps"][3]["status"], len(site.writes)) == (status, status, 1), result["reason"]
