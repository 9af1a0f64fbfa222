import json
import shlex

import numpy as np
import pytest
from msgspec.structs import replace

from game import api
from game.api.arguments import convert_rules, convert_training_rules
from game.errors import FlappyLabError
from game.lab.agent import load_agent
from game.lab.analysis.factored_network import FactoredNetwork
from game.lab.analysis.state_space import generate_codecs
from game.lab.rule_sets import load_rules
from game.lab.training.checkpointing import CheckpointManager
from game.lab.training.config import get_stored_config
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.mixture import get_training_rules
from game.world.observations import RulesView, create_observer
from game.world.simulation import Simulation
from game.world.viability import is_gap_passable
from saves.checkpoint import Checkpoint, CheckpointMetrics

RANGE = {
    "name": "Tom's range",
    "gravity": [1, 2],
    "pipe_speed": {"min": 5, "max": 9, "step": 2},
    "gap_sizes": {"min": 10, "max": 160},
    "gap_tops": [100, 120],
}
SHORT_RUN = {
    "steps": 1500,
    "num_envs": 32,
    "batch_size": 16,
    "learning_starts": 1000,
    "replay_capacity": 5000,
    "validation.tick_count": 60,
    "validation.max_stress_ticks": 60,
}


def resolve_mixture(rules, **overrides):
    return resolve_config({"steps": 100_000} | overrides, None, convert_training_rules(rules))


def test_draws_stay_in_the_range_and_are_passable(store):
    config = resolve_mixture([RANGE, "Moon"], seed=101)
    all_rules = get_training_rules(config, config.gap_sampling).all_rules
    drawn = [each for each in all_rules if each != load_rules(store.data_directory, "Moon").rules]
    assert 2 * len(drawn) == len(all_rules)
    assert {each.gravity for each in drawn} == {1, 2}
    assert {each.pipe_speed for each in drawn} == {5, 7, 9}
    assert {each.gap_tops for each in drawn} == {(100, 120)}
    assert all(10 <= min(each.gap_sizes) <= max(each.gap_sizes) <= 160 for each in drawn)
    assert all(is_gap_passable(each, 100, min(each.gap_sizes)) for each in drawn)


@pytest.mark.parametrize("rules", ["Random", ["hard", "Storm"], [RANGE, {"gravity": 2}, "Moon"]])
def test_the_recorded_command_resolves_to_the_same_configuration(rules):
    config = resolve_mixture(rules)
    metadata = create_initial_checkpoint("many", config).metadata
    words = shlex.split(metadata.command)
    references = [words[index + 1] for index, word in enumerate(words) if word == "--rules"]
    assert resolve_mixture(references, seed=config.seed) == config == get_stored_config(metadata)
    assert "told the rules" in metadata.description
    assert "--set" not in words


def test_a_run_on_pixels_alone_is_not_labelled_as_told():
    config = resolve_mixture("Random", **{"observation.kind": "pixels"})
    assert not isinstance(config.observation, RulesView)
    assert "told" not in create_initial_checkpoint("many", config).metadata.description


@pytest.mark.parametrize(
    ("rules", "options", "expected_text"),
    [
        ({"gravity": {"min": 3, "max": 1}}, {}, "min=3 above max=1"),
        ({"gravity": {"min": 1, "max": 9}}, {}, "from 1 to 5"),
        ({"gravity": {"from": 1}}, {}, "must be like"),
        ({"gravity": []}, {}, "1 to 32 choices"),
        ({"gravity": [1, 2], "wind": 3}, {}, "'wind' is not a rule"),
        ({"gust_probability": {"min": 0, "max": 1}}, {}, "list of choices"),
        ({"gravity": [1, 2], "gap_sizes": 20}, {}, "is passable"),
        ("{gravity = }", {}, "Cannot use these rules"),
        (["Moon", 3], {}, "not 3"),
        (["Moon"] * 13, {}, "at most 12"),
        ("Random", {"preset": "careful"}, "fast preset"),
        ("Random", {"algorithm": "q-table"}, "fast preset"),
        ("Random", {"difficulty": "hard"}, "difficulty cannot go"),
        ("Random", {"set": {"rules.gravity": 2}}, "rules.gravity cannot go"),
        ("Random", {"set": {"gap_sampling.extreme_gap_weight": 999}}, "is above 10"),
        ("Random", {"offline": "games.flappy"}, "--offline needs one course"),
        ("Random", {"record": "games.flappy"}, "--record needs one course"),
    ],
)
def test_invalid_requests_name_their_cause_and_keep_no_agent(store, rules, options, expected_text):
    with pytest.raises(FlappyLabError, match=expected_text):
        api.train("many", rules=rules, **options)
    assert not store.has_agent("many")


