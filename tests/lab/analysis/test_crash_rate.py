from types import SimpleNamespace

import numpy as np
import pytest

from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.analysis import crash_rate
from game.lab.analysis.reachability import verify_policy
from game.lab.analysis.state_space import StateLimitError
from game.lab.evaluation.results import evaluate_policy
from game.world.observations import FeatureSpec, ScaledFeatureSpec
from game.world.rules import CustomRules, GameRules, GameVariant
from tests.helpers import TABLE_PATH, ThresholdPolicy, load_sample_agent

SECOND_PIPE_POLICY = SimpleNamespace(
    observation_spec=ScaledFeatureSpec(),
    select_actions=lambda features: (features[:, 4] + 0.02 * features[:, 6] < 0.14).astype(int),
)


def create_variant(spacing="standard", **rules):
    rules = {"gap_sizes": (100,), "gap_tops": (100, 130, 170)} | rules
    return GameVariant(CustomRules("test", GameRules(**rules)), spacing)


def verify_to_completion(policy, variant):
    return run_to_completion(verify_policy(policy, variant)).result


@pytest.mark.parametrize(
    ("policy", "variant"),
    [
        (ThresholdPolicy(60), create_variant()),
        (ThresholdPolicy(60), create_variant("wide")),
        (
            SECOND_PIPE_POLICY,
            create_variant(gap_sizes=(120,), gap_tops=(100, 170, 170), pipe_distance=130),
        ),
        (load_sample_agent(TABLE_PATH), create_variant(gap_tops=(100, 170))),
        ("champion", create_variant(pipe_speed=7, pipe_distance=200, gap_tops=(60, 140, 220))),
    ],
    ids=["standard", "wide", "second pipe", "table", "network"],
)
def test_the_exact_figure_is_the_mean_score_of_played_episodes(store, policy, variant):
    policy = load_agent(store, policy) if isinstance(policy, str) else policy
    scores = np.array(run_to_completion(evaluate_policy(policy, variant, 1000)).scores)
    standard_error = scores.std() / len(scores) ** 0.5
    result = verify_to_completion(policy, variant)
    assert 0 < standard_error < scores.mean() / 20
    assert result.pipes_per_crash == pytest.approx(scores.mean(), abs=3 * standard_error)
    assert result.crash_probability == 1


def test_a_single_gap_gives_the_score_of_its_only_episode():
    variant = create_variant(gap_tops=(130,))
    for threshold in (60, 70, 1000):
        result = run_to_completion(evaluate_policy(ThresholdPolicy(threshold), variant, 1, 50))
        expected = result.scores[0] if result.crash_count else None
        assert verify_to_completion(ThresholdPolicy(threshold), variant).pipes_per_crash == expected


def test_an_agent_that_can_crash_only_at_the_start_is_unlimited():
    def select_actions(features):
        is_first_low_gap = (features[:, 0] > 105) & (features[:, 1] > 84)
        return ((features[:, 1] < 38) | is_first_low_gap).astype(int)

    policy = SimpleNamespace(observation_spec=FeatureSpec(), select_actions=select_actions)
    variant = create_variant(gap_sizes=(160,))
    played = run_to_completion(evaluate_policy(policy, variant, 500, 20))
    result = verify_to_completion(policy, variant)
    assert 0 < played.crash_count < 500
    assert result.pipes_per_crash is None
    assert result.crash_probability == pytest.approx(played.crash_count / 500, abs=0.06)


def test_the_iteration_agrees_with_a_direct_solution_for_rare_crashes(store, monkeypatch):
    agent, variant = (
        load_agent(store, "q-table-hard"),
        create_variant(gap_tops=(100, 120, 150, 170)),
    )
    with monkeypatch.context() as patch:
        patch.setattr("scipy.sparse.linalg.spsolve", pytest.fail)
        iterated = verify_to_completion(agent, variant).pipes_per_crash
    monkeypatch.setattr(crash_rate, "_MAX_ITERATION_COUNT", 0)
    assert iterated > 1000
    assert iterated == pytest.approx(verify_to_completion(agent, variant).pipes_per_crash, rel=1e-5)


def test_a_chain_with_disturbances_is_never_solved_directly(monkeypatch):
    """The product of its matrices would take minutes, and gigabytes."""
    monkeypatch.setattr(crash_rate, "_MAX_ITERATION_COUNT", 0)
    monkeypatch.setattr(crash_rate, "matmul", None)
    rules = GameRules(gap_sizes=(100,), gap_tops=(150,), sticky_probability=0.1)
    variant, policy = GameVariant(CustomRules("Slippery", rules)), ThresholdPolicy(60)
    assert run_to_completion(verify_policy(policy, variant)).result.crash_probability == 1
    monkeypatch.setattr(crash_rate, "_MAX_DISTURBED_ITERATION_COUNT", 1)
    with pytest.raises(StateLimitError, match="does not converge"):
        run_to_completion(verify_policy(policy, variant))
