"""`inspect`, the shell and pauses, judged by what reached the server and by the files that they leave."""

import json
import os
import time
import zipfile
from contextlib import contextmanager

import pexpect
import pyte
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from fixtures.leaks import find_leak
from fixtures.scenario import PASSWORD, Run, Truth
from fixtures.site import Site
from fixtures.viewer import answer, at, hand_back, running, spot, take_over

ROWS = "".join(
    f"<tr><td>A-{n}<td>Ada<td><button onclick=\"send('ship','Order A-{n} was shipped',{{n:{n}}})\">Ship</button>"
    for n in range(1, 21)
)
SHOP = {
    "/": """<h1>Sign in</h1><form method=post action=/login><label>User: <input name=user></label>
        <label>Password <input type=password name=password></label><button>Log in</button></form>""",
    "POST /login": {"when": {"password": PASSWORD}, "session": {"in": "1"}, "redirect": "/orders", "otherwise": "No"},
    "/orders": f"""<h1>Orders</h1><form onsubmit="sendForm(event,'note','Note 17 was saved')">
        <label>Note <input name=note></label><label>Kind <select name=kind><option>Plain<option>Urgent</select></label>
        <button>Save</button></form><table><tr><th>Order<th>Name<th>{ROWS}</table>""",
}
LOGIN = '{fill: User, with: ada}, {fill: Password, with: "${PASSWORD}"}, {click: Log in}'


def changes(site):
    return [each for each in site.writes if each["to"] != "login"]


def test_each_listed_target_works_its_own_control_alone(unstuck, product):
    def button(n, words="Go", more=""):
        return f"<button {more} onclick=\"post('hit',{{n:{n}}})\">{words}</button>"

    page = f"""<div role=alert>Stock is low</div>{button(0)}{button(1)}<a href="#" onclick="post('hit',{{n:2}})">Go</a>
        <section><h2>North</h2>{button(3, "Open")}</section><section><h2>South</h2>{button(4, "Open")}</section>
        <table><tr><th>Name<th>City<th><tr><td>Ada<td>Turin<td>{button(5, "Edit")}
        <tr><td>Ada<td>Oslo<td>{button(6, "Edit")}</table>{button(7, "", 'style="width:30px;height:30px"')}
        {button(8, "Pay ${x}, &quot;now&quot;: #1")}<div id=host></div><iframe src=/frame></iframe>
        <script>host.attachShadow({{mode:'open'}}).innerHTML = `{button(9, "Deep")}`</script>"""
    with Site({"/": page, "/frame": button(10, "Edit")}) as site:
        listed = json.loads(unstuck("inspect", site.url, "--json", "--picture", "page.png").stdout)
        steps = [{"click": each["target"], "timeout": 3} for each in listed if each["kind"] == "control"]
        steps += [yaml.safe_load(f"{{{each['step']}}}") for each in listed if each["kind"] != "control"]
        (unstuck.folder / "task.yaml").write_text(json.dumps({"start": site.url, "steps": steps}))
        result = product.solve(Run({}, [], Truth(), args=["--strict"]), site.url, unstuck.folder).result
    assert result["status"] == "passed" and sorted(int(each["n"]) for each in site.writes) == list(range(11))
    assert result["outputs"]["message"] == "Stock is low" and result["outputs"]["rows"][1]["City"] == "Oslo"
    targets = [each["target"] for each in listed]
    assert (
        {"text": "Edit", "in": "Oslo"} in targets and {"text": "Open", "in": "South"} in targets and "Deep" in targets
    )
    assert (124, 58, 237) in {colour for _, colour in Image.open(unstuck.folder / "page.png").getcolors(99999)}


