import json
from pathlib import Path

import pytest
import yaml

from unstuck.core.errors import TaskError
from unstuck.core.task import BrowserSettings, Condition, Confirm, Place, Step, Target
from unstuck.tasks import document, limits
from unstuck.tasks.loader import load_task, parse_answer

SAVE = Target(text="Save")
BACK = (Step("back"),)

STEPS = {
    "back": Step("back"),
    "back:": Step("back"),
    "scroll": Step("scroll", value="down"),
    "scroll: Top": Step("scroll", value="top"),
    "scroll: -300px": Step("scroll", value="-300"),
    "scroll: Save": Step("scroll", SAVE),
    "press: ctrl + a": Step("press", value="Control+a"),
    "press: Control++": Step("press", value="Control++"),
    "press: page down": Step("press", value="PageDown"),
    "wait: 500ms": Step("wait", value="0.5"),
    "wait: ${pause}": Step("wait", value="${pause}"),
    "expect: Saved # a note": Step("expect", expect=Condition("Saved")),
    "{expect: Saved, click: Save}": Step("click", SAVE, expect=Condition("Saved")),
    "{with: , fill: Save}": Step("fill", SAVE, ""),
    "click: {role: Link, in: A, nth: 2}": Step("click", Target(role="link", within="A", nth=2)),
    "{select: Save, option: A}": Step("select", SAVE, "A"),
    "{upload: Save, file: a.pdf}": Step("upload", SAVE, "a.pdf"),
    "{download: Save, to: a.pdf}": Step("download", SAVE, "a.pdf"),
    "{drag: A, to: Save}": Step("drag", Target("A"), destination=SAVE),
    "{extract: n, all: Save, scrolling: yes, match: (a), to: n.csv}": Step(
        "extract", SAVE, name="n", shape="all", scrolling=True, match="(a)", to="n.csv"
    ),
    "{ask: Code, as: c}": Step("ask", value="Code", name="c"),
    "{if: {gone: A}, then: [], else: [back]}": Step("if", condition=Condition(gone="A"), otherwise=BACK),
    "{repeat: [back], times: 3, until: A}": Step("repeat", steps=BACK, times=3, condition=Condition("A")),
    "{paginate: Save, steps: [back]}": Step("paginate", SAVE, steps=BACK),
    "{for_each: [01, {a: b}], steps: [back]}": Step("for_each", items=("01", {"a": "b"}), name="item", steps=BACK),
    "{for_each: a.csv, as: r, steps: [back]}": Step("for_each", value="a.csv", name="r", steps=BACK),
    "{reach: {visible: Save}, using: {A: 5}}": Step("reach", condition=Condition(visible=SAVE), using=(("A", "5"),)),
    "{click: Save, timeout: 2, optional: true, dialog: accept, confirm: {at: /h, text: A}}": Step(
        "click", SAVE, timeout=2, optional=True, dialog="accept", confirm=Confirm("/h", "A")
    ),
}

