import shutil
import sys
from contextlib import closing
from typing import get_args

import numpy as np
import pytest
from msgspec.structs import replace

from ai.config import EpsilonSchedule
from ai.dqn import DQNLearner
from ai.schedules import compute_dqn_learning_rate
from game.errors import USER_ERRORS, FlappyLabError
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.evaluation.rollout import Rollout
from game.lab.training import session, trainer
from game.lab.training.checkpointing import CheckpointManager
from game.lab.training.config import get_stored_config
from game.lab.training.config.presets import FAST
from game.lab.training.validation import ValidationResult
from game.world.envs import FlappyVectorEnv
from game.world.rules import GameVariant
from saves.agent_store import AgentStore
from saves.checkpoint import FORMAT, Checkpoint, encode_checkpoint
from tests.helpers import (
    NETWORK_PATH,
    TABLE_PATH,
    FakeClock,
    call_after,
    create_training_job,
    interrupt_once_after,
    override_config,
    read_files,
    read_stored_checkpoint,
    simulate_full_disk,
    train_to_completion,
    train_until_step,
)

TABLE = {"algorithm": "q-table", "difficulty": "hard"}


@pytest.fixture
def clock(monkeypatch, short_training):
    """A step of all 50 environments takes 1/8 s."""
    clock = FakeClock(monkeypatch)
    clock.set_duration(FlappyVectorEnv, "step", 0.125)
    return clock


@pytest.fixture
def rising_scores(monkeypatch, short_training):
    """Every checkpoint validates better than the one before it."""

    def score_by_step_count(agent, *args, **kwargs):
        yield
        return ValidationResult(agent.metadata.step_count, 5, 0, 0)

    monkeypatch.setattr(trainer, "validate_checkpoint", score_by_step_count)


def assert_newest_weights_are_best(store, step_count):
    best = read_stored_checkpoint(store, "bird")
    latest = read_stored_checkpoint(store, "bird:latest")
    assert best.metadata.step_count == latest.metadata.step_count == step_count
    assert best.metadata.metrics == latest.metadata.curve[-1]
    assert best.compute_fingerprint() == latest.compute_fingerprint()


def test_the_fast_preset_learns_general_and_resumes_without_losing_its_score(store):
    total_timesteps = FAST.learner.total_timesteps // 3
    stopped = train_until_step(store, 0.8 * total_timesteps, "bird", seed=3, steps=total_timesteps)
    finished = train_to_completion(store, "bird", resume=True)
    assert finished.curve[: len(stopped.curve)] == stopped.curve
    assert finished.step_count >= total_timesteps
    assert finished.diagnosis == ""
    job = evaluate_policy(load_agent(store, "bird:latest"), GameVariant("general"), 50, 100)
    assert run_to_completion(job).pipes_per_crash > 200


def test_resuming_continues_the_schedule_and_the_optimizer(store, short_training):
    stopped = train_until_step(store, 1500, "bird", algorithm="dqn", steps=4000)
    before = read_stored_checkpoint(store, "bird:latest")
    assert (stopped.state, stopped.step_count) == ("stopped", before.metadata.step_count)
    assert before.training_state["second_moment"].any()

    train_until_step(store, 0, "bird", resume=True)
    after = read_stored_checkpoint(store, "bird:latest")
    for name in ("online", "target", "first_moment", "second_moment", "beta_powers"):
        np.testing.assert_equal(after.training_state[name], before.training_state[name])
    np.testing.assert_equal(after.weights, before.weights)

    curve = train_to_completion(store, "bird", resume=True).curve
    epsilons = [point.epsilon for point in curve]
    episode_counts = [point.episode_count for point in curve]
    seconds = [point.seconds for point in curve]
    assert epsilons == sorted(set(epsilons), reverse=True)
    assert episode_counts == sorted(episode_counts)
    assert seconds == sorted(seconds)


