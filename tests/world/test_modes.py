from datetime import date
from itertools import pairwise

import pytest
from msgspec.structs import replace

from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.world.episode import Episode, EpisodeSpec
from game.world.modes import (
    MARATHON_STAGE_SCORES,
    MARATHON_STAGES,
    MARATHON_VARIANT,
    create_daily_spec,
    create_marathon_spec,
)
from game.world.rules import FIELD_WIDTH, GROUND_Y, GameVariant
from game.world.seeds import MAX_USER_SEED
from tests.world.episodes import play_episode, should_flap

STAGE_RULES = [*(stage.rules for stage in MARATHON_STAGES), MARATHON_VARIANT.rules]


@pytest.mark.parametrize("rules", STAGE_RULES)
def test_every_marathon_stage_allows_perfect_play_while_chance_spares_the_bird(rules):
    assert is_perfect_play_possible(replace(rules, gust_probability=0, sticky_probability=0))


def test_each_marathon_stage_is_tighter_and_no_slower():
    for earlier, later in pairwise(STAGE_RULES):
        assert later.gap_sizes < earlier.gap_sizes
        assert later.pipe_speed >= earlier.pipe_speed


def test_stage_starts_at_its_score_with_no_pipe_in_view_and_the_bird_unmoved():
    episode = Episode(create_marathon_spec(3), is_scalar=True)
    start_scores = [0]
    while episode.stage_index < len(MARATHON_STAGES):
        previous = episode.simulation
        episode.step(should_flap(previous))
        current = episode.simulation
        assert not episode.crashed
        if current is not previous:
            start_scores.append(episode.score)
            assert (current.y, current.velocity) == (previous.y, previous.velocity)
            assert previous.gaps.tolist() == [[0, GROUND_Y]] * 3
            assert current.pipe_x.min() == FIELD_WIDTH
            assert current.rules == STAGE_RULES[episode.stage_index]
    assert tuple(start_scores) == MARATHON_STAGE_SCORES


def test_scalar_and_batched_episodes_agree():
    spec = create_marathon_spec(3)
    assert play_episode(spec, 7).actions == play_episode(spec, 7, is_scalar=False).actions


def test_daily_pipes_are_fixed_for_a_date():
    spec = create_daily_spec(date(2027, 1, 8))
    # Frozen: every release must give the same pipes for a date.
    assert Episode(spec).simulation.gaps.tolist() == [[[160, 290], [160, 290], [150, 380]]]
    assert spec.digest != create_daily_spec(date(2027, 1, 9)).digest
    assert spec.seed > MAX_USER_SEED


@pytest.mark.parametrize("is_scalar", [True, False])
@pytest.mark.parametrize("tick_offset", [0, 1, 200, 600])
def test_copy_at_an_earlier_tick_repeats_the_episode(is_scalar, tick_offset):
    episode = play_episode(create_marathon_spec(0), 16, is_scalar)
    for _ in range(2):  # the first copy must leave the snapshots unchanged
        other = episode.copy_at(episode.tick_count - tick_offset)
        assert other.tick_count == episode.tick_count - tick_offset
        for action in episode.actions[other.tick_count :]:
            assert not other.crashed
            other.step(action)
        assert (other.score, other.stage_index, other.crashed) == (16, episode.stage_index, True)


def test_copy_at_a_recent_tick_does_not_replay_the_start(monkeypatch):
    episode, actions, step = play_episode(score=20), [], Episode.step
    monkeypatch.setattr(Episode, "step", lambda *args: actions.append(args[1]) or step(*args))
    episode.copy_at(episode.tick_count - 300)
    assert len(actions) < 60


def test_the_digest_depends_on_everything_that_determines_the_pipes():
    spec = EpisodeSpec(GameVariant("hard"), 1)
    specs = [
        spec,
        spec._replace(variant=GameVariant("hard", "wide")),
        spec._replace(seed=2),
        spec._replace(pipe_sequence=((100, 100),)),
        spec._replace(pipe_sequence=((110, 100),)),
        spec._replace(stages=MARATHON_STAGES),
        spec._replace(stages=MARATHON_STAGES[:1]),
    ]
    assert len({each.digest for each in specs}) == len(specs)