def test_inspecting_a_task_holds_its_writes_unless_told_otherwise(unstuck):
    with Site(SHOP) as site:
        task = unstuck.write(site, f"[{LOGIN}, {{click: {{text: Ship, in: A-2}}}}, {{click: Save}}]")
        listed = unstuck("inspect", task, "--at", "4")
        assert (
            "{text: Ship, in: A-5}" in listed.stdout
            and "15 more rows" in listed.stdout
            and "Plain | Urgent" in listed.stdout
        )
        held = unstuck("inspect", task, "--at", "5", "--find", "A-17")
        assert held.returncode == 1 and "--no-dry-run" in held.stderr and changes(site) == []
        assert "in: A-17" in held.stdout and "A-5" not in held.stdout
        assert "Order A-2 was shipped" in unstuck("inspect", task, "--at", "5", "--no-dry-run").stdout
        assert "no step 9" in unstuck("inspect", task, "--at", "9").stderr
    assert changes(site) == [{"to": "ship", "n": "2"}]


def test_a_dry_run_says_why_it_held_a_link_and_what_it_left_untried(unstuck):
    link = '<p>Use <b>Create this page</b>.</p><a href="/edit?id=1" accesskey=e title="Create this page [e]">'
    link += '<i style="padding:9px"></i></a>'
    with Site({"/": link, "/edit": "<h1>Editor</h1>"}) as site:
        task = unstuck.write(site, "[{click: Create this page}, {expect: Editor}]")
        held = unstuck("run", task, "--dry-run").stderr
        assert "`reads: [GET /edit]`" in held and "held write: step 2." in held and len(site.requests) == 1
        (file := unstuck.folder / task).write_text(f"reads: [GET /edit]\n{file.read_text()}")
        assert 'ok   2 expect the text "Editor"' in unstuck("run", task, "--dry-run").stderr


class Screen:
    """A real terminal, as its user sees it."""

    def __init__(self, process):
        self.process, self._screen = process, pyte.Screen(150, 200)
        self._stream = pyte.Stream(self._screen)

    @property
    def lines(self):
        return [line.rstrip() for line in self._screen.display if line.strip()]

    def wait_for(self, is_there):
        deadline = time.monotonic() + 60
        while not is_there():
            assert time.monotonic() < deadline, "\n".join(self.lines)
            try:
                self._stream.feed(self.process.read_nonblocking(9999, 0.1))
            except pexpect.TIMEOUT:
                continue

    def press(self, keys, prompt):
        self.process.send(keys)
        self.wait_for(lambda: self._screen.display[self._screen.cursor.y].strip() == prompt)

    def enter(self, keys, reply, prompt=">"):
        count = "\n".join(self.lines).count(reply)
        self.process.send(f"{keys}\r")
        self.wait_for(lambda: "\n".join(self.lines).count(reply) > count and self.lines[-1] == prompt)


@contextmanager
def terminal(unstuck, *args):
    environment = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    options = {"cwd": unstuck.folder, "env": environment, "dimensions": (200, 150), "encoding": "utf-8"}
    with pexpect.spawn(unstuck.program, list(args), **options) as process:
        screen = Screen(process)
        screen.wait_for(lambda: screen.lines[-1:] == [">"])
        yield screen


