"""Selenium IDE projects: their suites, their control flow, and tests that run others."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Container
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.recordings.draft import Draft, Unsupported, step_at
from unstuck.recordings.selenium_commands import Commands, name_of
from unstuck.recordings.source import SourceObject
from unstuck.tasks import limits
from unstuck.tasks.suggest import suggest

_CLOSERS = ("end", "else", "elseIf", "repeatIf")
_MAX_ITERATIONS = 1000


class Project:
    def __init__(self, root: SourceObject) -> None:
        self._root, self._tests = root, root.entries("tests")
        self.name = root.take("name", str, "").strip() or Path(root.place.file).stem
        self._runs = _without_subroutines(_planned_runs(root, self._tests), self._tests)
        if not self._runs:
            raise TaskError("the project has no tests", "Record one in Selenium IDE, and save the project.", root.place)

    def whole(self, only: str | None = None) -> Draft:
        if only is None:
            return self._note_left_out(self._draft(self.name, self._runs))
        return self._draft(f"{self.name}: {only}", [(self.named(only), False)])

    def sessions(self) -> list[Draft]:
        """Return one draft for each test, or for each group of tests that share a session."""
        groups: list[list[tuple[SourceObject, bool]]] = []
        for test, keeps_session in self._runs:
            groups += [] if keeps_session and groups else [[]]
            groups[-1].append((test, keeps_session))
        first, *rest = (
            self._draft(f"{self.name}: {', '.join(str(test.get('name')) for test, _ in each)}", each) for each in groups
        )
        return [self._note_left_out(first, but=_called_names(self._tests)), *rest]

    def _note_left_out(self, draft: Draft, but: Container[str] = ()) -> Draft:
        for test in self._tests:
            if str(test.get("name")) not in but and not any(test is run for run, _ in self._runs):
                words = f"`{test.get('name')}` is in no suite or needs a caller; see --test of `unstuck convert`"
                draft.note(test.place, words)
        return draft

    def named(self, name: str) -> SourceObject:
        names = {str(test.get("name")): test for test in self._tests}
        if name not in names:
            raise TaskError(f"the project has no test `{name}`", suggest(name, names), self._root.place)
        return names[name]

    def _draft(self, name: str, runs: list[tuple[SourceObject, bool]]) -> Draft:
        draft = Draft(name, self._root.place)
        commands = Commands(draft, self._root.take("url", str, ""))
        for index, (test, keeps_session) in enumerate(runs):
            steps = [step_at(test.place, {"new_session": ""})] if index and not keeps_session else []
            commands.start_test(fresh=not keeps_session)
            steps += _Flow(self, commands, [test]).steps() or [step_at(test.place, {"say": "The test is empty."})]
            steps[0].comment = "\n".join(
                filter(None, [f"Test: {test.get('name')}" * (len(runs) > 1), steps[0].comment])
            )
            draft.steps += steps
        return draft


def _planned_runs(root: SourceObject, tests: list[SourceObject]) -> list[tuple[SourceObject, bool]]:
    """Each test to run, and whether it continues the previous test's session. Without suites, all tests run."""
    by_id = {str(test.get("id")): test for test in tests}
    runs: list[tuple[SourceObject, bool]] = []
    for suite in root.entries("suites"):
        listed = [by_id[str(each)] for each in suite.take("tests", list, []) if str(each) in by_id]
        runs += [(test, bool(index and suite.get("persistSession"))) for index, test in enumerate(listed)]
    return runs or [(test, False) for test in tests]


def _without_subroutines(
    runs: list[tuple[SourceObject, bool]], tests: list[SourceObject]
) -> list[tuple[SourceObject, bool]]:
    """Drop tests that need variables from the tests that call them, since they cannot run alone."""
    called = _called_names(tests)
    return [run for run in runs if not (run[0].take("name", str, "") in called and _needs_variables(run[0]))] or runs


def _called_names(tests: list[SourceObject]) -> set[str]:
    commands = (command for test in tests for command in test.entries("commands"))
    return {str(command.get("target")) for command in commands if name_of(command) == "run"}


def _needs_variables(test: SourceObject) -> bool:
    commands = test.entries("commands")
    stored = {str(each.get(key)) for each in commands for key in ("value", "target", "windowHandleName")}
    used = re.findall(
        r"\$\{(?!KEY_|nbsp\})(\w+)", " ".join(f"{each.get('target')} {each.get('value')}" for each in commands)
    )
    return not set(used) <= stored


def _round_limit(command: SourceObject) -> int:
    value = command.take("value", str, "")
    return int(value) if re.fullmatch(r"0*[1-9][0-9]{0,7}", value[:20]) else _MAX_ITERATIONS


