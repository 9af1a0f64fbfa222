import numpy as np

from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.handicap_fit import fit_handicap
from game.lab.evaluation.opponents import CHARACTERS, Opponent, create_rollout
from game.world.rules import CustomRules, GameRules, GameVariant
from game.world.simulation import Simulation


def test_a_fitted_opponent_scores_near_its_target(store):
    agent, character = load_agent(store, "generalist"), CHARACTERS["Sparrow"]
    rules = GameRules(gravity=2, flap_velocity=-12, pipe_speed=9, pipe_distance=180)
    variant = GameVariant(CustomRules("Quick", rules))
    handicap = run_to_completion(fit_handicap(agent, variant, character))
    opponent, rng = Opponent("Sparrow", character, handicap), np.random.default_rng(1)
    rollout = create_rollout(agent, Simulation(range(60), rules), opponent, rng)
    run_to_completion(rollout.run_episodes(max_score=40))
    assert handicap.median_score == 20
    assert 10 < np.median(rollout.scores) < 40


def test_an_agent_that_cannot_fly_the_course_gets_no_error_and_a_low_score(store):
    variant = GameVariant(CustomRules("Heavy", GameRules(5, -20, gap_sizes=(70,))))
    handicap = run_to_completion(
        fit_handicap(load_agent(store, "champion"), variant, CHARACTERS["Falcon"])
    )
    assert handicap.mean_error == 0
    assert handicap.median_score < 2
