import json
import shlex

import pytest

from ai.tabular import TabularQLearning
from game.lab.agent import load_agent
from game.lab.evaluation.rollout import Rollout
from tests.cli.helpers import parse_suggested_command
from tests.helpers import NETWORK_PATH, TABLE_PATH, FakeClock, interrupt_once_after

pytestmark = pytest.mark.usefixtures("short_training")
TABLE_ARGUMENTS = "--from", TABLE_PATH, "--difficulty", "hard", "--seed", 1, "--epsilon", 0


def get_step_count(store, reference):
    return load_agent(store, reference).metadata.step_count


def test_train_list_and_evaluate(run_flappy):
    result = run_flappy("train", "Zoë 1", *TABLE_ARGUMENTS, "--steps", 1000)
    assert result.exit_code == 0
    assert parse_suggested_command(result.stdout) == ["watch", "Zoë 1"]
    assert "100%" in result.stderr
    (row,) = (
        row for row in json.loads(run_flappy("agents", "--json").stdout) if not row["shipped"]
    )
    assert (row["name"], row["algorithm"], row["difficulty"]) == ("Zoë 1", "q-table", "hard")
    by_name, by_path = (
        json.loads(run_flappy("evaluate", reference, "--games", 7, "--json").stdout)
        for reference in ("Zoë 1", row["path"])
    )
    assert by_name == by_path
    assert by_name["crashes"] == len(by_name["scores"]) == 7


def test_the_recorded_command_reproduces_an_agent_with_a_random_seed(run_flappy, store):
    options = "--algorithm dqn --difficulty easy --steps 2500 --discount 0.9 --spacing wide"
    run_flappy("train", "first", *options.split())
    command = load_agent(store, "first").metadata.command
    run_flappy(*shlex.split(command.replace("first", "second"))[1:])
    run_flappy("train", "third", *options.split())
    first, second, third = (
        load_agent(store, f"{name}:latest").fingerprint for name in ("first", "second", "third")
    )
    assert first == second != third


def test_ctrl_c_says_how_far_the_run_got_and_how_to_resume(run_flappy, store, monkeypatch):
    interrupt_once_after(
        monkeypatch, TabularQLearning, "step", lambda run: run.actor.step_count == 1500
    )
    result = run_flappy("train", "my bird", *TABLE_ARGUMENTS, "--steps", 3000)
    assert result.exit_code == 130
    assert "stopped at 1,500 of 3,000 steps" in result.stdout
    assert load_agent(store, "my bird").metadata.curve[-1].step_count == 1500
    assert run_flappy(*parse_suggested_command(result.stderr)).exit_code == 0
    assert get_step_count(store, "my bird:latest") == 3000


def test_ctrl_c_in_the_final_validation_finishes_the_run(run_flappy, store, monkeypatch):
    interrupt_once_after(monkeypatch, Rollout, "step")
    result = run_flappy("train", "late", "--from", NETWORK_PATH, "--steps", 500, "--seed", 1)
    assert result.exit_code == 130
    assert "--resume" not in result.stdout + result.stderr
    assert store.resolve_path("late").name == "best.safetensors"
    assert load_agent(store, "late").metadata.metrics.total_score > 0


def test_a_time_limit_says_how_far_the_run_got_and_how_to_resume(run_flappy, store, monkeypatch):
    clock = FakeClock(monkeypatch)
    clock.set_duration(TabularQLearning, "step", 1)
    result = run_flappy("train", "my bird", *TABLE_ARGUMENTS, "--steps", 5000, "--minutes", 1)
    step_count = get_step_count(store, "my bird:latest")
    assert result.exit_code == 0
    assert f"time limit at {step_count:,} of 5,000 steps" in result.stdout
    assert "To see it fly" not in result.stdout
    assert run_flappy(*parse_suggested_command(result.stdout)).exit_code == 0
    assert get_step_count(store, "my bird:latest") == 5000


@pytest.mark.parametrize(
    ("is_stopped", "arguments", "message", "expected_step_count"),
    [
        (True, [], "at 50 of 1,000 steps", 1000),
        (False, [], "at 1,000 of 1,000 steps", 2000),
        (False, ["--resume"], "has made 1,000 steps", 2000),
    ],
)
def test_the_command_in_a_refusal_continues_the_run(
    run_flappy, store, monkeypatch, is_stopped, arguments, message, expected_step_count
):
    interrupt_once_after(monkeypatch, TabularQLearning, "step", lambda run: is_stopped)
    run_flappy("train", "Ben's", *TABLE_ARGUMENTS, "--steps", 1000)
    refusal = run_flappy("train", "BEN'S", *arguments)
    assert refusal.exit_code == 1
    assert message in refusal.stderr
    assert run_flappy(*parse_suggested_command(refusal.stderr)).exit_code == 0
    assert get_step_count(store, "Ben's:latest") == expected_step_count


def test_a_diverged_run_fails_with_advice(run_flappy):
    arguments = "--from", NETWORK_PATH, "--learning-rate", 1, "--steps", 3000, "--seed", 1
    result = run_flappy("train", "bird", *arguments)
    assert result.exit_code == 1
    assert "diverged" in result.stderr
    assert "lower learning rate" in result.stderr
    assert "To see it fly" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["--learning-rate", 1], "lower learning rate"), ([], "more steps")],
)
def test_a_run_that_learned_nothing_says_what_to_try(run_flappy, arguments, advice):
    options = "--difficulty hard --preset fast --steps 1200 --seed 1"
    result = run_flappy("train", "bird", *options.split(), *arguments)
    assert advice in result.stderr
    assert "To see it fly" not in result.stdout


def test_a_run_that_ends_within_its_warm_up_says_so(run_flappy):
    """Also after a resume, which refills the replay buffer."""
    for arguments in (["--steps", 500], ["--resume", "--steps", 1000]):
        result = run_flappy("train", "bird", *arguments)
        assert "500 steps, which were all warm-up" in result.stderr
        assert "flappy watch" not in result.stdout
