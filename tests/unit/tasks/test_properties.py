import csv
import io
import json
import re
from urllib.parse import parse_qs, urlsplit

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unstuck.core.errors import TaskError
from unstuck.core.task import Condition, Confirm, Place, Step, Target
from unstuck.tasks.csv_reader import parse_table
from unstuck.tasks.data import step_from_data, step_to_data
from unstuck.tasks.document import parse_document
from unstuck.tasks.loader import parse_answer
from unstuck.tasks.steps import StepReader
from unstuck.tasks.variables import expand, expand_step, expand_url

quick = settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))

texts = st.text("ab01 #:,{}[]'\"\\\n\té😀\u2028\x85-&*!~", max_size=8)
words = texts.filter(str.strip) | st.sampled_from(["top", "300", "null", "NO", "${x}"])
targets = st.builds(Target, text=words) | st.builds(Target, css=words, within=words, nth=st.integers(1, 9))
conditions = st.builds(Condition, text=words) | st.builds(Condition, gone=words, visible=targets)


def steps_of(verb, **fields):
    common = {
        "expect": st.none() | conditions,
        "timeout": st.none() | st.floats(1e-7, 3600),
        "optional": st.booleans(),
        "confirm": st.none() | st.builds(Confirm, words, words),
    }
    return st.builds(Step, st.just(verb), **(common | fields))


def nested(inner):
    body = st.lists(inner, min_size=1, max_size=2).map(tuple)
    items = st.lists(texts | st.dictionaries(texts, texts, max_size=2), max_size=2).map(tuple)
    return st.one_of(
        steps_of("if", condition=conditions, steps=st.just(()), otherwise=body),
        steps_of("for_each", items=items, name=st.just("row"), steps=body),
        steps_of("repeat", steps=body, times=st.integers(1, 9)),
    )


steps = st.recursive(
    st.one_of(
        steps_of("back"),
        steps_of("expect", expect=conditions),
        steps_of("scroll", target=targets),
        steps_of("fill", target=targets, value=texts),
        steps_of("drag", target=targets, destination=targets),
        steps_of("extract", target=targets, name=st.just("n"), shape=st.sampled_from(["from", "all", "table"])),
        steps_of("reach", condition=conditions, using=st.tuples(st.tuples(words, texts))),
    ),
    nested,
    max_leaves=3,
)


@quick
@given(steps)
def test_a_step_survives_data_json_and_yaml(step):
    data = step_to_data(step)
    assert step_from_data(json.loads(json.dumps(data))) == step
    for text in (json.dumps(data), json.dumps(data, ensure_ascii=False), yaml.safe_dump(data)):
        assert StepReader().step(parse_document(text, "task")) == step


def test_a_stored_include_keeps_its_steps():
    step = Step("include", value="a.yaml", steps=(Step("back"),))
    assert step_from_data(step_to_data(step)) == step


@settings(quick, max_examples=400)
@given(
    st.lists(st.sampled_from(["click: ", "fill: ", "with: ", "<<: ", "&a ", "*a", "${", *"a{}[],:#'\"\\\n\t -?|%!\r"]))
)
def test_any_answer_is_a_step_or_a_task_error(tokens):
    try:
        assert parse_answer("".join(tokens)).verb in ("click", "fill")
    except TaskError as error:
        assert error.cause and error.fix


@quick
@given(st.text("ab${}", max_size=12), st.text(max_size=12))
def test_values_arrive_unchanged(literal, value):
    assert expand(literal.replace("${", "$${") + " ${v}", {"v": value}, Place()) == f"{literal} {value}"
    query = urlsplit(expand_url("http://h/?q=${v}&r=1", {"v": value}, Place())).query
    assert parse_qs(query, keep_blank_values=True) == {"q": [value], "r": ["1"]}
    assert re.fullmatch(expand_step(Step("extract", match="(${v})"), {"v": value}).match, value)


@quick
@given(st.lists(st.tuples(words, texts, texts), max_size=5), st.sampled_from(",;\t|"), st.booleans())
def test_written_tables_read_back(rows, delimiter, titled):
    buffer = io.StringIO()
    title = [["Report"], []] if titled else []
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows([*title, ["x", "y", "z"], *rows])
    assert [tuple(row.values()) for row in parse_table(buffer.getvalue(), "a.csv").rows] == rows


@settings(quick, max_examples=300)
@given(st.text('ab,;\t" \n', max_size=30))
def test_any_table_is_regular_or_refused(text):
    try:
        table = parse_table(text, "a.csv")
    except TaskError as error:
        assert re.fullmatch(r"a\.csv:\d+", error.place)
    else:
        assert all(tuple(row) == table.columns for row in table.rows)
