"""What differs on Windows, simulated."""

import os
import sys
from types import SimpleNamespace

import pytest
import typer.core

from unstuck import cli
from unstuck.runs import inbox


def test_arguments_are_globbed_and_never_given_a_variables_value(tmp_path, monkeypatch, capsys):
    windows = SimpleNamespace(**{**vars(os), "name": "nt"})
    for module in (cli, typer.core):
        monkeypatch.setattr(module, "os", windows)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASSWORD", "kelp-forest")
    (tmp_path / "a.yaml").write_text("start: http://a.test/\nsteps: [{click: Go}]")
    assert cli.with_globs(["*.yaml", "0 2 * * *", "$$5"]) == ["a.yaml", "0 2 * * *", "$$5"]
    monkeypatch.setattr(sys, "argv", ["unstuck", "check", "${PASSWORD}.yaml"])
    monkeypatch.setattr(cli.gc, "set_threshold", lambda threshold: None)
    with pytest.raises(SystemExit):
        cli.main()
    said = "".join(capsys.readouterr())
    assert "${PASSWORD}.yaml" in said and "kelp" not in said


def test_answers_keep_their_order_when_the_clock_stands_still(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "time", SimpleNamespace(time_ns=lambda: 7))
    for text in "abc":
        inbox.Inbox(tmp_path).put({"text": text})
    assert [each["text"] for each in inbox.Inbox(tmp_path).take_all()] == list("abc")
