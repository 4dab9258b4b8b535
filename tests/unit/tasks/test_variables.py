import pytest

from unstuck.core.errors import TaskError
from unstuck.core.task import Place, Task
from unstuck.tasks.computed import DATE
from unstuck.tasks.loader import parse_answer
from unstuck.tasks.variables import expand, expand_step, expand_url, resolve_names

HERE = Place("task.yaml", 3)


def test_columns_literals_and_no_second_expansion():
    names = {"row": {"Unit price": "${n}", "No.": "7"}, "n": 2}
    assert expand("${row.Unit price} $${n} $5 ${ n } ${row.No.}", names, HERE) == "${n} ${n} $5 2 7"


def test_a_column_matches_in_another_case_unless_that_is_ambiguous():
    assert expand("${row.city}", {"row": {"CITY": "a"}}, HERE) == "a"
    with pytest.raises(TaskError, match="no column"):
        expand("${row.city}", {"row": {"CITY": "a", "City": "b"}}, HERE)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("click: ${wrd}", "Did you mean ${word}"),
        ("click: ${row.nme}", "Did you mean ${row.name}"),
        ("click: ${row}", "is a row"),
        ("click: ${list}", "is a list"),
        ("click: ${word.x}", "no columns"),
        ("press: ${word}", "not a key"),
        ("wait: ${word}", "seconds"),
        ('click: {text: Delete, in: "${blank}"}', "is empty"),
        ("expect: ${blank}", "is empty"),
    ],
)
def test_errors_show_no_values(answer, words):
    names = {"word": "hunter2", "row": {"name": "hunter2", "b": "hunter2"}, "list": ["hunter2"], "blank": " "}
    with pytest.raises(TaskError) as caught:
        expand_step(parse_answer(answer), names)
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("key", "template", "value", "expected"),
    [
        ("css", "[a='${v}']", "it's \\", "[a='it\\'s \\\\']"),
        ("css", "#${v}", "1a, b", "#\\31 a\\,\\ b"),
        ("css", "#row-${v}", "12", "#row-12"),
        ("css", "li:nth-child(${v})", "3", "li:nth-child(3)"),
        ("css", "${v}", "ul > li", "ul > li"),
        ("xpath", "//a[.='x ${v}']", "it's", '//a[.="x it\'s"]'),
        ("xpath", "//a[.='${v}']", "a'b\"", "//a[.=concat('a', \"'\", 'b\"')]"),
        ("xpath", "//a[@id=${v}]", "007", "//a[@id='007']"),
        ("xpath", "//tr[${v}]", "3", "//tr[3]"),
        ("xpath", "//tr[${v}]", "1] | //a[1", "//tr['1] | //a[1']"),
    ],
)
def test_selectors(key, template, value, expected):
    step = expand_step(parse_answer(f'click: {{{key}: "{template}"}}'), {"v": value})
    assert getattr(step.target, key) == expected


def test_only_query_and_fragment_are_encoded():
    names = {"base": "http://h/a", "q": "a&b #é"}
    assert expand_url("${base}/?q=${q}#${q}", names, HERE) == "http://h/a/?q=a%26b%20%23%C3%A9#a%26b%20%23%C3%A9"


def test_a_step_expands_its_own_texts_only():
    template = '{reach: {visible: "%s"}, using: {"%s": "%s"}, confirm: {at: "/?q=%s", text: "%s"}}'
    expanded = expand_step(parse_answer(template % (("${v}",) * 5)), {"v": "a b"})
    assert expanded == parse_answer(template % ("a b", "a b", "a b", "a%20b", "a b"))
    loop = parse_answer('{for_each: "${list}", steps: [{click: "${item}"}]}')
    assert expand_step(loop, {"list": ["a"]}) == loop


def test_vars_refer_to_vars_overrides_and_secrets():
    variables = {"url": "${base}/${KEY}", "base": "a", "same": "${list}", "list": ["${base}"]}
    names, secrets = resolve_names(Task("t", (), vars=variables, secrets=("KEY",)), {"base": "${b}"}, {"KEY": "k"})
    del names[DATE]
    assert names == {"url": "${b}/k", "base": "${b}", "same": ["${b}"], "list": ["${b}"], "KEY": "k"}
    assert secrets == {"KEY": "k"}


def test_an_overridden_secret_stays_secret():
    assert resolve_names(Task("t", (), secrets=("KEY",)), {"KEY": "k"}, {})[1] == {"KEY": "k"}


@pytest.mark.parametrize(("environ", "words"), [({}, "not set"), ({"KEY": ""}, "empty")])
def test_secrets_need_a_value(environ, words):
    with pytest.raises(TaskError, match=words):
        resolve_names(Task("t", (), secrets=("KEY",)), {}, environ)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"a": "${b}", "b": "${a}"}, "a -> b -> a"),
        ({"v0": "x"} | {f"v{n + 1}": f"${{v{n}}}" * 9 for n in range(20)}, "limit"),
        ({f"v{n}": f"${{v{n + 1}}}" for n in range(2000)}, "limit"),
    ],
)
def test_runaway_vars(variables, words):
    with pytest.raises(TaskError, match=words):
        resolve_names(Task("t", (), vars=variables), {}, {})