def test_a_task_is_written_at_a_terminal_and_then_runs(unstuck):
    with Site(SHOP) as site:
        with terminal(unstuck, "shell", f"{site.url}/") as screen:
            screen.press("fill: Us\t", "> fill: User, with:")
            screen.enter("ada", 'fill "User"')
            screen.enter(f"fill: Password, with: {PASSWORD}", "•••")
            screen.enter("click: Log on", 'nearest targets are "Log in"')
            screen.press("\x1b[A", "> click: Log on")
            screen.enter("\x7f\x7fin", "proposed  expect: Orders")
            screen.enter("fill: Note, with: first try", 'fill "Note"')
            screen.enter("undo", "The page is back")
            screen.press("select: Kind, option: Ur\t", "> select: Kind, option: Urgent")
            screen.enter("", 'select "Kind"')
            screen.enter("hold on", "held", "held>")
            screen.enter("click: Save", 'POST /note with Kind: "Urgent"', "held>")
            assert changes(site) == []
            screen.enter("undo", "The page is back", "held>")
            screen.enter("hold off", "send their writes")
            screen.enter("click: Save", "proposed  expect: was saved")
            screen.enter("expect", "Kept: click: Save, expect: was saved")
            screen.enter("save note.yaml", "Set PASSWORD")
            screen.process.sendeof()
            screen.process.expect(pexpect.EOF, timeout=30)
        assert not find_leak(PASSWORD, unstuck.folder, "")
        assert '+fill: Password, with: "${PASSWORD}"' in (unstuck.folder / ".unstuck/shell-history").read_text()
        assert unstuck("run", "note.yaml", "--strict").returncode == 0
    assert changes(site) == [{"to": "note", "note": "", "kind": "Urgent"}] * 2


def test_piped_lines_that_go_wrong_lose_nothing_and_send_nothing_twice(unstuck):
    lines = ["hello", "save x.yaml", "fill: User, with: ada", "fill: Password, with: ${PASSWORD}", "click: Log in"]
    lines += [
        "click: Ship",
        "click: {text: Ship, in: A-3}, expect: Posted, timeout: 1",
        "expect: Orders",
        "save mine.yaml",
    ]
    (unstuck.folder / "mine.yaml").write_text("mine")
    with Site(SHOP) as site:
        done = unstuck("shell", f"{site.url}/", answers="\n".join(lines))
    assert done.returncode == 0 and changes(site) == [{"to": "ship", "n": "3"}]
    assert (unstuck.folder / "mine.yaml").read_text() == "mine" and "20 different elements" in done.stdout
    task = yaml.safe_load(done.stdout.partition("These lines were not saved:\n")[2])
    assert task["secrets"] == ["PASSWORD"]
    assert task["steps"][3:] == [{"click": {"text": "Ship", "in": "A-3"}, "timeout": 1}, {"expect": "Orders"}]


LOOP = """start: {url}/orders
steps:
  - for_each: [A-1, A-2, A-3]   # tonight's
    as: order
    steps:
      # the button in its row
      - click: {{text: {label}, in: "${{order}}"}}
        expect: {expect}
        timeout: 1
"""


def paused(unstuck, site, *lines, label="Ship", expect="was shipped", flag="--pause-on-failure"):
    (task := unstuck.folder / "task.yaml").write_text(LOOP.format(url=site.url, label=label, expect=expect))
    done = unstuck("run", "task.yaml", "--strict", flag, answers="\n".join(lines))
    return done, task.read_text(), [each["n"] for each in site.writes]


def test_a_step_is_mended_at_its_failure_for_every_round_and_in_the_file(unstuck):
    with Site(SHOP) as site:
        lines = "click: {text: Ship, in: A-1}", "expect", "replace"
        done, text, shipped = paused(unstuck, site, *lines, label="Dispatch")
    assert done.returncode == 0 and shipped == ["1", "2", "3"], done.stderr
    assert text == LOOP.format(url=site.url, label="Ship", expect="was shipped").replace("        timeout: 1\n", "")


def test_a_mend_that_names_one_row_is_not_written_into_a_loop(unstuck):
    with Site(SHOP) as site:
        done, text, shipped = paused(unstuck, site, "click: {text: Ship, nth: 1}", "replace", "quit", label="Dispatch")
    assert done.returncode == 1 and shipped == ["1"] and "Dispatch" in text and "names one row" in done.stderr


def test_a_wrong_expect_is_mended_without_a_second_click(unstuck):
    with Site(SHOP) as site:
        done, text, shipped = paused(unstuck, site, "expect: was shipped", "save", "replace", expect="Dispatched")
    assert done.returncode == 0 and shipped == ["1", "2", "3"] and "expect: was shipped" in text, done.stderr
    assert text.count("click") == 1


