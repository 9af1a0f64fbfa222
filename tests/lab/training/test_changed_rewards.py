"""A changed reward changes what training optimizes, and which checkpoint it keeps."""

from game.lab.agent import load_agent
from tests.helpers import train_to_completion

SETTINGS = {
    "min_interval": 3000,
    "tick_count": 200,
    "max_stress_ticks": 200,
    "learning_starts": 500,
    "ema_rate": 0.025,  # so that the first validation still resembles the champion
}


def test_a_reward_for_crashing_turns_the_champion_into_an_agent_that_crashes_at_once(store):
    settings = SETTINGS | {"rewards.crash": 1, "num_envs": 32}
    progress = train_to_completion(
        store, "bird", initial_agent="champion", steps=20_000, set=settings
    )
    first, best = progress.curve[0], load_agent(store, "bird").metadata.metrics
    assert first.total_score > 0
    assert best.total_score < first.total_score / 10
    # At a discount of 0.985, the return averages 0.7 over an episode of 50 ticks.
    assert best.discounted_return > 0.7 > first.discounted_return
    assert progress.diagnosis == ""
