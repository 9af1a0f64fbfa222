import numpy as np
import pytest
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.recordings import RecordingStore, write_recordings
from game.lab.training.config.resolve import resolve_config
from game.lab.training.dataset import PlayerHistory, create_dataset, load_dataset
from game.world.modes import MARATHON_STAGES
from game.world.observations import create_observer
from game.world.recording import replay_recording
from game.world.rewards import compute_rewards
from game.world.rules import CustomRules, GameRules, GameVariant
from tests.lab.training.recordings import create_recordings

HARD = GameVariant("hard")


def fail_on_warning(text):
    raise AssertionError(text)


@pytest.mark.parametrize(
    "variant",
    [GameVariant("hard", "wide"), GameVariant(CustomRules("Quick", GameRules(pipe_speed=6)))],
)
def test_transitions_equal_those_of_the_replayed_game(variant):
    recordings = create_recordings(variant, 3)
    custom_rules = None if variant.rule_set == "hard" else variant.rule_set
    overrides = {"algorithm": "cql", "n_step": 1} | ({} if custom_rules else {"difficulty": "hard"})
    config = resolve_config(overrides, None, custom_rules)
    expected = []
    for recording in recordings:
        episodes = replay_recording(recording)
        simulation = next(episodes).simulation
        observer = create_observer(config.observation, simulation)
        observation = observer.observe()
        for action, _ in zip(recording.actions, episodes, strict=True):
            reward, ended = compute_rewards(config.rewards, simulation.scored, simulation.clearance)
            discount = 0 if ended else config.learner.discount
            expected.append((observation, action, reward, discount, observer.observe()))
            observation = expected[-1][-1]

    buffer = create_dataset("x", recordings, None, fail_on_warning).create_replay_buffer(config)
    indices = np.unique(buffer.sample_indices(50 * len(expected), np.random.default_rng(0)))
    assert any(recording.crashed for recording in recordings)
    for actual, column in zip(buffer.get_transitions(indices), zip(*expected), strict=True):  # noqa: B905
        np.testing.assert_allclose(actual, np.array(column), rtol=1e-6)


def test_claimed_results_and_actions_after_a_crash_are_ignored():
    honest = next(each for each in create_recordings(HARD, 5) if each.crashed)
    forged = replace(honest, score=999, crashed=False, actions=honest.actions + bytes(50))
    assert create_dataset("x", [forged], None, fail_on_warning).recordings == [honest]


def test_mixed_rules_are_refused_unless_one_is_selected():
    recordings = create_recordings(HARD, 2) + create_recordings(GameVariant("easy"), 1)
    with pytest.raises(FlappyLabError, match="mixed rules: 2 on hard, 1 on easy"):
        create_dataset("x", recordings, None, fail_on_warning)
    with pytest.raises(FlappyLabError, match="no game on general: 2 on hard"):
        create_dataset("x", recordings, "general", fail_on_warning)
    warnings = []
    assert create_dataset("x", recordings, "easy", warnings.append).recordings == recordings[2:]
    assert warnings == ["Games in x that have other rules are left out: 2."]


def test_spacings_may_be_mixed():
    recordings = create_recordings(HARD, 1) + create_recordings(GameVariant("hard", "wide"), 1)
    assert create_dataset("x", recordings, None, fail_on_warning).spacing == "mixed"


def test_marathon_is_refused():
    (recording,) = create_recordings(HARD, 1)
    marathon = replace(recording, spec=recording.spec._replace(stages=MARATHON_STAGES))
    with pytest.raises(FlappyLabError, match="Marathon"):
        create_dataset("x", [marathon], None, fail_on_warning)


def test_steps_past_the_limit_are_left_out_with_a_warning():
    recordings, warnings = create_recordings(HARD, 3), []
    limit = len(recordings[0].actions) + 10
    summary = create_dataset("x", recordings, None, warnings.append, limit).summarize()
    assert (summary.episode_count, summary.step_count) == (2, limit)
    assert f"Only the first {limit:,}" in warnings[0]


def test_frames_that_exceed_the_memory_limit_are_refused():
    dataset = create_dataset("x", create_recordings(HARD, 1), None, fail_on_warning)
    config = resolve_config({"algorithm": "cql", "learner.max_replay_bytes": 1000})
    with pytest.raises(FlappyLabError, match="max_replay_bytes"):
        dataset.create_replay_buffer(config)


def test_directory_is_refused_if_empty_or_damaged(tmp_path):
    with pytest.raises(FlappyLabError, match="no recordings"):
        load_dataset(tmp_path, None, fail_on_warning)
    write_recordings(tmp_path / "a.flappy", create_recordings(HARD, 1))
    write_recordings(tmp_path / "nested" / "b.flappy", create_recordings(HARD, 2))
    assert len(load_dataset(tmp_path, None, fail_on_warning).recordings) == 3
    (tmp_path / "cut.flappy").write_bytes((tmp_path / "a.flappy").read_bytes()[:40])
    with pytest.raises(FlappyLabError, match=r"cut\.flappy: it is damaged"):
        load_dataset(tmp_path, None, fail_on_warning)


def test_history_has_only_the_players_own_readable_games(data_directory):
    own, damaged, received, practice = create_recordings(HARD, 4, mode="classic")
    store = RecordingStore(data_directory)
    store.add_recording(own)
    store.add_recording(damaged).path.write_text("{")
    store.add_recording(received, is_received=True)
    store.add_recording(replace(practice, mode="practice"))
    store.add_recording(create_recordings(GameVariant("easy"), 1, mode="classic")[0])
    warnings = []
    dataset = load_dataset(PlayerHistory(data_directory, "hard"), None, warnings.append)
    assert dataset.recordings == [own]
    assert len(warnings) == 1 and "damaged" in warnings[0]
