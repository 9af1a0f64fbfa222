import itertools

import pytest
from msgspec.structs import replace

from game.jobs import run_to_completion
from game.lab.training import validation
from game.lab.training.config import ValidationConfig
from game.lab.training.config.presets import FAST
from game.lab.training.validation import get_next_validation_step, validate_checkpoint
from game.world.rewards import RewardConfig
from game.world.seeds import MAX_USER_SEED
from game.world.simulation import Simulation
from saves.agent_store import PRETRAINED_DIRECTORY
from tests.helpers import NETWORK_PATH, TABLE_PATH, call_after, load_sample_agent

CHAMPION_PATH = PRETRAINED_DIRECTORY / "champion.safetensors"
CONFIG = ValidationConfig(min_interval=100, max_interval=1000, tick_count=200, max_stress_ticks=800)


@pytest.fixture(autouse=True)
def _limit_num_envs(monkeypatch):
    monkeypatch.setattr(validation, "NUM_ENVS", 32)


def run_validation(agent, rewards=None, has_timed_out=lambda: False, **overrides):
    config = replace(
        FAST,
        difficulty=agent.metadata.difficulty,
        validation=replace(CONFIG, **overrides),
        rewards=rewards or RewardConfig(),
        learner=replace(FAST.learner, discount=0.5),
    )
    return run_to_completion(validate_checkpoint(agent, config, has_timed_out))


@pytest.mark.parametrize(("step_count", "expected"), [(0, 100), (900, 1200), (9000, 10_000)])
def test_the_interval_is_a_third_of_the_steps_within_bounds(step_count, expected):
    assert get_next_validation_step(CONFIG, step_count) == expected


def test_the_stress_test_grows_with_the_run_up_to_a_limit():
    agents = [load_sample_agent(CHAMPION_PATH, step_count=n) for n in (1, 120_000, 10**9)]
    early, later, last = map(run_validation, agents)
    assert early.stress_score == early.total_score
    assert 2 * early.total_score < later.stress_score < last.stress_score < 6 * early.total_score
    assert last.stress_crash_count == 0


def test_the_stress_test_ends_at_max_stress_crashes():
    agent = load_sample_agent(NETWORK_PATH, difficulty="hard", step_count=10**9)
    result = run_validation(agent, tick_count=10, max_stress_ticks=5000)
    assert result.crash_count == 0  # nothing is within reach in 10 ticks
    assert 3 <= result.stress_crash_count < 16


def test_a_checkpoint_that_fails_validation_takes_no_stress_test():
    agent = load_sample_agent(TABLE_PATH, difficulty="general")
    result = run_validation(agent, tick_count=1000)
    assert result.crash_count > 1
    assert result.stress_score is result.stress_crash_count is None


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [(RewardConfig(collision_margin=500), -1), (RewardConfig(tick=3, pipe=3), 3 / (1 - 0.5))],
)
def test_the_return_uses_the_training_rewards_and_discount(rewards, expected):
    result = run_validation(load_sample_agent(CHAMPION_PATH, step_count=1), rewards)
    assert result.crash_count == 0
    assert result.discounted_return == pytest.approx(expected)


def test_a_timeout_returns_the_partial_result():
    ticks = itertools.count(1)
    agent = load_sample_agent(CHAMPION_PATH)
    result = run_validation(agent, has_timed_out=lambda: next(ticks) >= 70)
    assert result.total_score == 32
    assert result.stress_score is None


def test_validation_uses_the_agents_variant_and_no_evaluation_seed(monkeypatch):
    seeds, gap_sizes, phases = set(), set(), set()

    def record_state(simulation):
        seeds.update(simulation.seeds.tolist())
        gap_sizes.update((simulation.gaps[..., 1] - simulation.gaps[..., 0]).ravel().tolist())
        phases.update(simulation.phase.tolist())

    call_after(monkeypatch, Simulation, "__init__", record_state)
    run_validation(load_sample_agent(TABLE_PATH, difficulty="moderate", spacing="mixed"))
    assert min(seeds) > 2 * MAX_USER_SEED
    assert gap_sizes == {160}
    assert len(phases) == 2
