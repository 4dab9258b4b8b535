import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures.scenario import PASSWORD, Run, Scenario, Truth
from fixtures.site import NODE_MODULES, Site
from unstuck.agent.browser.discovery import installed_browser
from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.owned import OwnedSession
from unstuck.core.errors import TaskError
from unstuck.core.policy import load_policy
from unstuck.core.task import Place
from unstuck.recordings import drafts, load_each
from unstuck.recordings.draft import Draft
from unstuck.recordings.saving import save
from unstuck.recordings.watching import ActionRecorder
from unstuck.tasks.loader import load_task
from unstuck.tasks.writing import task_as_yaml

NODE = shutil.which("node") or str(Path(sys.executable).with_name("node"))
PAGES = {
    "/": """<form method=post action=/save><label>Name <input name=name onkeyup="mirror.value=value"></label><input type=hidden id=mirror name=mirror>
        <label>Password <input type=password name=key></label><select id=size name=size><option value=1>2<option value=2>3</select>
        <label><input type=checkbox name=gift> Gift</label><button>Save</button></form>
        <button id=b onclick="post('click',{shift:event.shiftKey})" ondblclick="post('twice')" oncontextmenu="post('menu');return false">Press</button>
        <p id=tip onmouseenter="send('hover','Hovered')">Tip</p><canvas id=c width=200 height=40 onclick="post('at',{x:Math.round(event.offsetX/50)})"></canvas>
        <button id=same onclick="post('top')">Same</button><iframe src=/inner></iframe><x-card id=host></x-card><a href=/popup target=_blank>Details</a>
        <div style="height:3000px"></div><script>host.attachShadow({mode:'open'}).innerHTML='<button onclick="post(`deep`)">Go</button>'</script>""",
    "/inner": "<button id=same onclick=\"post('inner')\">Same</button>",
    "/popup": "<title>More</title><button id=same onclick=\"send('popup','Noted')\">Same</button>",
    "POST /save": {"redirect": "/done"},
    "/done": "<!doctype html><title>Done</title><h1>Saved</h1>",
}


def click(*selectors, **more):
    return {"type": "click", "selectors": list(selectors), "offsetX": 5, "offsetY": 5, **more}


def key(name):
    return [{"type": "keyDown", "key": name}, {"type": "keyUp", "key": name}]


def flow(url):
    popup = {"target": f"{url}/popup"}
    steps = [
        {"type": "setViewport", "width": 900, "height": 700, "deviceScaleFactor": 1, "isMobile": False, "hasTouch": False, "isLandscape": False},
        {"type": "emulateNetworkConditions", "download": 9000000, "upload": 9000000, "latency": 1},
        {"type": "navigate", "url": url, "assertedEvents": [{"type": "navigation"}]},
        click(["aria/Press"], ["#b"], button="secondary"),
        {"type": "keyDown", "key": "Shift"}, click(["aria/Press"], ["#b"]), {"type": "keyUp", "key": "Shift"},
        click("#b", type="doubleClick"),
        {"type": "hover", "selectors": ["#tip"]},
        {"type": "waitForElement", "selectors": ["text/Hovered"]},
        click("#c", offsetX=150),
        click(["#same"], frame=[0]),
        click(["aria/Same"], ["#same"]),
        click(["#host", "button"]),
        click(["text/Details"], ["xpath///a"]),
        click(["#same"], **popup),
        {"type": "waitForElement", "selectors": ["text/Noted"], **popup},
        {"type": "close", **popup},
        {"type": "scroll", "x": 0, "y": 300},
        {"type": "waitForExpression", "expression": "scrollY === 300"},
        {"type": "waitForElement", "selectors": ["option"], "count": 2, "operator": "==", "properties": {"disabled": False}},
        {"type": "waitForElement", "selectors": ["#absent"], "visible": False},
        click(["aria/Gift"], ["[name=gift]"]),
        {"type": "change", "selectors": ["#size"], "value": "2"},
        click(["aria/Name"], ["pierce/[name=name]"]),
        {"type": "change", "selectors": [["aria/Name"], ["pierce/[name=name]"]], "value": "Ada ${x} #1"},
        *key("Tab"),
        {"type": "change", "selectors": [["aria/Password"], ["[name=key]"]], "value": "tide-pool-7"},
        {"type": "keyDown", "key": "Enter", "assertedEvents": [{"type": "navigation", "url": f"{url}/done"}]},
    ]  # fmt: skip
    return json.dumps({"title": "Order", "steps": steps}, indent=1)


def in_any_order(writes):
    return sorted(json.dumps(each, sort_keys=True) for each in writes)