def test_a_printed_range_trains_but_cannot_be_played(run_flappy, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(run_flappy("rules", "random").stdout)
    assert "pixels_and_rules" in run_flappy("train", "--print-config", "--rules", path).stdout
    result = run_flappy("evaluate", "champion", "--rules", path)
    assert result.exit_code and "Only `flappy train` takes a range" in result.stderr


@pytest.mark.tensorflow
def test_a_run_on_several_rules_resumes_and_is_listed_as_told(run_flappy, store):
    settings = [f"--set={key}={value}" for key, value in SHORT_RUN.items()]
    rules = "--rules", "Moon", "--rules", "Elevator", "--rules", "Storm"
    assert run_flappy("train", "many", *rules, *settings).exit_code == 0
    before = load_agent(store, "many:latest")
    assert before.rule_set.name == "Moon"
    assert "keeps its --rules" in run_flappy("train", "many", "--resume", *rules[:4]).stderr
    assert run_flappy("train", "many", "--resume", "--steps", 3000, *rules).exit_code == 0
    after = load_agent(store, "many:latest")
    assert not np.array_equal(after.weights["0/kernel"], before.weights["0/kernel"])
    assert resolve_config({}, after).mixture == before.mixture
    assert resolve_config({"difficulty": "hard"}, after).mixture == ()
    rows = {row["name"]: row for row in json.loads(run_flappy("agents", "--json").stdout)}
    assert rows["many"]["told_rules"] and not rows["champion"]["told_rules"]


@pytest.mark.parametrize(
    ("rules", "crash_count", "expected_step"),
    [("Random", 40, 2), ("Random", 90, 1), ("Moon", 40, 1)],
)
def test_on_many_rules_only_a_collapse_keeps_an_earlier_checkpoint(
    tmp_path, rules, crash_count, expected_step
):
    initial = create_initial_checkpoint("many", resolve_mixture(rules))
    manager, curve = CheckpointManager(tmp_path), ()
    others = dict.fromkeys(("seconds", "episode_count", "epsilon", "loss"), 0)
    others |= {"total_score": 4000, "predicted_value": 0, "discounted_return": 0}
    for step_count, count in ((1, 30), (2, crash_count)):
        curve += (CheckpointMetrics(step_count=step_count, crash_count=count, **others),)
        metadata = replace(initial.metadata, step_count=step_count, curve=curve)
        manager.update_best(Checkpoint(metadata, initial.weights))
    assert manager.best.metadata.step_count == expected_step


def test_fine_tuning_the_generalist_does_not_default_to_a_search(store):
    config = resolve_config({"difficulty": "general"}, load_agent(store, "generalist"))
    assert config.crash_search is None
    assert isinstance(config.observation, RulesView)


def test_the_search_for_crashes_sees_what_the_generalist_sees_in_play(store):
    agent = load_agent(store, "generalist")
    rules = convert_rules(
        {"pipe_speed": 12, "pipe_distance": 288, "gap_sizes": 100, "gap_tops": 99}
    )
    simulation = Simulation([0], rules.rules)
    codec = next(generate_codecs(rules.rules, "standard", agent.observation_spec))
    birds, pipes = np.array([simulation.y, simulation.velocity]), np.zeros((1, 1), np.int64)
    observations = create_observer(agent.observation_spec, simulation).observe()
    assert np.array_equal(codec.observe(birds, pipes), observations)
    outputs = FactoredNetwork(agent, simulation.schedule).compute_outputs(codec, birds, pipes)
    np.testing.assert_allclose(outputs, agent.model.compute_outputs(observations), atol=1e-3)
