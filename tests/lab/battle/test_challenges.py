import pytest

from game.lab.battle.rounds import replay_round
from game.lab.rule_sets import CHALLENGES, load_challenge
from game.world.recording import decode_recordings, encode_recordings
from game.world.rules import GameVariant
from tests.lab.battle.helpers import create_battle, step_battle


@pytest.mark.parametrize("name", CHALLENGES)
def test_a_round_on_a_challenge_has_attacks_and_replays(name):
    battle = create_battle(GameVariant(load_challenge(name)))
    while not battle.round.is_over:
        step_battle(battle)
    lanes = battle.round.lanes
    assert any(lane.attacks for lane in lanes)
    recording = battle.record_rounds(("a", "b"), ("robin", "robin"))
    (stored,) = decode_recordings(encode_recordings([recording]))
    *_, replayed = replay_round(stored.rounds[0])
    assert [lane.events for lane in replayed.lanes] == [lane.events for lane in lanes]