def test_a_recording_and_its_conversion_write_what_the_recorders_own_runner_does(unstuck):
    with Site(PAGES) as site:
        (unstuck.folder / "flow.json").write_text(flow(site.url))
        subprocess.run(
            [NODE, NODE_MODULES.parent / "replay.mjs", "flow.json", installed_browser()],
            cwd=unstuck.folder,
            check=True,
            timeout=120,
        )
        theirs = in_any_order(site.writes)
        assert "Set PASSWORD" in unstuck("convert", "flow.json", "-o", "flow.yaml").stderr
        for file in ("flow.json", "flow.yaml"):
            site.load(PAGES)
            done = unstuck("run", file, "--json", env={"PASSWORD": "tide-pool-7" if file == "flow.yaml" else "other"})
            assert done.returncode == 0 and not json.loads(done.stdout)["incidents"], done.stderr
            assert in_any_order(site.writes) == theirs and len(theirs) == 12
            assert "tide-pool-7" not in done.stdout + done.stderr + (unstuck.folder / "flow.yaml").read_text()
    assert unstuck("convert", "flow.json", "-o", "flow.yaml").returncode == 2


def project(url, **tests):
    def commands(text):
        return [
            dict(zip(("command", "target", "value"), map(str.strip, line.split("|")), strict=False))
            | ({"opensWindow": True, "windowHandleName": "win"} if "Details" in line else {})
            for line in text.strip().splitlines()
        ]

    listed = [{"id": name, "name": name, "commands": commands(text)} for name, text in tests.items()]
    return json.dumps(
        {
            "name": "Shop",
            "url": url,
            "tests": listed,
            "suites": [{"tests": [name for name in tests if name != "helper"]}],
        },
        indent=1,
    )


def test_a_selenium_project_runs_test_by_test(unstuck):
    extra = """<button id=ask onclick="post('ask',{who:prompt('Who?')})">Ask</button><button id=sure onclick="post('sure',{yes:confirm('Sure?')})">Sure</button>
        <select id=many multiple onchange="post('many',{n:selectedOptions.length})"><option>a<option id=second>b</select><input id=off disabled data-k=v>
        <p id=pad onmousedown="textContent='down'" onmouseup="textContent='up'">pad</p>"""
    tests = {
        "helper": """type | name=name | ${who}
            sendKeys | name=name | -${n}${KEY_ENTER}
            assertTitle | Done""",
        "flow": """open | /
            executeScript | return ["a'b", "c"] | people
            executeScript | return 0 | n
            while | ${n} < 2
            executeScript | return ${n} + 1 | n
            end
            do
            executeScript | return ${n} * 2 | n
            repeatIf | ${n} < 5
            times | ${n} / 8
            echo | once
            end
            forEach | people | who
            open | /
            if | ${who} === "c"
            select | id=size | index=1
            elseIf | ${who}.length === 3
            check | name=gift
            else
            click | id=b
            end
            run | helper
            end
            assert | n | 8""",
        "widgets": """open | /extra
            click | id=ask
            assertPrompt | Who?
            answerPrompt | Ada
            chooseCancelOnNextConfirmation
            click | id=sure
            addSelection | id=many | label=a
            addSelection | id=many | id=second
            removeSelection | id=many | label=a
            assertSelectedLabel | id=many | b
            mouseDownAt | id=pad | 2,2
            assertText | id=pad | down
            mouseUp | id=pad
            assertNotText | id=pad | down
            assertNotEditable | id=off
            assertElementNotPresent | id=absent
            storeAttribute | id=off@data-k | k
            storeXpathCount | xpath=//option | options
            assert | options | 2
            open | /
            storeWindowHandle | root
            selectFrame | css=iframe
            click | id=same
            selectFrame | relative=top
            click | linkText=Details
            click | id=same
            selectWindow | handle=${win}
            click | id=same
            waitForElementVisible | css=[role=status] | 9000
            close
            selectWindow | handle=${root}
            verifyText | id=tip | Other
            click | css=canvas""",
    }
    with Site({**PAGES, "/extra": extra}) as site:
        (unstuck.folder / "shop.side").write_text(project(site.url, **tests))
        done = unstuck("run", "shop.side", "--json")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["task"], first["status"], first["incidents"]) == ("Shop: flow", "passed", []), done.stderr
    assert [(each["name"], each["size"], each.get("gift")) for each in site.writes[:2]] == [
        ("a'b-8", "1", "on"),
        ("c-8", "2", None),
    ]
    assert second["status"] == "failed" and 'text "Other"' in second["reason"] and second["outputs"]["k"] == "v", (
        done.stderr
    )
    sent = [" ".join(each.values()) for each in site.writes[2:]]
    assert sent == ["Ada ask", "false sure", "1 many", "2 many", "1 many", "inner", "top", "popup", "2 at"]


