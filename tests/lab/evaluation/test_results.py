import pytest

from game.errors import FlappyLabError
from game.jobs import run_to_completion
from game.lab.evaluation.results import evaluate_policy, get_episode_seeds
from game.world.observations import FeatureObserver
from game.world.rules import GameVariant
from game.world.simulation import Simulation
from tests.helpers import NETWORK_PATH, ThresholdPolicy, load_sample_agent


def evaluate_to_completion(*args, **options):
    result = run_to_completion(evaluate_policy(*args, **options))
    assert result.is_finished
    return result


def play_episode(policy, variant, seed, max_score):
    simulation = Simulation([seed], variant.rules, variant.spacing)
    observer = FeatureObserver(simulation)
    while not simulation.crashed[0] and simulation.score[0] < max_score:
        simulation.step(policy.select_actions(observer.observe()))
    return simulation.score[0]


@pytest.mark.parametrize("spacing", ["standard", "wide"])
def test_a_policy_without_q_values_scores_as_in_a_plain_loop(spacing):
    policy = ThresholdPolicy(60)
    variant = GameVariant("hard", spacing)
    result = evaluate_to_completion(policy, variant, episode_count=10, max_score=8, seed=7)
    expected = [play_episode(policy, variant, seed, 8) for seed in get_episode_seeds(7, 10)]
    assert len(set(expected)) > 1
    assert list(result.scores) == expected
    assert result.mean_score == sum(expected) / 10


def test_a_capped_episode_is_no_crash_and_an_episode_depends_only_on_its_seed():
    policy = load_sample_agent(NETWORK_PATH)
    variant = GameVariant("hard")
    many = evaluate_to_completion(policy, variant, episode_count=600, max_score=3, seed=5)
    few = evaluate_to_completion(policy, variant, episode_count=50, max_score=3, seed=5)
    assert 0 < many.crash_count == 600 - many.capped_count < 600
    assert max(many.scores) == 3
    assert few.scores == many.scores[:50]
    assert many.scores[512:562] != few.scores


@pytest.mark.parametrize("options", [{"episode_count": 0}, {"max_score": 0}, {"seed": 2**61}])
def test_an_invalid_size_or_seed_is_rejected(options):
    with pytest.raises(FlappyLabError, match="to be a whole number"):
        evaluate_to_completion(ThresholdPolicy(), GameVariant("hard"), **options)