def test_a_short_value_typed_in_a_loop_is_written_as_its_variable(unstuck):
    with Site(SHOP) as site:
        loop = '{for_each: [2, 7], steps: [{fill: Count, with: "${item}", timeout: 1}, {click: Save}]}'
        task = unstuck.write(site, f"[{{goto: /orders}}, {loop}]")
        done = unstuck("run", task, "--strict", "--pause-on-failure", answers="fill: Note, with: 2\nreplace")
    assert [each["note"] for each in site.writes] == ["2", "7"], done.stderr


@pytest.mark.parametrize(
    ("lines", "code", "shipped"),
    [
        (["click: {text: Ship, in: A-1}", "continue"], 0, "123"),
        (["hold on", "next", "skip"], 0, "13"),
        ([], 1, ""),
        (["hover: {text: Ship, in: A-1}", "continue"], 0, "123"),
        (["hold on", "click: {text: Ship, in: A-1}", "replace", "undo", "continue"], 0, "123"),
    ],
)
def test_a_pause_goes_on_as_it_is_told_and_repeats_no_typed_write(unstuck, lines, code, shipped):
    with Site(SHOP) as site:
        done, _, sent = paused(unstuck, site, *lines, flag="--pause-at=2")
    assert (done.returncode, sent) == (code, list(shipped)), done.stderr


def test_lines_are_added_to_a_task_with_their_secret_and_its_own_writes_stay_held(unstuck):
    with Site(SHOP) as site:
        task = unstuck.write(site, "[{fill: User, with: ada}]")
        lines = f"fill: Password, with: {PASSWORD}\nclick: Log in\nclick: Save\nsave"
        assert unstuck("shell", task, answers=lines, env={"PASSWORD": ""}).returncode == 0
        assert unstuck("shell", task, "--at", "4", answers="hold off\ncontinue").returncode == 0
        assert changes(site) == [] and not find_leak(PASSWORD, unstuck.folder, "")
        assert unstuck("run", task).returncode == 0
    assert len(changes(site)) == 1


def test_on_the_live_page_pointing_offers_a_step_and_taking_over_keeps_lines(unstuck, page):
    form = f"""<input aria-label=Note {at(100, 100)}>
        <button {at(100, 200)} onclick="send('note','Saved',{{note:q('input').value}})">Save</button>"""
    with Site({"/": form}) as site, running(unstuck, "shell", site.url, "--watch") as (process, address):
        page.goto(address)
        picture, position = spot(page, 110, 210)
        while not page.get_by_text("click: Save", exact=True).is_visible():
            picture.hover(position={"x": 200, "y": 9})
            picture.hover(position=position)
        click = take_over(page)
        click(110, 110)
        page.keyboard.type("a ${b}")
        hand_back(page)
        expect(page.get_by_role("log")).to_contain_text("Kept: fill: Note")
        while page.get_by_role("textbox", name="Answer").input_value() != "click: Save":
            picture.click(position=position)
        assert site.writes == []
        page.get_by_role("button", name="Send").click()
        page.get_by_role("button", name="expect", exact=True).click()
        expect(page.get_by_role("log")).to_contain_text("Kept: click: Save, expect: Saved")
        answer(page, "save note.yaml")
        page.get_by_role("button", name="quit").click()
        assert process.wait(60) == 0 and unstuck("run", "note.yaml", "--strict").returncode == 0
    assert site.writes == [{"to": "note", "note": "a ${b}"}] * 2


def test_playwrights_trace_is_written_with_a_warning(unstuck):
    with Site(SHOP) as site:
        done = unstuck("run", unstuck.write(site, f"[{LOGIN}]"), "--trace", "out/trace.zip")
    assert "Secrets are not masked" in done.stderr
    with zipfile.ZipFile(unstuck.folder / "out" / "trace.zip") as trace:
        assert b"/orders" in trace.read("trace.network")
