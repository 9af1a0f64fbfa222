import pytest

from game.lab.agent import Agent, load_agent
from game.lab.rule_sets import CHALLENGES, load_challenge
from game.lab.training.config.parse import OPTIONS, get_field_values
from game.lab.training.config.presets import AUTO, THESIS
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.rewards import compute_return_range
from tests.helpers import NETWORK_PATH, TABLE_PATH, load_sample_agent


def create_untrained_agent(**overrides):
    return Agent(create_initial_checkpoint("initial", resolve_config(overrides)), "initial")


@pytest.mark.parametrize(
    ("option", "value", "section", "field"),
    [
        ("steps", 1234, "learner", "total_timesteps"),
        ("discount", 0.5, "learner", "discount"),
        ("learning_rate", 0.125, "learner", "learning_rate"),
        ("exploration", "exponential", "learner", "epsilon_schedule"),
        ("epsilon", 0, "learner", "initial_epsilon"),
        ("n_step", 17, "learner", "n_step"),
        ("advantage", 0, "learner", "action_gap_scale"),
        ("difficulty", "easy", None, "difficulty"),
        ("spacing", "wide", None, "spacing"),
        ("seed", 0, None, "seed"),
    ],
)
def test_an_option_sets_its_field_and_no_other_option(option, value, section, field):
    default = resolve_config({"seed": 1, "preset": "fast"})
    config = resolve_config({"seed": 1, "preset": "fast", option: value})
    assert getattr(getattr(config, section) if section else config, field) == value
    for other in OPTIONS.keys() - {option}:
        key = OPTIONS[other].key
        assert get_field_values(config).get(key) == get_field_values(default).get(key)


def test_the_default_is_the_auto_double_dqn_on_general_with_a_random_seed():
    first, second = resolve_config({}), resolve_config({})
    assert (first.algorithm, first.preset, first.difficulty) == ("ddqn", "auto", "general")
    assert (first.learner, first.crash_search) == (AUTO.learner, AUTO.crash_search)
    assert first.seed != second.seed


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"difficulty": "hard"}, "auto"),
        ({"algorithm": "dqn", "discount": 0.9, "minutes": 1}, "auto"),
        ({"steps": 50_000}, "fast"),
        ({"steps": 50_000, "difficulty": "hard"}, "careful"),
        ({"preset": "fast"}, "fast"),
        ({"algorithm": "q-table", "difficulty": "hard"}, "fast"),
        ({"network": "thesis"}, "fast"),
        ({"observation.rows": 32}, "fast"),
        ({"rewards.crash": 1}, "fast"),
        ({"learner.epsilon_cycle_count": 4}, "fast"),
        ({"rules.gravity": 2}, "fast"),
    ],
)
def test_the_default_preset_is_auto_wherever_its_search_fits(overrides, expected):
    assert resolve_config(overrides).preset == expected


@pytest.mark.parametrize("name", CHALLENGES)
def test_a_challenge_defaults_to_auto_and_searches_only_without_chance(name):
    config = resolve_config({}, custom_rules=load_challenge(name))
    assert config.preset == "auto"
    assert bool(config.crash_search) == (name in ("Needle", "Elevator"))


@pytest.mark.parametrize("overrides", [{"rewards.crash": 1}, {"observation.rows": 32}])
def test_auto_does_not_search_with_other_aims_or_inputs(overrides):
    assert resolve_config({"preset": "auto"} | overrides).crash_search is None


@pytest.mark.parametrize("discount", [0, 0.5, 0.999, 1])
def test_the_value_range_covers_the_returns(discount):
    config = resolve_config({"discount": discount})
    assert config.network.value_range == compute_return_range(
        config.rewards, discount, config.rules
    )


@pytest.mark.parametrize("source", [{"network": "thesis"}, {"preset": "thesis"}])
def test_fine_tuning_the_thesis_network_takes_that_networks_rate_and_steps(source):
    config = resolve_config({}, create_untrained_agent(**source))
    from_scratch = resolve_config({"network": "thesis"})
    assert (config.network, config.observation) == (THESIS.network, THESIS.observation)
    assert config.learner.learning_rate == from_scratch.learner.learning_rate == 5e-4
    assert config.learner.total_timesteps == from_scratch.learner.total_timesteps == 1_000_000


def test_an_explicit_option_overrides_the_fine_tuning_defaults():
    config = resolve_config({"steps": 77}, create_untrained_agent(network="thesis"))
    assert config.learner.total_timesteps == 77
    assert config.learner.learning_rate == 5e-4


def test_fine_tuning_a_format_1_network_keeps_it_and_the_squared_error_values():
    agent = load_sample_agent(NETWORK_PATH)
    config = resolve_config({}, agent)
    assert config.network == agent.network_spec
    assert config.observation == agent.observation_spec
    assert config.network.value_range is None
    assert (config.learner.discount, config.learner.learning_rate) == (0.97, 0.0013)
    assert config.rewards.tick == config.rewards.pipe == 0.1
    assert config.learner.warmup_action_probabilities == ()


@pytest.mark.parametrize(
    ("path", "algorithm", "expected"),
    [
        (NETWORK_PATH, "dqn", "dqn"),
        (NETWORK_PATH, "imitation", "ddqn"),
        (TABLE_PATH, "q-table", "q-table"),
    ],
)
def test_fine_tuning_defaults_to_the_initial_agents_algorithm(path, algorithm, expected):
    config = resolve_config({}, load_sample_agent(path, algorithm=algorithm))
    assert config.algorithm == expected


def test_fine_tuning_fits_the_value_range_to_the_new_rewards(store):
    config = resolve_config({"preset": "thesis"}, load_agent(store, "champion"))
    assert config.network.value_range == pytest.approx((-1, 13.035), abs=1e-3)
