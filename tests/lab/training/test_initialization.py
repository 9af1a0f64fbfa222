import shlex

import numpy as np
import pytest

from game.lab.training.config import get_stored_config
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from saves.checkpoint import read_metadata, write_checkpoint
from tests.helpers import NETWORK_PATH, load_sample_agent


def create_checkpoint(initial_agent=None, **overrides):
    config = resolve_config({"seed": 1} | overrides, initial_agent)
    return create_initial_checkpoint("bird", config, initial_agent)


@pytest.mark.parametrize("preset", ["fast", "careful", "thesis"])
@pytest.mark.parametrize("algorithm", ["dqn", "q-table"])
def test_a_file_stores_the_whole_configuration(tmp_path, algorithm, preset):
    config = resolve_config({"algorithm": algorithm, "preset": preset, "discount": 0.5})
    write_checkpoint(tmp_path / "agent", create_initial_checkpoint("bird", config))
    assert get_stored_config(read_metadata(tmp_path / "agent")) == config


@pytest.mark.parametrize(
    ("overrides", "expected_flags"),
    [
        ({}, {"--preset"}),  # with its --steps, the default would be another
        ({"preset": "fast"}, set()),
        ({"preset": "careful"}, {"--preset"}),
        ({"difficulty": "hard", "preset": "careful"}, set()),
        ({"difficulty": "hard", "preset": "fast"}, {"--preset"}),
        ({"network": "thesis"}, {"--network"}),
        ({"discount": 0.5, "spacing": "wide"}, {"--discount", "--spacing", "--preset"}),
    ],
)
def test_the_recorded_command_omits_only_defaults(overrides, expected_flags):
    arguments = shlex.split(create_checkpoint(**overrides).metadata.command)
    flags = {argument for argument in arguments if argument.startswith("--")}
    assert flags == {"--algorithm", "--difficulty", "--seed", "--steps"} | expected_flags


def test_the_description_names_each_changed_value_and_reward_shaping():
    assert "discount 0.5" in create_checkpoint(discount=0.5).metadata.description
    assert "discount" not in create_checkpoint().metadata.description
    assert "shaped" in create_checkpoint().metadata.description
    assert "shaped" not in create_checkpoint(preset="thesis").metadata.description
    game_rewards = {"tick": 0.1, "pipe": 1, "collision_margin": 0, "proximity_penalty": 0}
    assert "shaped" not in create_checkpoint(**game_rewards).metadata.description


def test_the_seed_determines_the_initial_weights():
    first, second, third = (create_checkpoint(seed=n).compute_fingerprint() for n in (1, 1, 2))
    assert first == second != third


def test_fine_tuning_starts_from_the_agents_weights_and_inherits_its_steps():
    agent = load_sample_agent(NETWORK_PATH, step_count=100, inherited_step_count=20)
    checkpoint = create_checkpoint(agent)
    np.testing.assert_equal(checkpoint.weights, agent.weights)
    assert checkpoint.metadata.inherited_step_count == 120
    assert checkpoint.metadata.command.endswith("--from sample")