def test_extending_a_finished_run_does_not_rewind_its_schedules(store, short_training):
    first = train_to_completion(store, "bird", algorithm="dqn", exploration="linear", steps=1000)
    config = get_stored_config(read_stored_checkpoint(store, "bird").metadata)
    final_rate = compute_dqn_learning_rate(config.learner, 1000)
    for total_timesteps in (2000, 4000):
        stopped = train_until_step(store, 0, "bird", resume=True, steps=total_timesteps)
        config = get_stored_config(read_stored_checkpoint(store, "bird:latest").metadata)
        assert stopped.total_timesteps == total_timesteps
        assert stopped.curve[-1].epsilon == first.curve[-1].epsilon
        assert compute_dqn_learning_rate(config.learner, stopped.step_count) == final_rate


@pytest.mark.parametrize("options", [TABLE, {"algorithm": "ddqn"}])
def test_stopping_ranks_the_newest_weights(store, rising_scores, options):
    stopped = train_until_step(store, 1700, "bird", **options)
    assert [point.step_count for point in stopped.curve] == [1000, 1700]
    assert stopped.best == stopped.curve[-1]
    assert_newest_weights_are_best(store, 1700)


@pytest.mark.usefixtures("default_interrupt_handler")
def test_a_keyboard_interrupt_ranks_the_newest_weights(store, rising_scores, monkeypatch):
    interrupt_once_after(
        monkeypatch,
        session.TrainingSession,
        "_enforce_time_limit",
        lambda run: run.trainer.step_count == 1700,
    )
    with pytest.raises(KeyboardInterrupt):
        train_to_completion(store, "bird", **TABLE)
    assert_newest_weights_are_best(store, 1700)


def test_a_time_limit_ranks_the_newest_weights(store, rising_scores, clock):
    progress = train_to_completion(store, "bird", minutes=1, **TABLE)
    assert (progress.state, progress.diagnosis) == ("timed_out", "")
    assert 50 < clock.seconds <= 60
    assert_newest_weights_are_best(store, progress.step_count)


def test_a_time_limit_includes_a_slow_final_validation(store, clock):
    clock.set_duration(Rollout, "step", 0.5)
    progress = train_to_completion(store, "bird", initial_agent=str(TABLE_PATH), minutes=0.2)
    assert clock.seconds <= 12.5
    assert progress.curve[-1].step_count == progress.step_count


def test_stopping_waits_only_briefly_for_a_slow_final_validation(store, clock):
    clock.set_duration(Rollout, "step", 0.5)
    stopped = train_until_step(store, 400, "bird", initial_agent=str(TABLE_PATH))
    assert clock.seconds <= 1 + session.FINAL_VALIDATION_TIMEOUT_SECONDS
    assert stopped.best.step_count == 400


def test_resuming_after_a_kill_at_any_write_ranks_the_newest_weights(
    store, rising_scores, clock, monkeypatch, tmp_path
):
    snapshots = []

    def copy_data_directory(_):
        target = tmp_path / f"snapshot-{len(snapshots)}"
        snapshots.append(AgentStore(shutil.copytree(store.data_directory, target)))

    with monkeypatch.context() as patch:
        call_after(patch, CheckpointManager, "save_latest", copy_data_directory)
        patch.setattr(trainer, "SAVE_INTERVAL_SECONDS", 1.2)
        train_to_completion(store, "bird", steps=2000, **TABLE)
    killed_steps = [load_agent(each, "bird:latest").metadata.step_count for each in snapshots]
    assert killed_steps == [0, 500, 1000, 1000, 1500, 2000, 2000]
    for snapshot, killed_step in zip(snapshots[1:], killed_steps[1:], strict=True):
        progress = train_to_completion(snapshot, "bird", resume=True)
        validated_steps = [point.step_count for point in progress.curve]
        assert validated_steps.count(killed_step) == 1
        assert_newest_weights_are_best(snapshot, 2000)


