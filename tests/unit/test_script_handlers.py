import pytest

from unstuck.core.task import Place
from unstuck.scripts import handlers

LONG = "a(); b(); c(); "


def is_handled(tmp_path, source, timeout=None):
    """`call()` is Playwright's, and `job()` leads to it."""
    (file := tmp_path / "script.py").write_text(source)
    lines = list(enumerate(source.splitlines(), 1))
    found = [number for mark in ("call()", " job()") for number, line in lines if mark in line and "def" not in line]
    return handlers.is_handled([Place(str(file), number) for number in found], timeout)


@pytest.mark.parametrize(
    ("source", "timeout"),
    [
        ("try:\n call()\nexcept TimeoutError:\n pass", None),
        ("try:\n call()\nexcept (KeyError, playwright.Error) as error:\n print(error)", None),
        ("with contextlib.suppress(Error):\n call()", None),
        (f"with pytest.raises(Error):\n {LONG}call()", None),
        (f"try:\n {LONG}call()\nexcept:\n pass", 2),
        ("def job():\n call()\ntry:\n job()\nexcept Exception:\n pass", 2),
        ("job = lambda: call()\ntry:\n job()\nexcept Error:\n pass", None),
    ],
)
def test_a_failure_that_the_script_is_prepared_for(tmp_path, source, timeout):
    assert is_handled(tmp_path, source, timeout)


@pytest.mark.parametrize(
    ("source", "timeout"),
    [
        ("call()", 2),
        ("try:\n call()\nfinally:\n close()", 2),
        ("try:\n call()\nexcept KeyError:\n pass", 2),
        ("try:\n call()\nexcept Error:\n screenshot()\n raise", 2),
        ("try:\n call()\nexcept Error:\n sys.exit(1)", None),
        ("try:\n call()\nexcept Error as error:\n print(error.incident)", 2),
        ("try:\n other()\nexcept Error:\n call()", 2),
        (f"try:\n {LONG}call()\nexcept Exception:\n log()", None),
        ("def job():\n call()\ntry:\n job()\nexcept Exception:\n log()", None),
        ("try: call(", 2),
    ],
)
def test_a_failure_that_would_still_end_the_job(tmp_path, source, timeout):
    assert not is_handled(tmp_path, source, timeout)


def test_only_an_assertion_in_the_same_function_checks_a_call(tmp_path):
    (file := tmp_path / "script.py").write_text("def a():\n call()\ndef b():\n call()\n assert ok\n call()")
    assert [handlers.asserts_from([Place(str(file), line)]) for line in (2, 4, 6)] == [False, True, False]
