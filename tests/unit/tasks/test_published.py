import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from unstuck.core.errors import TaskError
from unstuck.tasks import grammar, limits
from unstuck.tasks.schema import task_schema

DOCS = Path(__file__).parents[3] / "docs"
REFERENCE = (DOCS / "tasks.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)
VALIDATOR = jsonschema.Draft7Validator(task_schema())

GOOD = [
    *(verb.example for verb in grammar.VERBS.values()),
    "{fill: 3, with: }",
    "{scroll: 300, optional: yes, timeout: 5s}",
    "{wait: '${n}'}",
    "{expect: {visible: {role: link, nth: 2}}, timeout: 2}",
]
BAD = [
    "clik: A",
    "click",
    "click: {}",
    "click: [A]",
    "click: {role: buton}",
    "click: {css: a, xpath: b}",
    "click: {text: A, nth: 0}",
    "{click: A, hover: B}",
    "{click: A, dialog: maybe}",
    "{click: A, timeout: 0}",
    "{click: A, confirm: {at: B}}",
    "fill: A",
    "back: 2",
    "wait: soon",
    "extract: n",
    "{extract: a.b, from: A}",
    "{extract: n, from: A, all: B}",
    "{extract: n, from: A, to: n.xls}",
    "repeat: [back]",
    "{repeat: [], times: 2}",
    "{for_each: rows, steps: [back]}",
    "do: A",
    "{click: A, at: [1]}",
    "{click: A, holding: Tab}",
    "viewport: wide",
    "expect: {element: A, has: {colour: red}}",
    "back\nallow: [all]",
    "back\nstpes: []",
]


def test_the_published_schema_is_current():
    jsonschema.Draft7Validator.check_schema(task_schema())
    published = json.loads((DOCS / "task.schema.json").read_text())
    assert published == task_schema(), "run: python -m unstuck.tasks.schema > docs/task.schema.json"


@pytest.mark.parametrize("text", [*(f"steps:\n  - {step}" for step in GOOD), *EXAMPLES])
def test_schema_and_parser_both_accept(load, text):
    Path("login.yaml").write_text("- back")
    assert load(text).steps
    assert VALIDATOR.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("step", BAD)
def test_schema_and_parser_both_refuse(load, step):
    text = f"steps:\n  - {step}"
    with pytest.raises(TaskError):
        load(text)
    assert not VALIDATOR.is_valid(yaml.safe_load(text))


def test_the_reference_names_every_key_and_limit():
    options = [key for verb in grammar.VERBS.values() for key in verb.keys]
    keys = [*grammar.VERBS, *options, *grammar.COMMON_KEYS, *grammar.TARGET_KEYS, *grammar.CONDITION_KEYS]
    assert [key for key in keys if not re.search(f"`{key}[`:]", REFERENCE)] == []
    for name, figure in vars(limits).items():
        if name.isupper():
            assert (f"{figure // 1_000_000} MB" if name.endswith("BYTES") else f"{figure:,}") in REFERENCE