MISTAKES = [
    ("clik: Save", 3, "Did you mean `click`"),
    ("{clik: Save, expect: A}", 3, "Did you mean `click`"),
    ("{input: A, with: B}", 3, "Did you mean `fill`"),
    ("click Save", 3, "needs a colon"),
    ("click:Save", 3, "needs a colon"),
    ("click:", 3, "is empty"),
    ("click: A\n    timout: 2", 4, "Did you mean `timeout`"),
    ("expect: A\n    timout: 2", 4, "Did you mean `timeout`"),
    ("click: A\n    click: B", 4, "given twice (first on line 3)"),
    ("click: A\n    hover: B", 4, "two verbs"),
    ("click: A\n    in: B", 4, "part of the target"),
    ("click: {role: buton}", 3, "Did you mean `button`"),
    ("click: {css: a, xpath: //a}", 3, "both"),
    ("click: {text: A, nth: 0}", 3, "from 1"),
    ('click: {text: A, nth: "${n}"}', 3, "cannot hold a variable"),
    ("fill: A", 3, "needs `with`"),
    ("fill: A\n    value: B", 4, "Did you mean `with`"),
    ("with: A", 3, "no verb"),
    ("fill: A\n      with: B", 4, "Line up"),
    ("{fill: A, with: Smith, John}", 3, "A comma ends a value"),
    ("{fill: A, with: ${x}}", 3, "unquoted `${…}`"),
    ("fill: A\n    with: ${x", 4, "literal"),
    ("fill: A\n    with: !now", 4, "tag"),
    ("fill: A\n    with: *x", 4, "alias"),
    ("fill: A\n    with: @ada", 4, "reserves"),
    ("fill: A\n    with: {{x}}", 4, "not {{name}}"),
    ("fill: A\n\twith: B", 4, "tab"),
    ('fill: A\n    with: "C:\\data"', 4, "backslash"),
    ("click:\n      css: #id", 4, "starts a comment"),
    ("click: {css: #id}\n  - back", 3, "starts a comment"),
    ("click: Order #1042", 3, "starts a comment"),
    ("click: “Save”", 3, "curly"),
    ('click: "Save\n  - back', 3, "never closed"),
    ("click: {text: A\n  - click: B", 3, "does not close"),
    ("expect: Total: 5", 3, "holds a colon"),
    ("expect: {css: a}", 3, "under `visible`"),
    ("click: A\x07", 3, "U+0007"),
    ("back\n```", 4, "code fence"),
    ("fill:\xa0A\n    with: B", 3, "no-break space"),
    ("press: Entr", 3, "Did you mean `Enter`"),
    ("press: A+B", 3, "held down"),
    ("wait: soon", 3, "seconds"),
    ("{click: A, timeout: 30000}", 3, "not milliseconds"),
    ("{extract: n, from: A, match: (a}", 3, "regular expression"),
    ("{extract: n, from: A, all: A}", 3, "only one"),
    ("{extract: n, from: A, to: n.ods}", 3, ".csv, .xlsx or .json"),
    ("{repeat: [back]}", 3, "`times`, `until`"),
    ("{for_each: orders, steps: [back]}", 3, "a list, a CSV file"),
    ("{click: A, confirm: {at: /h}}", 3, "needs `text`"),
    ("do: Book a table", 3, "needs `expect`"),
    ("include: nowhere.yaml", 3, "no file"),
    ("include: task.yaml", 3, "cycle"),
    ("back\nallow: [cookies]", 4, "`terms`"),
    ("back\nsecret: [A]", 4, "Did you mean `secrets`"),
    ("back\n---\nsteps: [back]", 5, "second document"),
]


@pytest.fixture(params=["fastest", "python"])
def each_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(document, "_LOADER", yaml.SafeLoader)


@pytest.mark.parametrize(("text", "step"), STEPS.items())
def test_steps(load, each_parser, text, step):
    assert load(f"steps:\n  - {text}\n").steps == (step,)


@pytest.mark.parametrize(("text", "line", "words"), MISTAKES)
def test_mistakes_name_their_line_and_fix(load, each_parser, text, line, words):
    with pytest.raises(TaskError) as caught:
        load(f"steps:\n  - back\n  - {text}\n")
    assert words in str(caught.value)
    assert caught.value.place == f"task.yaml:{line}"
    assert caught.value.fix


@pytest.mark.parametrize("typed", ["01234", "NO", "1.10", "12:30", "~", "null", "1e3", "2024-01-02", "a#b", ""])
def test_values_stay_as_typed(load, typed):
    task = load(f"vars:\n  v: {typed}\nsteps:\n  - fill: A\n    with: {typed}\n")
    assert task.steps[0].value == task.vars["v"] == typed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_ends(load, encoding):
    task = load("steps:\r\n  - click: Café’s €\r\n".encode(encoding))
    assert (task.name, task.steps[0].target.text, task.steps[0].place) == ("task", "Café’s €", Place("task.yaml", 2))


@pytest.mark.parametrize("content", [b"", b"- back", b"name: a", b"PK\x03\x04", b"\x89PNG\0\1", b"\xc3\xa9 \xe9"])
def test_files_that_are_no_task(load, content):
    with pytest.raises(TaskError, match=r"^task\.yaml"):
        load(content)


def test_json_with_tabs_and_surrogate_pairs(load, each_parser):
    text = json.dumps({"steps": [{"fill": "A", "with": "😀 \\ud83d"}]}, indent="\t")
    assert load(text).steps[0].value == "😀 \\ud83d"


