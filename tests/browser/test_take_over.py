"""What an operator does by hand is never done again, and everything on a page can be done by hand."""

import gzip
import json
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from fixtures.scenario import Run, Truth
from fixtures.site import Site
from fixtures.viewer import answer, asking, at, hand_back, result_of, spot, take_over

# The task's `Amount` is now called something else.
FORM = f"""<form method=post action=/4417/transfer><input name=payee aria-label=Payee {at(100, 50)}>
    <input name=sum aria-label=Zorp {at(100, 100)}><input name=ref aria-label=Reference {at(100, 150)}>
    <button {at(100, 200)}>Send transfer</button><button {at(400, 200)} name=how value=now>Express</button></form>"""
BANK = {"/": FORM, "POST /4417/transfer": {"redirect": "/sent"}, "/sent": f"<h1>Transfer sent</h1>{FORM}"}
TRANSFER = """[{fill: Payee, with: Ada}, {fill: Amount, with: 120, timeout: 1}, {fill: Reference, with: rent},
    {click: Send transfer, expect: Transfer sent}, {extract: title, from: {role: heading}}]"""
SENT = {"to": "4417/transfer", "payee": "Ada", "sum": "120", "ref": "rent"}
DISABLED = f"<button {at(600, 20)} id=go disabled onclick=\"send('go','Gone')\">Go</button>"
GO = "[{click: Go, expect: Gone, timeout: 1}]"


def transfer_by_hand(page, amount="120", button=110):
    click = take_over(page)
    for y, text in ((110, amount), (160, "rent")):
        click(110, y)
        page.keyboard.type(text)
    click(button, 210)


def test_a_transfer_that_was_sent_by_hand_is_not_sent_again_tonight_or_by_a_lesson(unstuck, page):
    with Site(BANK) as site:
        with asking(unstuck, page, task := unstuck.write(site, TRANSFER), "--without=foraging,vision") as process:
            transfer_by_hand(page)
            hand_back(page)
            result = result_of(process)
        assert result["outputs"] == {"title": "Transfer sent"} and site.writes == [SENT]
        assert [each["status"] for each in result["steps"]] == ["passed", "recovered", "by_hand", "by_hand", "passed"]
        assert [each["fate"] for each in result["writes"]] == ["done"]
        assert "lesson" not in unstuck("cases", "list").stdout and unstuck("run", task, "--resume").returncode == 0
    assert site.writes == [SENT]


def test_another_amount_makes_the_run_ask_whether_its_steps_are_done(unstuck, page):
    with Site(BANK) as site, asking(unstuck, page, unstuck.write(site, TRANSFER), "--without=foraging") as process:
        transfer_by_hand(page, "125")
        hand_back(page)
        expect(page.get_by_role("region", name="Operator")).to_contain_text('steps 2 to 4, up to click "Send transfer"')
        page.get_by_role("button", name="done").click()
        assert result_of(process)["status"] == "passed"
    assert site.writes == [SENT | {"sum": "125"}]


def test_a_write_by_hand_survives_a_crash_and_holds_the_steps_own(unstuck, page):
    with Site(BANK) as site:
        with asking(unstuck, page, task := unstuck.write(site, TRANSFER), "--without=foraging") as process:
            transfer_by_hand(page, button=410)
            expect(page.get_by_role("region", name="Operator")).to_contain_text('Done: click "Express"')
            process.kill()
        site.pages = {**BANK, "/": FORM.replace("Zorp", "Amount")}
        stopped = unstuck("run", task, "--resume", "--json")
        assert stopped.returncode == 3 and "a person has sent one like it" in json.loads(stopped.stdout)["reason"]
    assert site.writes == [SENT | {"how": "now"}]


@pytest.mark.parametrize(
    ("answers", "sent"),
    [
        ("fill: Zorp, with: 120\nfill: Reference, with: rent\nclick: Send transfer", 1),
        ("fill: Zorp, with: 120\nclick: Express\nskip\ndone", 1),
        ("fill: Zorp, with: 120\nclick: Express\nskip\nyes\nretry", 2),
    ],
)
def test_typed_answers_count_in_the_same_way(unstuck, product, answers, sent):
    with Site({**BANK, "/sent": BANK["/sent"].replace("name=payee", "name=payee value=Ada")}) as site:
        unstuck.write(site, TRANSFER.replace(", expect: Transfer sent", "").replace("{role: heading}", "Payee"))
        result = product.solve(Run({}, [], Truth(), operator=answers), site.url, unstuck.folder, ["foraging"]).result
    assert (result["status"], len(site.writes)) == ("passed", sent), result["reason"]


