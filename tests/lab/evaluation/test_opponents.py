import numpy as np
import pytest

from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.opponents import CHARACTERS, create_rollout, load_opponents
from game.world.rules import DIFFICULTIES, SPACINGS, CustomRules, GameRules, GameVariant
from game.world.simulation import Simulation


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("difficulty", DIFFICULTIES)
def test_the_four_opponents_are_near_their_target_scores(difficulty, spacing):
    opponents = load_opponents(GameVariant(difficulty, spacing))
    assert [each.record_key for each in opponents] == [f"ladder:{name}" for name in CHARACTERS]
    medians = [opponent.handicap.median_score for opponent in opponents]
    np.testing.assert_allclose(medians, [5, 20, 60, 120], rtol=0.2, atol=1)


def test_custom_rules_have_no_calibrated_opponents():
    assert load_opponents(GameVariant(CustomRules("Heavy", GameRules(gravity=2)))) == []


@pytest.mark.parametrize(
    ("difficulty", "spacing", "index"),
    [
        ("easy", "wide", 0),
        ("moderate", "standard", 1),
        ("general", "standard", 2),
        ("hard", "standard", 3),
    ],
)
def test_the_calibration_holds_for_the_pretrained_weights(store, difficulty, spacing, index):
    """If this fails after new weights, run `python -m benchmarks.opponents`."""
    variant = GameVariant(difficulty, spacing)
    opponent = load_opponents(variant)[index]
    agent = load_agent(store, opponent.character.agent_name)
    simulation = Simulation(np.arange(60), variant.rules, spacing)
    rollout = create_rollout(agent, simulation, opponent, np.random.default_rng(0))
    run_to_completion(rollout.run_episodes(opponent.character.target_median_score + 1))
    assert 0.3 < rollout.crashed.mean() < 0.72
