"""Each step of a run can be looked at afterwards."""

import base64
import gzip
import json

from playwright.sync_api import expect

from fixtures.scenario import PASSWORD, Run, Truth
from fixtures.site import Site
from fixtures.viewer import answer, asking, result_of
from unstuck.runs.archive import Archive

FORM = f"""<h1>Pay</h1><label>Payee <input name=payee></label><div style="height:900px"></div>
    <p>Key <b>{PASSWORD[:4]}</b>{PASSWORD[4:]}</p><label>Key <input name=key></label>
    <button onclick="console.error('no printer');send('pay','Paid',{{payee:q('input').value}});fetch('/gone')">Pay</button>"""
STEPS = '{fill: Payee, with: "${item}"}, {fill: Key, with: "${PASSWORD}"}, {click: Pay, expect: Paid}'


def words_in(run, name):
    layers = json.loads(gzip.decompress(base64.b64decode(run.drawings.read(name))))
    return "".join(shape[4] for layer in layers for shape in layer["shapes"] if isinstance(shape[4], str))


def test_a_report_shows_any_step_with_its_form_requests_and_errors(unstuck, page):
    with Site({"/": FORM}) as site:
        task = unstuck.write(site, f"[{{for_each: [Ada, Bo], steps: [{STEPS}]}}]")
        assert unstuck("run", unstuck.folder / task).returncode == 0
    run = Archive(unstuck.folder / ".unstuck").find("last")
    assert not any(PASSWORD[4:] in words_in(run, name) for name in run.drawings.names())
    unstuck("report", "-o", "report.html")
    assert str(unstuck.folder) not in (unstuck.folder / "report.html").read_text()
    page.goto((unstuck.folder / "report.html").as_uri())
    page.get_by_role("button", name='click "Pay"').click()
    step = page.get_by_role("region", name="Step")
    for text in ('button "Pay"', "Payee: Bo", "POST /pay 200", "GET /gone 404", "no printer"):
        expect(step).to_contain_text(text)
    step.get_by_role("spinbutton").fill("1")
    step.get_by_role("spinbutton").press("Enter")
    # The field is above the window by the time of the click.
    picture = step.get_by_role("img")
    expect(picture).to_contain_text("Ada")
    expect(picture).not_to_contain_text("Paid")
    colours = "canvas => new Set(new Uint32Array(canvas.getContext('2d').getImageData(0, 0, 600, 1200).data.buffer)).has(0xffed3a7c)"
    assert picture.evaluate(colours), "the target is outlined"
    assert not page.get_by_role("button", name="Take over").count() and not page.get_by_role("textbox").count()


def test_a_long_run_keeps_within_its_space_and_keeps_its_writes_and_what_led_to_the_alert(
    unstuck, product, monkeypatch
):
    # Otherwise a busy machine draws fewer steps.
    monkeypatch.setattr("unstuck.engine.step_log._SHARE", 10)
    (unstuck.folder / "policy.toml").write_text("version = 1\npicture_megabytes = 0.06")
    with Site({"/": "<iframe src=/pay width=900 height=600></iframe>", "/pay": FORM.replace("900px", "9px")}) as site:
        filling = (
            '{for_each: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p], steps: [{fill: Payee, with: "${item}"}]}'
        )
        first = STEPS.replace("${item}", "Ada")
        unstuck.write(site, f"[{first}, {filling}, {{expect: Gone, timeout: 0.3, soft: true}}, {filling}]")
        product.solve(Run({}, [], Truth(), args=["--strict"]), site.url, unstuck.folder)
    run = Archive(unstuck.folder / ".unstuck").find("last")
    steps = [each for each in run.entries()[0] if each["type"] == "step"]
    is_kept = [each.get("picture") in run.drawings.names() for each in steps]
    failed = [each["status"] for each in steps].index("failed")
    assert len(run.drawings.names()) <= 15 and all(is_kept[failed - 4 : failed + 1]) and not any(is_kept[4:10])
    assert "Ada" in words_in(run, steps[3]["picture"])


def test_the_view_outlives_the_runs_own_server(unstuck, page):
    with Site({"/": FORM}) as site:
        task = unstuck.write(site, f"[{STEPS.replace('${item}', 'Ada')}, {{expect: Gone, timeout: 0.3}}]")
        with asking(unstuck, page, task) as process:
            expect(page.get_by_role("region", name="Newest alert")).to_be_in_viewport(ratio=1)
            answer(page, "abort")
            assert result_of(process)["status"] == "failed"
    expect(page.get_by_role("img", name="The browser")).to_have_js_property("naturalWidth", 1280)
    page.get_by_role("button", name='click "Pay"').click()
    expect(page.get_by_role("region", name="Step").get_by_role("img")).to_contain_text("Ada")
    page.get_by_role("img", name="The page before").scroll_into_view_if_needed()
    expect(page.get_by_role("img", name="The page before")).to_have_js_property("naturalWidth", 1280)
