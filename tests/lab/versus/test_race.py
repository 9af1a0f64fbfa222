import msgspec
import numpy as np
import pytest

from game.lab.evaluation.opponents import CHARACTERS
from game.lab.rule_sets import load_rules
from game.lab.versus.opponents import get_next_name, list_opponents, select_opponent
from game.lab.versus.race import OpponentEpisode
from game.world.recording import recompute_result
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.scores import PlayerScores
from tests.helpers import NETWORK_PATH
from tests.world.episodes import DEFAULT_SPEC, record_game

VARIANT = DEFAULT_SPEC.variant


def test_opponents_follow_in_order_of_strength_and_end_with_the_rival(store):
    opponents, scores, selected = list_opponents(store, VARIANT), PlayerScores(), []
    for opponent in opponents:
        selected.append(select_opponent(opponents, "", scores, VARIANT).name)
        scores.add_match(VARIANT.key, opponent.record_key, "win")
    assert selected == ["Chick", "Sparrow", "Falcon", "Champion"]
    assert [get_next_name(opponents, each) for each in opponents] == [*selected[1:], "Rival"]
    assert select_opponent(opponents, "", scores, VARIANT).name == "Champion"
    assert select_opponent(opponents, "Chick", scores, VARIANT).name == "Chick"


@pytest.mark.parametrize("seed", range(4))
def test_recorded_actions_include_the_handicap(store, seed):
    chick = list_opponents(store, VARIANT)[0]
    episode = OpponentEpisode(chick, DEFAULT_SPEC, np.random.default_rng(seed))
    player = record_game(score=5, mode="versus")
    while not episode.is_decided(player.score):
        episode.step()
    race = episode.record_race(player)
    assert recompute_result(race) == race
    assert race.outcome is not None


def test_a_custom_course_prefers_a_pretrained_agent_that_trained_on_it(store):
    moon = GameVariant(load_rules(store.data_directory, "Moon"))
    opponents = list_opponents(store, moon)
    assert [each.name for each in opponents] == [*CHARACTERS, "generalist"]
    assert {each.policy.name for each in opponents} == {"generalist"}
    assert not opponents[-1].built_in and not opponents[-1].is_untrained_on(moon)

    source = read_checkpoint(store.resolve_path("dqn-general"))
    fields = {"difficulty": "custom", "custom_rules": msgspec.to_builtins(moon.rule_set)}
    metadata = msgspec.structs.replace(source.metadata, **fields)
    store.add_agent("lunar", Checkpoint(metadata, source.weights))
    assert [each.name for each in list_opponents(store, moon)[-2:]] == ["lunar", "generalist"]

    storm = GameVariant(load_rules(store.data_directory, "Storm"))
    assert [each.policy.name for each in list_opponents(store, storm)] == ["storm"] * 5


def test_a_users_agent_of_the_same_name_does_not_fly_a_built_in_opponent(store):
    moon = GameVariant(load_rules(store.data_directory, "Moon"))
    expected = list_opponents(store, moon)[0].policy.fingerprint
    (directory := store.agents_directory / "generalist").mkdir(parents=True)
    (directory / "best.safetensors").write_bytes(NETWORK_PATH.read_bytes())
    assert list_opponents(store, moon)[0].policy.fingerprint == expected