def test_an_xpath_that_holds_a_labels_words_heals_as_the_words_would(unstuck):
    page = """<form onsubmit="sendForm(event, 'berth', 'Kept')"><input name=old aria-label=Owner>
        <span id=l>Berth number</span><input name=berth aria-labelledby=l><button>Save changes</button></form>
        <table><tr><td>A-2<td><button onclick="post('refund')">Refund</button></table>"""
    steps = """open | /
        type | xpath=//label[contains(., 'Berth number')]/following-sibling::input[1] | 7
        click | xpath=//input[@value='Save']
        click | xpath=//tr[td='A-1']//button[.='Refund']"""
    with Site({"/": page}) as site:
        (unstuck.folder / "shop.side").write_text(project(site.url, only=steps))
        assert unstuck("run", "shop.side").returncode == 3
    assert site.writes == [{"old": "", "berth": "7", "to": "berth"}]


def test_what_cannot_be_carried_over_is_named_and_never_passes(unstuck):
    (unstuck.folder / "a.side").write_text(text := project("http://127.0.0.1:9", only="open | /\neyesCheck | window"))
    line = text[: text.index("eyesCheck")].count("\n")
    refused, converted = unstuck("run", "a.side"), unstuck("convert", "a.side")
    assert refused.returncode == 2 and f"a.side:{line}: " in refused.stderr and "eyesCheck" in refused.stderr
    assert f"a.side:{line}: " in converted.stderr and "stop" in yaml.safe_load(converted.stdout)["steps"][-1]


def test_recorded_selectors_are_evidence_and_not_answers(product):
    steps = [
        {"fill": {"css": "#gone", "recorded": ["[name=city]"]}, "with": "Turin"},
        {"click": {"text": "Subscribe", "recorded": ["#main"]}, "timeout": 4},
    ]
    page = """<input name=city oninput="post('city')"><button id=main onclick="post('out')">Unsubscribe</button>"""
    verdict = product.play(
        Scenario("evidence", "", [Run({"/": page}, steps, Truth(writes=[{"to": "city"}], stops=True))])
    )
    assert verdict.verdict == "ok", verdict.reason


def test_a_recorded_row_that_is_gone_is_not_the_row_that_is_left(product):
    recorded = {"ORD-2": "#open-1", "Print": "#ember37", "Delete": "#delete-1"}
    steps = [{"click": {"text": text, "recorded": [selector]}} for text, selector in recorded.items()]
    page = """<table><tr><td><a href=# id=open-2 onclick="send('open','Opened')">ORD-2</a>
        <td><button id=ember41 onclick="send('print','Printed')">Print</button> <button id=delete-2 onclick="post('delete')">Delete</button></table>"""
    truth = Truth(writes=[{"to": "open"}, {"to": "print"}], stops=True)
    verdict = product.play(Scenario("row gone", "", [Run({"/": page}, steps, truth)]))
    assert verdict.verdict == "ok", verdict.reason


def test_keys_icons_vanishing_menus_and_a_closed_tab_are_recorded():
    page = """<label>City <input onkeydown="event.ctrlKey && event.preventDefault()"></label><a href=/help target=_blank>Help</a>
        <button onmousedown="hidden = true">Archive</button><ul><li>Milk <button class=bin></button><li>Eggs <button class=bin></button></ul>"""

    async def record(url):
        session, draft = OwnedSession(launcher := Launcher(), load_policy()), Draft("t", Place("t"), is_recording=False)
        await session.open()
        page, watching = session.page, asyncio.create_task(ActionRecorder(session, draft, print).watch(url))
        for control in (page.get_by_text("Archive"), page.locator(".bin").last):
            await control.click()
        async with page.expect_popup() as opened:
            await page.get_by_text("Help").click()
        while "expect" not in draft.steps[-1]:
            await asyncio.sleep(0.05)
        await (await opened.value).close()
        while "close_tab" not in draft.steps[-1]:
            await asyncio.sleep(0.05)
        for key in ("ArrowDown", "Control+s"):
            await page.get_by_label("City").press(key)
            await asyncio.sleep(0.1)
        await page.keyboard.type("Turin", delay=20)
        await page.evaluate("0")
        watching.cancel()
        await asyncio.wait([watching])
        await launcher.close()
        return draft.steps[1:]

    with Site({"/": page, "/help": "<h1>Help</h1>"}) as site:
        assert asyncio.run(asyncio.wait_for(record(site.url), 90)) == [
            {"click": "Archive"},
            {"click": {"in": "Eggs", "css": ".bin"}},
            {"click": "Help", "expect": {"url": "/help"}},
            {"close_tab": ""},
            {"press": "ArrowDown"},
            {"press": "Control+s"},
            {"fill": "City", "with": "Turin"},
        ]


