"""Recordings mean what they mean to @puppeteer/replay and to Selenium IDE."""

import json

import pytest

from unstuck.recordings import drafts, load_each, task_of


def read(path, content):
    path.write_text(json.dumps(content))
    task_of(draft := drafts(path)[0], with_gaps=True)
    return draft


@pytest.fixture
def chrome(tmp_path):
    return lambda *steps: read(tmp_path / "flow.json", {"steps": [{"type": "navigate", "url": "http://a/"}, *steps]})


def commands(lines):
    """A leading ! switches a command off as version 4 of the IDE does."""
    keys = ("command", "target", "value")
    return [dict(zip(keys, each.lstrip("!").split("|"), strict=False), skip=each[0] == "!") for each in lines]


@pytest.fixture
def selenium(tmp_path):
    def convert(*lines):
        tests = [
            {"id": "main", "name": "main", "commands": commands(lines)},
            {"id": "pay", "name": "pay", "commands": commands(["click|id=pay"])},
        ]
        return read(tmp_path / "a.side", {"url": "http://a/app/home", "tests": tests, "suites": [{"tests": ["main"]}]})

    return convert


@pytest.mark.parametrize(
    ("keys", "pressed"), [(["ControlLeft", "a"], ["Control+a"]), (["\r"], ["Enter"]), (["\n"], ["Enter"])]
)
def test_chromes_key_names(chrome, keys, pressed):
    steps = chrome(*({"type": "keyDown", "key": each} for each in keys)).steps[1:]
    assert [each.get("press") for each in steps] == pressed


@pytest.mark.parametrize(
    "chain", [["aria/Orders", "button"], ["aria/Orders", 'aria/[role="checkbox"]'], ["text/Orders", "button"]]
)
def test_an_ancestor_in_a_chain_is_not_the_target(chrome, chain):
    assert chrome({"type": "click", "selectors": [chain, ["#own"]]}).steps[1] == {"click": {"css": "#own"}}


def test_an_element_is_scrolled_inside_an_ancestor_that_has_no_shadow_root(chrome):
    assert "shadowRoot ?? " in chrome({"type": "scroll", "selectors": [["main", "ul"]], "y": 9}).steps[1]["script"]


def test_an_empty_target_is_the_main_tab(chrome):
    assert chrome({"type": "keyDown", "key": "a", "target": ""}).steps[1:] == [{"press": "a"}]


def test_what_chrome_would_do_otherwise_is_reported(chrome):
    draft = chrome(
        {"type": "emulateNetworkConditions", "download": 0, "upload": 0, "latency": 0},
        {"type": "waitForElement", "selectors": ["li"], "count": 2, "attributes": {"class": "paid"}},
        {"type": "click", "selectors": ["#card"], "target": "http://b/frame"},
    )
    assert "offline" in draft.gaps[0][1] and "first match" in draft.notes[0] and "frame" in draft.notes[1]


@pytest.mark.parametrize(
    ("lines", "key", "values"),
    [
        (["open|login", "open|../x", "open|//b/c"], "goto", ["${base}/app/login", "${base}/x", "http://b/c"]),
        ([r"type|id=a| C:\\tmp${nbsp}x "], "with", ["C:\\tmp\xa0x"]),
        ([r"runScript|/\\d/.test(1)"], "script", [r"/\d/.test(1)"]),
        (["store|1|n", 'storeJson|["${n}"]|all'], "to", ["1", '["${n}"]', None]),
        (["sendKeys|id=a|${KEY_CTRL}a${KEY_CTRL}${KEY_DEL}"], "press", ["Control+a", "Delete"]),
        (["sendKeys|id=a|${KEY_SHIFT}a b${KEY_NULL}c"], "press", ["Shift+A", "Shift+Space", "Shift+B", None]),
        (["sendKeys|id=a|${KEY_NUMPAD1}${KEY_N2}${KEY_MUL}${KEY_EQUALS}"], "press", ["1", "2", "*", "="]),
        (["sendKeys|id=a|${KEY_CTRL}a", "sendKeys|id=a|b"], "fill", [None, {"css": "#a"}]),
        (["sendKeys|id=a|${KEY_TAB}${KEY_ENTER}"], "into", [{"css": "#a"}, None]),
        (["!run|pay", "!if|false", "echo|a", "!end"], "say", ["a"]),
        (["click|id=a", "!type|id=a|b"], "click", [{"css": "#a"}]),
        (["select|id=a|S", "click|css=.option-save"], "click", [None, {"css": ".option-save"}]),
        (["select|id=a|label=mostly-equals:S", "click|css=#a > option:nth-child(2)"], "option", ["S"]),
        (["do", "echo|a", "repeatIf|true|2000"], "times", [2000]),
        (["store|2|rounds", "times|${rounds}", "echo|a", "end"], "as", [None, "_rounds", "_round"]),
        (["selectFrame|index=0", r"selectFrame|index=..\1\2", "click|id=a"], "frame", [["1", "2"]]),
        (["verifyAlert|Saved"], "soft", [True]),
    ],
)
def test_seleniums_commands(selenium, lines, key, values):
    assert [step.get(key) for step in selenium(*lines).steps] == values


@pytest.mark.parametrize(
    "line",
    [
        "clickAt|id=a|${x},${y}",
        "sendKeys|id=a|${KEY_SHIFT}${name}",
        "select|id=a|label=regexp:S.*",
        "sendKeys|id=a|ada${KEY_TAB}b",
        "sendKeys|id=a|${KEY_HOME}b",
    ],
)
def test_a_command_that_would_do_something_else_is_a_gap(selenium, line):
    assert selenium(line).gaps


def test_what_selenium_may_do_otherwise_is_reported(selenium, tmp_path):
    selenium("select|id=a|index=1", "if|true", "selectFrame|index=0", "click|id=b", "end")
    index, frame, left_out = load_each(tmp_path / "a.side")[0].notes
    assert "from 0" in index and "another frame" in frame and "`pay` is in no suite" in left_out