def test_enter_in_a_field_is_not_taken_for_the_forms_button_unless_it_sends(unstuck, product):
    with Site({**BANK, "/": FORM.replace("name=sum", "name=sum onkeydown=\"return event.key != 'Enter'\"")}) as site:
        unstuck.write(site, "[{fill: Amount, with: 120, timeout: 1}, {click: Send transfer}]")
        answers = "fill: Zorp, with: 120\npress: Enter\nskip"
        result = product.solve(Run({}, [], Truth(), operator=answers), site.url, unstuck.folder, ["foraging"]).result
    assert result["status"] == "passed" and [each["sum"] for each in site.writes] == ["120"]


def test_a_later_write_made_while_a_step_is_in_doubt_is_not_repeated(unstuck, product):
    page = """<button onclick="post('pay')">Pay</button><button onclick="send('approve','Approved')">Approve</button>"""
    with Site({"/": page, "POST /pay": {"status": 504}}) as site:
        unstuck.write(site, "[{click: Pay, expect: Paid, timeout: 1}, {click: Approve}]")
        result = product.solve(
            Run({}, [], Truth(), operator="click: Approve\ndone\ndone"), site.url, unstuck.folder
        ).result
    assert result["status"] == "passed" and site.writes == [{"to": "pay"}, {"to": "approve"}]


def test_the_run_goes_on_from_the_page_that_it_is_handed(unstuck, page):
    form = FORM.replace("Zorp", "Amount")
    pages = {**BANK, "/": f"<b {at(100, 100)} onclick=\"location='/4417/transfer'\">⌘</b>", "/4417/transfer": form}
    with Site(pages) as site:
        task = unstuck.write(site, TRANSFER.replace("Ada}", "Ada, timeout: 1}"))
        with asking(unstuck, page, task, "--without=foraging,vision") as process:
            take_over(page)(110, 110)
            hand_back(page)
            assert result_of(process)["status"] == "passed"
    assert site.writes == [SENT] and [each.path for each in site.requests].count("/4417/transfer") == 2


BOXES = "".join(
    f"<input maxlength=1 aria-label='Code digit {n + 1}' oninput='nextElementSibling.focus()' style='position:fixed;"
    f"left:{100 + 50 * n}px;top:100px;width:30px;height:30px'>"
    for n in range(6)
)


def test_a_code_in_six_boxes_is_one_secret(unstuck, page):
    check = "post('code',{code:[...document.querySelectorAll('input')].map(i=>i.value).join('')}).then(()=>go.disabled=false)"
    with Site(
        {"/": f'<p>1,204.52</p><div>{BOXES}<button {at(100, 200)} onclick="{check}">Check</button></div>{DISABLED}'}
    ) as site:
        task = unstuck.write(site, f"[{GO[1:-1]}, {{extract: balance, from: {{css: p}}}}]")
        with asking(unstuck, page, task, "--without=foraging") as process:
            click = take_over(page)
            click(110, 110)
            page.keyboard.type("142593")
            click(110, 210)
            hand_back(page)
            result = result_of(process)
    assert result["outputs"] == {"balance": "1,204.52"} and site.writes == [
        {"to": "code", "code": "142593"},
        {"to": "go"},
    ]
    assert "lesson" not in unstuck("cases", "list").stdout
    assert not [file for file in unstuck.folder.rglob("*") if file.is_file() and b"142593" in file.read_bytes()]


@pytest.mark.parametrize("clicks", [False, True])
def test_a_code_typed_just_before_abort_is_in_no_picture(unstuck, page, clicks):
    with Site({"/": f"<input aria-label='Verification code' {at(100, 100)}>{DISABLED}"}) as site:
        with asking(unstuck, page, unstuck.write(site, GO), "--without=foraging") as process:
            (click := take_over(page))(110, 110)
            page.keyboard.type("481516")
            if clicks:
                click(700, 500)
            page.get_by_role("button", name="abort").click()
            result = result_of(process)
    drawings = (gzip.decompress(file.read_bytes()) for file in Path(result["folder"]).glob("steps/*"))
    assert not any(b"481516" in each for each in drawings)
    for picture in (result["screenshot"], f"{result['folder']}/pictures/last.jpg"):
        assert Image.open(picture).convert("L").crop((102, 105, 160, 125)).getextrema()[1] < 40


