import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixtures.agent_runs import GOAL, mixed_run, paging, standing_still, steps_of, wandering
from fixtures.site import Site
from unstuck import Monitor, SetupError
from unstuck.integrations.monitor import effects_of
from unstuck.integrations.traces import read_runs
from unstuck.metacog.sentinel.models import load_model


def line(name, kind, count=8):
    return json.dumps({"id": name, "goal": GOAL, "steps": list(steps_of(kind, count))})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_broken_line_is_named_and_the_rest_is_read(unstuck, encoding):
    lines = [line("a", paging), '{"id": "cut', "", '{"id": 1, "steps": [{}]}', line("b\x1b[2J", standing_still)]
    (unstuck.folder / "runs.jsonl").write_bytes("\r\n".join(lines).encode(encoding))
    done = unstuck("analyze", "runs.jsonl", "--json")
    assert done.returncode == 0 and "runs.jsonl:2" in done.stderr and "runs.jsonl:4" in done.stderr
    assert [[alert["step"] for alert in json.loads(row)["alerts"]] for row in done.stdout.splitlines()] == [[], [7]]
    table = unstuck("analyze", "runs.jsonl").stdout
    assert "1 of 2 runs" in table and "\x1b" not in table


def test_our_own_traces_are_read(unstuck):
    with Site({"/": "<button onclick='q(`b`).textContent^=1'>Flip</button><b>0</b>"}) as site:
        unstuck("run", unstuck.write(site, "[{repeat: [{click: Flip}], times: 12}]"))
    assert json.loads(unstuck("analyze", ".unstuck", "--json").stdout)["alerts"]


keys = st.sampled_from(["steps", "action", "history", "type", "state", "result", "model_output", "run", "goal"])
anything = st.recursive(
    st.none() | st.integers() | st.sampled_from(["started", "event", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
)


@given(st.lists(anything, max_size=4))
def test_any_json_is_read_or_named(tmp_path_factory, values):
    path, complaints = tmp_path_factory.getbasetemp() / "fuzz.jsonl", []
    path.write_text("\n".join(map(json.dumps, values)))
    for run in read_runs(path, complaints.append):
        assert len(effects_of(run.goal, run.steps)) == len(run.steps)
    assert all("fuzz.jsonl:" in each for each in complaints)


def test_numpy_scores_agree_with_torch_and_scikit_learn(tmp_path):
    import torch

    from unstuck.metacog.sentinel.training import train, windows_of

    trained = train([effects_of("", mixed_run(seed)["steps"]) for seed in range(5)], 0.05, 0, lambda: None)
    trained.model.save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    windows = np.concatenate(
        [windows_of(effects_of("", steps)) for steps in (mixed_run(9)["steps"], steps_of(wandering, 12))]
    )
    with torch.no_grad():
        errors = ((trained.autoencoder(torch.from_numpy(windows)).numpy() - windows) ** 2).mean(1).max(1)
    assert [model.lstm_error(each) for each in windows] == pytest.approx(errors, abs=1e-4)
    scores = -trained.forest.score_samples(windows.reshape(len(windows), -1))
    assert [model.forest_score(each) for each in windows] == pytest.approx(scores, abs=1e-5)


def test_training_on_ones_own_runs_makes_their_habits_normal(unstuck):
    (unstuck.folder / "tours.jsonl").write_text("\n".join(line(n, wandering, 20) for n in range(4)))
    assert all(json.loads(row)["alerts"] for row in unstuck("analyze", "tours.jsonl", "--json").stdout.splitlines())
    assert unstuck("train", "tours.jsonl", "-o", "mine.npz").returncode == 0
    assert "0 of 4 runs" in unstuck("analyze", "tours.jsonl", "--model", "mine.npz").stdout
    assert unstuck("train").returncode == 2


@pytest.mark.parametrize(
    ("arrays", "words"),
    [({"version": 2}, "version 1"), ({"version": 1}, "not a model"), ({"version": np.array([{}])}, "not a model")],
)
def test_a_newer_damaged_or_pickled_model_is_refused(tmp_path, arrays, words):
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(SetupError, match=words):
        Monitor(model=tmp_path / "model.npz")
