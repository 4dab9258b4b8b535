"""Rules about the shape of the code."""

import ast
import graphlib
import sys
from collections import Counter, defaultdict
from dataclasses import FrozenInstanceError, fields
from pathlib import Path

import grimp
import pytest

import unstuck
from fixtures.fake_page import Control, Page
from tests.unit.agent.fake_run import play, post, show
from unstuck.agent.goal import Goal
from unstuck.agent.progress import Dispatch
from unstuck.agent.verbs import ACTIONS, start
from unstuck.agent.view import View
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.task import Step
from unstuck.engine.step_runner import achieve
from unstuck.engine.verbs import CONTROL_VERBS
from unstuck.tasks.grammar import VERBS


@pytest.fixture(scope="module")
def imports():
    """Each module with those that it imports, inside functions and under TYPE_CHECKING too."""
    graph = grimp.build_graph("unstuck", exclude_type_checking_imports=False, cache_dir=None)
    assert {"unstuck.agent.world", "unstuck.metacog.monitor", "unstuck.recovery.cases"} <= graph.modules
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def source_of(module):
    path = Path(unstuck.__file__).parents[1].joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


def test_each_verb_is_in_exactly_one_table():
    # `do` is added when a run is assembled. The engine uses `test` and `peek`, which a task cannot.
    assert Counter([*ACTIONS, *CONTROL_VERBS, "do"]) == Counter([*VERBS, "test", "peek"])


def test_there_is_no_import_cycle(imports):
    # A cycle raises CycleError, which lists its modules.
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(imports)


def test_no_two_classes_share_a_name(imports):
    modules = defaultdict(list)
    for module in imports:
        for node in ast.walk(ast.parse(source_of(module))):
            if isinstance(node, ast.ClassDef):
                modules[node.name].append(module)
    assert modules["World"] == ["unstuck.agent.world"]
    assert {name: found for name, found in modules.items() if len(found) > 1} == {}


INPUT_METHODS = {
    "goto",
    "reload",
    "go_back",
    "go_forward",
    "click",
    "dblclick",
    "tap",
    "press",
    "type",
    "fill",
    "check",
}
INPUT_METHODS |= {"select_option", "set_input_files", "set_files", "dispatch_event", "hover", "insert_text", "focus"}
INPUT_SCRIPTS = {"setValue", "paste", "choose", "takeFocus", "blur", "saveBlob"}


def is_input(node):
    """A use of Playwright's mouse or keyboard, one of its input methods, or a page script that enters a value."""
    if isinstance(node, ast.Attribute):
        return node.attr in ("mouse", "keyboard", "touchscreen")
    if not (isinstance(node, ast.Await) and isinstance(call := node.value, ast.Call)):
        return False
    receiver, _, method = ast.unparse(call.func).rpartition(".")
    if method in ("call", "call_all"):
        return any(isinstance(each, ast.Constant) and each.value in INPUT_SCRIPTS for each in call.args)
    return (
        method in INPUT_METHODS
        and "actuator" not in receiver.lower()
        and receiver not in ("fields", "self._late_writes")
    )


def test_only_the_actuator_clicks_types_or_navigates(imports):
    acting = {module for module in imports if any(map(is_input, ast.walk(ast.parse(source_of(module)))))}
    assert acting == {"unstuck.agent.browser.actuator"}


GOAL = Goal(Step("back"), "1")


@pytest.mark.parametrize(
    "value",
    [GOAL, start(GOAL), Dispatch(View(), 0, Permit(Scope.NOTHING)), View()],
    ids=lambda each: type(each).__name__,
)
def test_a_steps_state_refuses_assignment(value):
    for each in fields(value):
        with pytest.raises(FrozenInstanceError):
            setattr(value, each.name, None)


def modules_run_by_steps(folder, page):
    """The result of a click on the page, and the modules whose functions ran while a step was under way."""
    modules, open_steps = set(), set()

    def note(frame, event, _):
        # A coroutine is called each time that it resumes, and returns each time that it waits.
        if frame.f_code is achieve.__code__ and event in ("call", "return"):
            (open_steps.add if event == "call" else open_steps.discard)(frame)
        elif event == "call" and open_steps:
            modules.add(frame.f_globals.get("__name__", ""))

    earlier = sys.getprofile()
    sys.setprofile(note)
    try:
        return play(folder, page, "{click: Save, expect: Saved}").result, modules
    finally:
        sys.setprofile(earlier)


@pytest.mark.parametrize("healthy", [True, False])
def test_only_a_stuck_click_runs_the_code_for_handing_over(tmp_path, healthy):
    save = Control("Save", post("/save", then=show("Saved" if healthy else "Not saved")))
    result, modules = modules_run_by_steps(tmp_path, Page("Profile", [save]))
    assert result.passed is healthy and "unstuck.agent.actions.click" in modules
    assert any(each.startswith("unstuck.human") for each in modules) is not healthy
