from game.lab.achievements import get_bird_unlocks, get_match_medal, get_versus_medals
from game.lab.rival.levels import get_record_key
from game.lab.versus.opponents import list_opponents
from game.world.rules import GameVariant
from saves.progress import PlayerProgress
from saves.scores import BATTLE_KEY_PREFIX, PlayerScores
from saves.stump import StumpProgress, StumpRecord


def test_each_built_in_opponent_gives_a_medal_for_a_battle_only(store):
    keys = [each.record_key for each in list_opponents(store, GameVariant("hard"))]
    medals = [get_match_medal(BATTLE_KEY_PREFIX + key, "hard/wide") for key in keys]
    assert medals == ["Bronze", "Silver", "Gold", "Platinum"]
    assert get_match_medal(keys[0], "hard/wide") is None
    assert get_match_medal(BATTLE_KEY_PREFIX + keys[0], "custom:00/standard") is None


def test_battles_stump_it_and_the_rival_unlock_their_own_birds_and_medals():
    scores, stump = PlayerScores(), StumpProgress()

    def list_unlocked():
        unlocks = get_bird_unlocks(scores, PlayerProgress(), stump)
        return [skin for skin, unlock in unlocks.items() if unlock.is_unlocked]

    scores.add_match("easy/standard", get_record_key(6), "loss")
    scores.add_match("custom:00/standard", get_record_key(6), "win")
    assert list_unlocked() == ["player"]
    assert not any(get_versus_medals(scores, stump).values())
    for key in ("ladder:Chick", "ladder:Sparrow", get_record_key(4)):
        scores.add_match("easy/standard", BATTLE_KEY_PREFIX + key, "win")
    stump.records["hard/standard"] = StumpRecord(par_count=3)
    assert list_unlocked() == ["player", "viking", "detective", "graduate"]
    expected = {"Battle": "Silver", "Stump it": "Bronze", "Rival": "Gold"}
    assert get_versus_medals(scores, stump) == expected