def test_the_remaining_time_excludes_the_warmup(store, clock):
    clock.set_duration(DQNLearner, "update", 0.875)
    with closing(create_training_job(store, "bird", steps=10**6)) as job:
        progress = next(each for each in job if each.remaining_seconds is not None)
    remaining_update_count = (10**6 - progress.step_count) / 50
    assert progress.step_count > 1000
    assert progress.remaining_seconds == pytest.approx(remaining_update_count)


def test_the_remaining_time_after_a_resume_counts_only_new_steps(store, clock):
    train_until_step(store, 5000, "bird", steps=10**6, **TABLE)
    clock.seconds += 10**7
    with closing(create_training_job(store, "bird", resume=True)) as job:
        progress = next(each for each in job if each.remaining_seconds is not None)
    assert progress.seconds == pytest.approx(progress.step_count / 400)
    assert progress.remaining_seconds == pytest.approx((10**6 - progress.step_count) / 400)


def test_a_pause_counts_toward_neither_the_time_limit_nor_the_remaining_time(store, clock):
    with closing(create_training_job(store, "bird", minutes=1, **TABLE)) as job:
        next(job)
        clock.seconds += 3600
        progress = next(each for each in job if each.remaining_seconds is not None)
    assert progress.seconds == pytest.approx(progress.step_count / 400)
    assert progress.remaining_seconds == pytest.approx(60 - progress.seconds)


def test_the_best_checkpoint_survives_a_collapse(store, short_training):
    options = {"initial_agent": str(NETWORK_PATH), "steps": 6000, "learning_rate": 0.05}
    train_to_completion(store, "bird", **options)
    best = read_stored_checkpoint(store, "bird")
    latest = read_stored_checkpoint(store, "bird:latest")
    assert best.metadata.metrics.total_score > 50 > latest.metadata.metrics.total_score
    assert best.metadata.curve == latest.metadata.curve
    train_to_completion(store, "bird", resume=True, steps=7000)
    assert load_agent(store, "bird").fingerprint == best.compute_fingerprint()


@pytest.mark.parametrize("schedule", get_args(EpsilonSchedule))
def test_the_table_takes_every_schedule(store, short_training, schedule):
    options = {"exploration": schedule, "steps": 5000, "epsilon": 0.3}
    progress = train_to_completion(store, "bird", **TABLE, **options)
    expected = {"constant": 0.3, "linear": 0.0003, "exponential": 0.0003}.get(schedule, 0)
    assert progress.curve[-1].epsilon == pytest.approx(expected)
    assert load_agent(store, "bird").weights["table"].any()


def test_the_thesis_preset_trains(store, monkeypatch):
    override_config(monkeypatch, learner={"learning_starts": 5}, validation={"tick_count": 2})
    progress = train_to_completion(store, "bird", preset="thesis", steps=8)
    assert progress.curve[-1].loss > 0
    assert load_agent(store, "bird").observation_spec.shape == (4, 80, 80)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "q-table", "n_step": 2}, "--n-step is for DQN"),
        ({"algorithm": "q-table", "network": "thesis"}, "--network is for DQN"),
        ({"initial_agent": "q-table-hard", "algorithm": "dqn"}, "cannot start from it"),
        ({"initial_agent": "nobody"}, "no agent"),
        ({"resume": True}, "no agent"),
    ],
)
def test_an_invalid_request_is_rejected_and_writes_no_agent(store, options, message):
    with pytest.raises(USER_ERRORS, match=message):
        train_to_completion(store, "bird", **options)
    assert not list(store.agents_directory.glob("*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exists already, at 1,000 of 1,000 steps"),
        ({"resume": True}, "larger --steps"),
        ({"resume": True, "steps": 500}, "larger --steps"),
        ({"resume": True, "steps": 9000, "difficulty": "easy"}, "keeps its --difficulty"),
    ],
)
def test_a_finished_run_is_never_replaced_or_changed(store, short_training, options, message):
    train_to_completion(store, "bird", steps=1000, **TABLE)
    files = read_files(store.data_directory)
    with pytest.raises(USER_ERRORS, match=message):
        train_to_completion(store, "Bird", **TABLE | options)
    assert read_files(store.data_directory) == files