def test_a_typo_keeps_its_text_and_leaves_the_page_alone(unstuck, page):
    with Site({"/": f"<button onclick='go.disabled=false'>Unlock</button>{DISABLED}"}) as site:
        with asking(unstuck, page, unstuck.write(site, GO), "--without=foraging") as process:
            panel, box = page.get_by_role("region", name="Operator"), page.get_by_role("textbox", name="Answer")
            expect(box).to_be_enabled()
            loads = len(site.requests)
            for typo, reply in (
                ("yes", "Answer retry, skip or abort"),
                ("click: Unlick", 'nearest targets are "Unlock"'),
            ):
                answer(page, typo)
                expect(panel).to_contain_text(reply)
                expect(box).to_have_value(typo)
            answer(page, "click: Unlock")
            result = result_of(process)
    assert result["status"] == "passed" and len(result["incidents"]) == 1 and len(site.requests) == loads + 1


def test_dialogs_lists_tabs_dragging_and_pasting_work_by_hand(unstuck, page):
    controls = f"""<button {at(100, 50)} onclick="confirm('Really?') && post('sure', {{name: prompt('Who?')}})">Ask</button>
        <select {at(100, 100)} aria-label=Size onchange="post('size',{{size:value}})"><option>S<option>XL</select>
        <textarea {at(100, 150)} aria-label=Text onchange="post('text',{{text:value}})"></textarea>
        <b {at(100, 250)} draggable=true>Card</b>
        <b {at(400, 250)} ondragover="event.preventDefault()" ondrop="post('drop')">Bin</b>
        <a {at(100, 350)} href=/other target=_blank>Other</a>{DISABLED}<script>onstorage = () => go.disabled = false</script>"""
    other = f"<button {at(100, 50)} onclick=\"post('other');localStorage.x=1\">Release</button>"
    with Site({"/": controls, "/other": other}) as site:
        with asking(unstuck, page, unstuck.write(site, GO), "--without=foraging") as process:
            click, dialog = take_over(page), page.get_by_role("group", name="Browser dialog")
            click(110, 60)
            dialog.get_by_role("button", name="Cancel").click()
            click(110, 60)
            expect(dialog).to_contain_text("Really?")
            dialog.get_by_role("button", name="OK").click()
            dialog.get_by_role("textbox").fill("Ada")
            dialog.get_by_role("button", name="OK").click()
            click(110, 110)
            page.get_by_role("group", name="Options").get_by_role("button", name="XL").click()
            click(110, 160)
            page.evaluate(
                """() => { const clipboardData = new DataTransfer(); clipboardData.setData('text/plain', 'a\\nb');
                document.activeElement.dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true})) }"""
            )
            click(700, 500)
            picture, start = spot(page, 110, 260)
            picture.drag_to(picture, source_position=start, target_position=spot(page, 410, 260)[1])
            click(110, 360)
            expect(page.get_by_role("button", name="Tab 2: /other")).to_have_attribute("aria-pressed", "true")
            click(110, 60)
            page.get_by_role("button", name="Tab 1").click()
            hand_back(page)
            assert result_of(process)["status"] == "passed"
    by_hand = [{"to": "sure", "name": "Ada"}, {"to": "size", "size": "XL"}, {"to": "text", "text": "a\nb"}]
    assert site.writes == [*by_hand, {"to": "drop"}, {"to": "other"}, {"to": "go"}]


def test_on_a_phone_the_picture_zooms_and_takes_taps_and_keys(unstuck, page):
    page.set_viewport_size({"width": 375, "height": 740})
    field = f"<input aria-label=Reason {at(1000, 400)} oninput=\"go.disabled = value != 'ok'\">"
    with (
        Site({"/": field + DISABLED}) as site,
        asking(unstuck, page, unstuck.write(site, GO), "--without=foraging") as process,
    ):
        page.get_by_role("button", name="Take over").tap()
        page.get_by_role("button", name="Zoom in").tap()
        page.get_by_role("button", name="Zoom in").tap()
        picture, position = spot(page, 1010, 410)
        assert picture.bounding_box()["width"] > 1000 and page.evaluate("document.documentElement.scrollWidth") <= 375
        picture.tap(position=position)
        page.get_by_role("textbox", name="Keys for the page").press_sequentially("ok")
        hand_back(page)
        assert result_of(process)["status"] == "passed"
    assert site.writes == [{"to": "go"}]
