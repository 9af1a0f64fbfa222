import csv
import json
import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from game import api
from game.api import transitions
from game.lab.plots import read_runs
from game.lab.training.config.resolve import resolve_config
from game.lab.training.validation import validate_checkpoint
from game.world.sight import View
from saves.checkpoint import read_checkpoint
from tests.helpers import (
    NETWORK_PATH,
    SAMPLES_DIRECTORY,
    TABLE_PATH,
    get_return_value,
    load_sample_agent,
)

EXAMPLE_PATH = Path(__file__).parents[2] / "examples" / "dqn.py"
LOG_PATH = SAMPLES_DIRECTORY / "run-log-1.json"
FALLING_POLICY = api.create_policy(lambda rows: [0] * len(rows), batched=True)


@pytest.fixture(autouse=True)
def outside_notebook(monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)


def test_a_logged_policy_gets_the_validation_of_the_default_run(store):
    config = resolve_config({})
    agent = load_sample_agent(TABLE_PATH, spacing=config.spacing)
    expected = get_return_value(validate_checkpoint(agent, config))
    logger = api.RunLogger("mine")
    score = logger.log(np.int64(100), agent, loss=np.float32(0.5))
    ((point,),) = read_runs(store, ["mine"]).values()
    assert (point.total_score, point.crash_count) == expected[:2]
    assert score == expected.total_score / expected.crash_count and point.loss == 0.5


def test_plot_labels_a_log_as_the_users_and_leaves_unknown_metrics_empty(run_flappy, tmp_path):
    api.RunLogger("a/b.c").log(10, FALLING_POLICY, epsilon=1)
    result = run_flappy("plot", "A/B.c", LOG_PATH, TABLE_PATH, "--output", tmp_path)
    assert result.exit_code == 0
    with (tmp_path / "curves.csv").open(encoding="utf-8-sig") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert list(rows) == ["a/b.c (your learner)", "run-log-1 (your learner)", "table"]
    row = rows["a/b.c (your learner)"]
    assert (row["steps"], row["epsilon"], row["loss"], row["real_return"]) == ("10", "1.0", "", "")
    assert rows["run-log-1 (your learner)"]["pipes_per_crash"] == "75.0"


def test_an_existing_log_is_kept_unless_overwritten(store, monkeypatch):
    def get_steps(reference):
        (curve,) = read_runs(store, [reference]).values()
        return [point.step_count for point in curve]

    api.RunLogger("mine").log(1, FALLING_POLICY)
    with pytest.raises(api.FlappyLabError, match="exists already"):
        api.RunLogger("Mine")
    api.RunLogger("mine", overwrite=True).log(2, FALLING_POLICY)
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    api.RunLogger("mine").log(3, FALLING_POLICY)
    store.add_agent("mine", read_checkpoint(TABLE_PATH))
    assert (get_steps("mine:log"), get_steps("mine-old")) == ([3], [2])


@pytest.mark.parametrize(
    ("steps", "policy", "options", "message"),
    [
        (5, FALLING_POLICY, {}, "must exceed the last"),
        (6.5, FALLING_POLICY, {}, "steps must be an integer"),
        (6, FALLING_POLICY, {"loss": float("nan")}, "finite numbers"),
        (6, FALLING_POLICY, {"loss": np.ones(3)}, "finite numbers"),
        (6, api.create_policy(lambda _: 2), {}, "returned 2"),
        (6, print, {}, "create_policy"),
    ],
)
def test_an_invalid_point_leaves_the_log_unchanged(steps, policy, options, message):
    logger = api.RunLogger("mine")
    logger.log(5, FALLING_POLICY)
    content = logger.path.read_bytes()
    with pytest.raises(api.FlappyLabError, match=message):
        logger.log(steps, policy, **options)
    assert logger.path.read_bytes() == content


@pytest.mark.parametrize(
    ("changes", "message"), [({"format": 2}, "newer Flappy Lab"), ({"curve": [{}]}, "as a run log")]
)
def test_an_unusable_log_is_refused(tmp_path, changes, message):
    path = tmp_path / "log.json"
    path.write_text(json.dumps(json.loads(LOG_PATH.read_text()) | changes))
    with pytest.raises(api.StorageError, match=message):
        api.plot(path, output=tmp_path)


def test_the_example_learns_and_then_is_a_policy_file(tmp_path, store):
    path = EXAMPLE_PATH.copy(tmp_path / "dqn.py")
    runpy.run_path(str(path))["train"](seed=101, steps=64_000)
    (curve,) = read_runs(store, ["my-dqn"]).values()
    assert max(point.total_score / max(point.crash_count, 1) for point in curve) > 4
    policy = api.load_agent(path)
    observations, _ = api.make_env(policy, 3).reset(seed=1)
    actions = policy.request_q_values(observations).argmax(axis=1)
    assert (actions == policy.select_actions(observations)).all()


@pytest.mark.parametrize(
    ("observation", "rules"),
    [("features", None), ("scaled_features", "Storm"), (View(rows=8, columns=8), "Elevator")],
)
def test_transitions_are_those_of_the_environment(tmp_path, observation, rules):
    directory = tmp_path / "games"
    for policy in (NETWORK_PATH, FALLING_POLICY):
        api.record(policy, directory, rules=rules, games=2, max_score=1, progress=False)
    arrays = api.read_transitions(directory, observation)
    option = {"view" if isinstance(observation, View) else "observation": observation}
    expected = []
    for game in api.read_games(directory):
        env = gymnasium.make("game:Flappy-v0", **game.env_options, **option)
        state, _ = env.reset(options=game.reset_options)
        for index, action in enumerate(game.actions, 1):
            next_state, reward, terminated, _, _ = env.step(action)
            is_timeout = index == len(game.actions) and not terminated
            expected.append((state, action, reward, next_state, terminated, is_timeout))
            state = next_state
    for array, column in zip(arrays.values(), zip(*expected, strict=True), strict=True):
        np.testing.assert_allclose(array, column, rtol=1e-6)
    assert arrays["terminals"].any() and arrays["timeouts"].any()


def test_the_command_writes_a_new_file_within_the_limit(run_flappy, tmp_path, monkeypatch):
    games, output = tmp_path / "games.flappy", tmp_path / "games.npz"
    step_count = api.record(FALLING_POLICY, games, games=2, progress=False).steps
    monkeypatch.setattr(transitions, "MAX_OBSERVATION_BYTES", 10**5)
    arguments = "transitions", games, "--output", output
    assert "the limit" in run_flappy(*arguments, "--observation", "pixels").stderr
    assert run_flappy(*arguments).exit_code == 0
    assert np.load(output)["observations"].shape == (step_count, 8)
    assert "exists already" in run_flappy(*arguments).stderr
