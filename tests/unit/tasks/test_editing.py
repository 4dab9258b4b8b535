import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.task import Step, Target
from unstuck.heals import changes
from unstuck.human.offers import one_line
from unstuck.shell.write_back import TaskFiles
from unstuck.tasks.data import step_to_data
from unstuck.tasks.loader import load_task, parse_answer

STEPS = [{"click": "One"}, {"fill": "Two", "with": "2"}, "back", {"click": "One"}]
LAYOUTS = {
    "block": "steps:\n  - click: One  # 1st\n  # second\n  - fill: Two\n    with: 2\n  - back\n  - click: One\n",
    "flush": "secrets:\n- OLD\nsteps:\n- click: One\n- {fill: Two, with: 2}\n- back\n-\n  click: One",
    "literal": "steps:\n  - click: One\n  - fill: Two\n    with: |-\n      2\n  - back\n  - click: One\nname: x\n",
    "flow": "steps: [{click: One}, {fill: Two, with: 2}, back,\n  {click: One}]\n",
    "json": json.dumps({"steps": STEPS}, indent="\t"),
}
NEW = [Step("fill", Target("a: b, #c", within="é"), "${NEW}"), Step("back")]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("replaces", [False, True])
def test_edits_in_turn_give_the_steps_that_the_run_goes_on_with(tmp_path, layout, encoding, newline, replaces):
    (file := tmp_path / "task.yaml").write_text(LAYOUTS[layout], encoding, newline=newline)
    task = load_task(file)
    files = TaskFiles(task)
    for step in (*task.steps, None):
        files.write(step, NEW, ["NEW"], replaces=replaces and bool(step))
    edited, text = load_task(file), file.read_bytes().decode(encoding)
    assert edited.steps == (*files.edited(task.steps), *NEW) and edited.secrets == (*task.secrets, "NEW")
    assert text.count("\n") == text.count(newline) and ("# second" in text) == (layout == "block")
    assert layout != "json" or json.loads(text)


words = (
    st.lists(st.sampled_from([*"ab ,:#'\"{}[]\\é-", ", with: ", ", to: "]), min_size=1, max_size=8)
    .map("".join)
    .filter(lambda text: text == text.strip() != "")
)


@given(words, words, words)
def test_an_offered_step_reads_back_as_itself(name, row, value):
    step = Step("fill", Target(name, within=row), value)
    assert parse_answer(one_line(step_to_data(step))) == step
    assert (
        parse_answer(one_line(step_to_data(replace(step, value=None))).replace("with: null", "with: ${x}, y")).value
        == "${x}, y"
    )


def heal(file, **own):
    return {"file": str(file), "line": 2, "verb": "extract", "key": "from", "target": "Sum", "lead_in": [], **own}


def test_a_heal_edits_a_target_that_is_not_under_its_verb(tmp_path):
    (file := tmp_path / "task.yaml").write_text("steps:\n  - {extract: total, from: Sum}\n")
    (change,) = changes([heal(file, new_target="Total")])
    assert change.after == "steps:\n  - {extract: total, from: Total}\n"


@pytest.mark.parametrize(
    ("steps", "heals", "reason"),
    [
        ("{extract: t, from: Total}", [{"new_target": "Total"}], "has this edit already"),
        ("{extract: t, from: Other}", [{"new_target": "Total"}], "edited since"),
        ("{extract: t, from: Sum}", [{"new_target": "A"}, {"new_target": "B"}], "in different ways"),
        ("{click: More}, {extract: t, from: Sum}", [{"lead_in": [{"click": "More"}]}], "does that already"),
        ("{extract: t, from: Sum}, {extract: u, from: Sum}", [{"new_target": "A"}], "written alike"),
    ],
)
def test_a_heal_that_gives_no_edit_says_why(tmp_path, steps, heals, reason):
    (file := tmp_path / "task.yaml").write_text(f"steps:\n  [{steps}]\n")
    said = []
    assert changes([heal(file, **each) for each in heals], said.append) == []
    assert len(said) == 1 and reason in said[0]