class _Flow:
    def __init__(self, project: Project, commands: Commands, callers: list[SourceObject], depth: int = 0) -> None:
        self._project, self._commands, self._callers, self._depth = project, commands, callers, depth
        self._remaining = deque(callers[-1].entries("commands"))

    def steps(self) -> list[SourceObject]:
        steps = self._block()
        if self._remaining:
            raise self._remaining[0].error(f"`{self._remaining[0]['command']}` closes nothing")
        return steps

    def _block(self) -> list[SourceObject]:
        steps: list[SourceObject] = []
        self._depth += 1
        while self._remaining and name_of(self._remaining[0]) not in _CLOSERS:
            command = self._remaining.popleft()
            self._commands.count(command, self._depth)
            try:
                made = self._structure(command)
                made = (
                    self._commands.read(command, self._remaining[0] if self._remaining else SourceObject(), steps)
                    if made is None
                    else made
                )
            except Unsupported as reason:
                made = [self._commands.draft.gap(command.place, f"`{command.get('command')}`: {reason}")]
            if made and (comment := command.take("comment", str, "")):
                made[0].comment = f"{comment}\n{made[0].comment}".strip()
            steps += made
        self._depth -= 1
        return steps

    def _structure(self, command: SourceObject) -> list[SourceObject] | None:
        name, target, value = name_of(command), command.take("target", str, ""), command.take("value", str, "")
        commands, place = self._commands, command.place
        keys: dict[str, Any]
        match name:
            case "if" | "elseIf":
                keys = {"if": commands.condition(target), "frame": commands.frame, "then": self._branch(command)}
                if (closer := self._closer(command, "end", "else", "elseIf"))["command"] == "elseIf":
                    self._depth += 1
                    commands.count(closer, self._depth)
                    keys["else"] = self._structure(closer)
                    self._depth -= 1
                elif closer["command"] == "else":
                    keys["else"] = self._body(command, "end")[0]
            case "while":
                test = commands.condition(target)
                loop = {
                    "repeat": self._body(command, "end")[0],
                    "until": {"not": test},
                    "times": _round_limit(command),
                    "frame": commands.frame,
                }
                keys = {"if": test, "frame": commands.frame, "then": [step_at(place, loop)]}
            case "do":
                body, closer = self._body(command, "repeatIf")
                until = {"not": commands.condition(closer.take("target", str, ""))}
                keys = {"repeat": body, "until": until, "times": _round_limit(closer), "frame": commands.frame}
            case "times" if re.fullmatch(r"[1-9][0-9]{0,8}", target):
                keys = {"repeat": self._body(command, "end")[0], "times": target}
            case "times":
                # Array.from rounds down, as the IDE does. The names keep clear of the test's own variables.
                script = f"return Array.from({{length: Number({commands.code(target)})}}, (_, n) => n)"
                loop = {"for_each": "${_rounds}", "as": "_round", "steps": self._body(command, "end")[0]}
                return [step_at(place, {"script": script, "as": "_rounds"}), step_at(place, loop)]
            case "forEach":
                keys = {
                    "for_each": f"${{{target}}}",
                    "as": commands.store(value),
                    "steps": self._body(command, "end")[0],
                }
            case "run":
                return self._called(target)
            case _:
                return None
        return [step_at(place, keys)]

    def _called(self, name: str) -> list[SourceObject]:
        try:
            test = self._project.named(name)
        except TaskError as error:
            raise Unsupported(error.cause) from None
        if any(test is each for each in self._callers) or len(self._callers) > limits.STEP_DEPTH:
            raise Unsupported(f"the test `{name}` runs itself")
        steps = _Flow(self._project, self._commands, [*self._callers, test], self._depth - 1).steps()
        for first in steps[:1]:
            first.comment = f"The steps of: {name}\n{first.comment}".strip()
        return steps

    def _branch(self, opener: SourceObject) -> list[SourceObject]:
        before, steps = self._commands.position, self._block()
        if self._commands.position != before:
            self._commands.draft.note(
                opener.place,
                f"`{opener['command']}` ends in another frame or with other windows, and later steps assume that it "
                "ran exactly once. Go back to the frame, and close its windows, before it ends",
            )
        return steps

    def _body(self, opener: SourceObject, closer: str) -> tuple[list[SourceObject], SourceObject]:
        return self._branch(opener) or [step_at(opener.place, {"wait": "0"})], self._closer(opener, closer)

    def _closer(self, opener: SourceObject, *names: str) -> SourceObject:
        if not self._remaining or self._remaining[0]["command"] not in names:
            raise opener.error(f"`{opener['command']}` has no `{names[0]}`")
        return self._remaining.popleft()