def test_anchors_and_merges(load):
    task = load("x-slow: &slow {timeout: 9, optional: true}\nsteps: [&a {<<: *slow, click: Save, timeout: 3}, *a]")
    assert task.steps == (Step("click", SAVE, timeout=3, optional=True),) * 2


def test_includes_are_relative_and_merge_under_the_parent(load):
    Path("parts").mkdir()
    Path("parts/a.yaml").write_text("vars: {x: inner, y: inner}\nsecrets: [KEY]\nsteps: [{include: b.yaml}]")
    Path("parts/b.yaml").write_text("\n- back")
    task = load("steps: [{include: parts/a.yaml}, {include: parts/a.yaml}]\nvars: {x: outer}")
    assert (task.vars, task.secrets) == ({"x": "outer", "y": "inner"}, ("KEY",))
    assert task.steps[1].steps == (Step("include", value="b.yaml", steps=BACK),)
    assert task.steps[1].steps[0].steps[0].place == Place("parts/b.yaml", 2)


def test_a_missing_file_suggests_its_neighbour(load):
    load("steps: [back]")
    with pytest.raises(TaskError, match=r"Did you mean `task\.yaml`"):
        load_task("task.yml")


def test_ten_thousand_steps_are_within_the_limits(load):
    assert len(load("steps:\n" + "  - {fill: {text: A, in: B}, with: C, expect: D}\n" * 10_000).steps) == 10_000


@pytest.mark.parametrize(
    "text",
    [
        "steps: " + "[" * 100_000,
        "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(900)),
        "steps: " + "[{times: 1, repeat: " * 35 + "[back]" + "}]" * 35,
        "#" * (limits.TASK_BYTES + 1),
    ],
    ids=["brackets", "doubling aliases", "deep aliases", "deep steps", "bytes"],
)
def test_limits(load, text):
    with pytest.raises(TaskError, match="limit"):
        load(text)


def test_includes_count_towards_the_limits(load):
    for number in range(25):
        Path(f"{number}.yaml").write_text(f"- include: {number + 1}.yaml\n" * 2)
    Path("25.yaml").write_text("- back\n" * 1000)
    with pytest.raises(TaskError, match="limit"):
        load("steps: [{include: 0.yaml}]")


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("click: Yes, I am sure\n", Step("click", Target("Yes, I am sure"))),
        ("- back", Step("back")),
        ("{fill: Save, with: 0123}", Step("fill", SAVE, "0123")),
        ("fill: Save, with: ${a}, b", Step("fill", SAVE, "${a}, b")),
        ('fill: Save, with: "a, to: b"', Step("fill", SAVE, "a, to: b")),
        ("click: {text: Save, in: A}, optional: true", Step("click", Target("Save", within="A"), optional=True)),
    ],
)
def test_answers(line, step):
    assert parse_answer(line) == step


@pytest.mark.parametrize("line", ["", "help me", "{click: A", "fill: A", "include: a.yaml"])
def test_bad_answers(line):
    with pytest.raises(TaskError) as caught:
        parse_answer(line)
    assert caught.value.fix


@pytest.mark.parametrize(
    ("written", "settings"),
    [
        ("", BrowserSettings()),
        ("{}", BrowserSettings()),
        ("{locale: de-DE, timezone: UTC, ignore_https_errors: yes}", BrowserSettings(True, "de-DE", "UTC")),
    ],
)
def test_browser_settings(load, written, settings):
    assert load(f"browser: {written}\nsteps: [back]").browser == settings


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("chromium", "Give a mapping of"),
        ("{timezone_id: UTC}", "Did you mean `timezone`?"),
        ("{timeout: 5}", "is not a key of `browser`"),
        ("{locale: de_DE}", "such as de or de-DE"),
        ("{locale: '${language}'}", "cannot hold a variable"),
        ("{timezone: new york}", "Did you mean `America/New_York`?"),
        ("{timezone: Europe/Berln}", "Did you mean `Europe/Berlin`?"),
        ("{timezone: '+02:00'}", "Write an IANA name"),
        ("{ignore_https_errors: maybe}", "Write true or false"),
    ],
)
def test_a_mistake_in_browser_settings(load, written, words):
    with pytest.raises(TaskError) as raised:
        load(f"steps: [back]\nbrowser: {written}")
    assert words in str(raised.value) and "task.yaml:2" in str(raised.value)
