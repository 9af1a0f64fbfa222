import msgspec
import pytest

from ai.config import DQNConfig
from game.errors import FlappyLabError
from game.lab.agent import Agent
from game.lab.training.algorithms import create_training_env
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.gap_sampling import GapSamplingConfig
from game.world.rewards import GAME_REWARDS

ADDITIONS = {
    *("per_env_epsilon_ratio", "exploration_action_probabilities", "warmup_action_probabilities"),
    *("n_step", "action_gap_scale", "conservative_weight", "weight_decay", "tau", "ema_rate"),
}


@pytest.mark.parametrize(
    "overrides", [{}, {"difficulty": "hard"}, {"rules.gravity": 2}, {"network": "thesis"}]
)
def test_the_textbook_preset_adds_nothing_to_dqn(overrides):
    config = resolve_config({"preset": "textbook"} | overrides)
    defaults = {field.name: field.default for field in msgspec.structs.fields(DQNConfig)}
    assert {name for name in ADDITIONS if getattr(config.learner, name) != defaults[name]} == set()
    assert (config.algorithm, config.loss, config.network.dueling) == ("dqn", "huber", False)
    assert config.learner.target_update_period > 1
    assert (config.rewards, config.gap_sampling) == (GAME_REWARDS, GapSamplingConfig())
    assert config.crash_search is None


def test_its_double_dqn_differs_in_the_algorithm_alone():
    dqn = resolve_config({"preset": "textbook", "seed": 1})
    ddqn = resolve_config({"preset": "textbook", "seed": 1, "algorithm": "ddqn"})
    assert ddqn == msgspec.structs.replace(dqn, algorithm="ddqn")


def test_it_starts_only_from_a_network_whose_outputs_are_values():
    def create_agent(preset):
        return Agent(create_initial_checkpoint("bird", resolve_config({"preset": preset})), "bird")

    assert resolve_config({"preset": "textbook"}, create_agent("textbook")).loss == "huber"
    with pytest.raises(FlappyLabError, match="bird learned by cross-entropy"):
        resolve_config({"preset": "textbook"}, create_agent("fast"))


@pytest.mark.parametrize(("kind", "feature_count"), [("features", 3), ("scaled_features", 8)])
def test_a_network_on_features_has_a_scale_for_each(kind, feature_count):
    config = resolve_config({"preset": "textbook", "observation.kind": kind})
    agent = Agent(create_initial_checkpoint("bird", config))
    observations, _ = create_training_env(config).reset(seed=1)
    assert agent.compute_q_values(observations).shape == (config.learner.num_envs, 2)
    assert len(agent.network_spec.feature_scales) == feature_count


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"feature_scales": (1, 2)}, "2 feature_scales do not fit"),
        ({"observation.kind": "features", "feature_scales": (1, 2)}, "do not fit"),
        ({"observation.kind": "scaled_features", "algorithm": "q-table"}, "does not fit"),
    ],
)
def test_features_that_do_not_fit_the_model_are_refused(overrides, message):
    with pytest.raises(FlappyLabError, match=message):
        resolve_config(overrides)


def test_an_empty_feature_scales_is_not_stored_so_that_fingerprints_stay():
    checkpoint = create_initial_checkpoint("bird", resolve_config({}))
    assert "feature_scales" not in checkpoint.metadata.network