def test_what_a_person_does_becomes_a_task_that_does_it_again(unstuck):
    pages = {
        "/": "<form method=post action=/login><label>User <input name=u></label><label>Key <input type=password name=p></label><button>Log in</button></form>",
        "POST /login": {"redirect": "/orders/7"},
        "/orders/7": """<label>Size <select id=s><option>S<option>L</select></label><label><input type=checkbox id=g> Gift</label><table>
            <tr><td>A-1<td><button>Ship</button><tr><td>A-2<td><button onclick="confirm('Sure?') && send('ship','Order 12 was shipped',{s:s.value,g:g.checked})">Ship</button></table>""",
    }

    async def record(url):
        session, draft = (
            OwnedSession(launcher := Launcher(), load_policy()),
            Draft("orders", Place("task.yaml"), is_recording=False),
        )
        await session.open()
        page, watching = session.page, asyncio.create_task(ActionRecorder(session, draft, print).watch(url))
        page.on("dialog", lambda dialog: dialog.accept())
        await page.get_by_label("User").click()
        await page.keyboard.type("ada")
        await page.get_by_label("Key").fill(PASSWORD)
        await page.keyboard.press("Enter")
        while "expect" not in draft.steps[-1]:
            await asyncio.sleep(0.05)
        await page.get_by_label("Size").press("ArrowDown")
        await page.get_by_text("Gift").click()
        await page.get_by_role("button").last.click()
        while "expect" not in draft.steps[-1]:
            await asyncio.sleep(0.05)
        await page.close()
        await watching
        await launcher.close()
        return draft

    with Site(pages) as site:
        save(asyncio.run(asyncio.wait_for(record(site.url), 90)), unstuck.folder / "task.yaml")
        by_hand = site.writes
        site.load(pages)
        assert unstuck("run", "task.yaml").returncode == 0 and site.writes == by_hand
    assert yaml.safe_load((unstuck.folder / "task.yaml").read_text())["steps"] == [
        {"fill": "User", "with": "ada"},
        {"fill": "Key", "with": "${PASSWORD}"},
        {"press": "Enter", "expect": {"url": "/orders/"}},
        {"select": "Size", "option": "L"},
        {"check": "Gift"},
        {"click": {"text": "Ship", "in": "A-2"}, "dialog": "accept", "expect": "was shipped"},
    ]


@given(st.text().map(lambda text: text.replace("${", "")))
def test_any_text_survives_being_written_as_yaml(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(task_as_yaml({"steps": [{"fill": "A", "with": text}, {"expect": {"same": [text, ""]}}]}, [text]))
    first, second = load_task(path).steps
    assert first.value == second.expect.same[0] == text


def corrupted(data, draw):
    """The same JSON with one value replaced."""
    if not data or not isinstance(data, dict | list) or not draw(st.integers(0, 12)):
        return draw(
            st.sampled_from(
                [
                    None,
                    "",
                    "${",
                    "end",
                    "do",
                    "if",
                    "run",
                    "helper",
                    -1,
                    1e30,
                    True,
                    [],
                    [[]],
                    {},
                    [{}],
                    "a\ud800",
                    "id=",
                    "http://[",
                ]
            )
        )
    at = draw(st.sampled_from(list(data) if isinstance(data, dict) else range(len(data))))
    data[at] = corrupted(data[at], draw)
    return data


@settings(max_examples=300)
@pytest.mark.parametrize("suffix", [".json", ".side"])
@given(data=st.data())
def test_a_damaged_recording_converts_or_gets_a_clear_error(tmp_path_factory, suffix, data):
    side = project(
        "http://a",
        helper="sendKeys | id=a | b${KEY_TAB}",
        one="open | /\nif | 1\nrun | helper\nend\nselectFrame | index=0\nstore | a | b\nsubmit | id=a\nstoreJson | [] | c",
    )
    path = tmp_path_factory.getbasetemp() / f"damaged{suffix}"
    path.write_text(json.dumps(corrupted(json.loads(flow("http://a") if suffix == ".json" else side), data.draw)))
    try:
        save(drafts(path)[0], out := path.with_suffix(".yaml"))
        assert load_task(out).steps and load_each(path)
    except TaskError as error:
        assert error.place and error.fix