@pytest.mark.parametrize("reference", ["bird", "bird:latest"])
@pytest.mark.parametrize("reason", ["truncated", "newer"])
def test_resuming_does_not_replace_an_unreadable_file(store, short_training, reference, reason):
    train_until_step(store, 1200, "bird", steps=3000, **TABLE)
    checkpoint = read_stored_checkpoint(store, reference)
    newer = Checkpoint(replace(checkpoint.metadata, format=FORMAT + 1), checkpoint.weights)
    path = store.resolve_path(reference)
    path.write_bytes(encode_checkpoint(newer) if reason == "newer" else path.read_bytes()[:-9])
    files = read_files(store.data_directory)
    with pytest.raises(USER_ERRORS, match=f"{path.name}: .*{reason}"):
        train_to_completion(store, "bird", resume=True)
    assert read_files(store.data_directory) == files


def test_a_run_resumes_after_its_best_file_is_moved_away(store, rising_scores):
    train_to_completion(store, "bird", steps=1000, **TABLE)
    store.resolve_path("bird").unlink()
    train_to_completion(store, "bird", resume=True)
    assert store.resolve_path("bird").name == "best.safetensors"
    assert_newest_weights_are_best(store, 1000)


@pytest.mark.parametrize("resume", [False, True])
def test_two_runs_cannot_share_a_name(store, short_training, resume):
    with closing(create_training_job(store, "bird", **TABLE)) as job:
        next(job)
        with pytest.raises(USER_ERRORS, match="being trained"):
            train_to_completion(store, "BIRD", resume=resume)


def test_a_loss_that_is_not_finite_keeps_the_last_valid_checkpoint(
    store, short_training, monkeypatch
):
    update = DQNLearner.update

    def update_with_nan_rewards(learner, batch, step_count, observations):
        if step_count > 2200:
            batch = batch._replace(rewards=batch.rewards * np.nan)
        return update(learner, batch, step_count, observations)

    monkeypatch.setattr(DQNLearner, "update", update_with_nan_rewards)
    with pytest.raises(FlappyLabError, match=r"diverged.*lower learning rate"):
        train_to_completion(store, "bird", steps=5000)
    assert 2000 <= load_agent(store, "bird:latest").metadata.step_count <= 2250


def test_a_full_disk_keeps_the_last_valid_checkpoint(store, short_training, monkeypatch):
    job = create_training_job(store, "bird", steps=5000, **TABLE)
    saved = next(progress for progress in job if progress.best)
    simulate_full_disk(monkeypatch)
    with pytest.raises(USER_ERRORS, match="No space left"):
        list(job)
    assert load_agent(store, "bird").metadata.step_count == saved.best.step_count


def test_an_unwritable_data_directory_is_named_before_training(store, data_directory):
    data_directory.write_text("a file, so that even root cannot write below it")
    with pytest.raises(USER_ERRORS) as error:
        next(create_training_job(store, "bird"))
    assert f"Cannot write in {data_directory}" in str(error.value)


def test_without_tensorflow_the_table_still_trains(store, short_training, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(FlappyLabError, match="needs TensorFlow"):
        train_to_completion(store, "bird")
    assert train_to_completion(store, "bird", steps=1000, **TABLE).best


def test_a_long_curve_is_thinned_and_keeps_its_best_point(store, short_training, monkeypatch):
    def peak_at_the_second_point(agent, *args, **kwargs):
        yield
        return ValidationResult(100 if agent.metadata.step_count == 2000 else 1, 5, 0, 0)

    monkeypatch.setattr(trainer, "validate_checkpoint", peak_at_the_second_point)
    monkeypatch.setattr(trainer, "MAX_CURVE_POINTS", 3)
    progress = train_to_completion(store, "bird", steps=12_000, **TABLE)
    assert len(progress.curve) <= 4
    assert progress.curve[-1].step_count == 12_000
    assert progress.best.step_count == 2000
    assert load_agent(store, "bird").metadata.metrics == progress.best
