from pathlib import Path

import pytest

from unstuck.core.errors import TaskError
from unstuck.tasks.check import check_task


@pytest.fixture
def check(load):
    Path("orders.csv").write_text("reference,city\nA,B\n")
    return lambda text, strict=True, **names: check_task(load(text), names, strict_names=strict)


@pytest.mark.parametrize(
    "text",
    [
        'start: ${base}/\nvars: {base: "http://${HOST}"}\nsecrets: [HOST]\nsteps: [back]',
        'steps: [{for_each: orders.csv, as: o, steps: [{click: "${o.city}"}]}]',
        'steps: [{extract: rows, table: A}, {for_each: "${rows}", steps: [{click: "${item.Any}"}]}]',
        'steps: [{ask: Which, as: f}, {upload: A, file: "${f}"}]',
        "steps: [{download: A, to: new.csv}, {upload: A, file: ./new.csv}, {for_each: new.csv, steps: [back]}]",
        'steps: [{repeat: [{extract: n, from: A}], until: "${n}"}]',
    ],
)
def test_valid_tasks(check, text):
    assert check(text) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('vars: {city: A}\nsteps: [{click: "${ctiy}"}]', "task.yaml:2: ${ctiy} is not defined\n  Did you mean ${city}"),
        ('steps: [{click: "${n}"}, {extract: n, from: A}]', "${n} is not defined"),
        ('steps: [{for_each: [a], steps: [back]}, {click: "${item}"}]', "${item} is not defined"),
        ('steps: [{for_each: orders.csv, as: o, steps: [{click: "${o.ref}"}]}]', "no column `ref`"),
        ('steps: [{for_each: [{a: b}], steps: [{click: "${item.c}"}]}]', "no column `c`"),
        ('steps: [{extract: n, all: A}, {click: "${n}"}]', "is a list"),
        ("steps: [{for_each: order.csv, steps: [back]}]", "Did you mean `orders.csv`"),
        ('vars: {f: a.pdf}\nsteps: [{upload: A, file: "${f}"}]', "no file `${f}`"),
        ('vars: {t: soon}\nsteps: [{wait: "${t}"}]', "seconds"),
        ("name: A\nstart: localhost:8000\nsteps: [back]", "task.yaml:2: `start` is not"),
        ('vars: {base: ""}\nstart: ${base}/a\nsteps: [back]', "`start` is not"),
    ],
)
def test_mistakes(check, text, words):
    with pytest.raises(TaskError) as caught:
        check(text)
    assert words in str(caught.value)


def test_a_name_that_may_be_passed_later_is_one_warning(check):
    text = 'start: ${base}/\nsteps: [{goto: "${base}/a"}]'
    [warning] = check(text, strict=False)
    assert "--var base=" in warning
    assert check(text, base="http://localhost") == []


def test_a_near_miss_is_never_only_a_warning(check):
    with pytest.raises(TaskError, match="Did you mean"):
        check('secrets: [PASSWORD]\nsteps: [{fill: A, with: "${password}"}]', strict=False)
