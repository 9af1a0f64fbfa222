import shlex
import shutil

import pytest

from game.jobs import run_to_completion
from game.lab.agent import Agent, load_agent
from game.lab.evaluation.results import EvaluationResult, evaluate_policy
from game.lab.rival import training
from game.lab.rival.levels import Rival, get_pipes_per_crash
from game.lab.rival.training import RivalTrainer, is_next_level, run_rival_trainer
from game.world.rules import CustomRules, GameRules, GameVariant
from saves.files import StorageError
from saves.rivals import RivalLevel
from tests.helpers import SAMPLES_DIRECTORY

VARIANT, SEED = GameVariant("easy"), 102


def open_rival(data_directory, variant=VARIANT):
    rival = Rival(data_directory, variant)
    rival.load_or_create(SEED)
    return rival


def train_level(rival, trainer):
    rival.request_training()
    run_to_completion(trainer.train_next_level())


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(training, "_SCREENING_EPISODE_COUNT", 8)
    monkeypatch.setattr(training, "_CONFIRMATION_EPISODE_COUNT", 32)


@pytest.mark.parametrize(
    ("scores", "previous_scores", "expected"),
    [
        ([9] * 80 + [4] * 20, [5] * 100, True),
        ([9] * 70 + [4] * 30, [5] * 100, False),  # too close to 2 in 3 for 100 games
        ([9] * 60 + [5] * 40, [5] * 100, False),  # a draw is no win
        ([2] * 100, [0] * 100, False),  # it wins, but passes too few pipes
        ([30] * 100, [30] * 80 + [7] * 20, True),  # both at the cap decide nothing
        ([30] * 100, [30] * 100, False),
    ],
)
def test_a_level_must_clearly_win_two_races_of_three(scores, previous_scores, expected):
    results = (EvaluationResult(tuple(each), 0, 30, 1) for each in (scores, previous_scores))
    assert is_next_level(*results) == expected


def test_level_1_needs_no_win_reports_its_weights_and_is_reproduced_by_its_command(
    store, run_flappy, small_samples
):
    rival = open_rival(store.data_directory)
    assert (rival.level.level, rival.state.is_training_due) == (0, True)
    reports = []
    for progress in run_rival_trainer(store.data_directory, VARIANT):
        if progress.checkpoint:
            reports.append(progress)
        elif reports:
            break
    rival.reload_state()
    agent = rival.load_agent()
    assert (rival.level.level, rival.state.is_training_due) == (1, False)
    fractions = [progress.fraction for progress in reports]
    assert fractions == sorted(fractions) and fractions[0] < 0.2 < 0.8 < fractions[-1] < 1
    assert Agent(reports[-1].checkpoint).fingerprint == agent.fingerprint
    scores = run_to_completion(evaluate_policy(agent, VARIANT, 60, 3)).scores
    assert scores.count(3) > 30

    kept = load_agent(store, rival.keep_as_agent(store, "kept"))
    assert kept.metadata.description.startswith("The Rival at level 1: ")
    store.delete_agent("kept")
    run_flappy(*shlex.split(kept.metadata.command)[1:])
    assert load_agent(store, "kept").fingerprint == kept.fingerprint == agent.fingerprint


def test_a_rival_that_cannot_improve_keeps_its_level_and_says_so(data_directory, monkeypatch):
    monkeypatch.setattr(training, "MAX_UPDATES_PER_WIN", 5)
    rules = GameRules(gap_sizes=(75,))
    rival = open_rival(data_directory, GameVariant(CustomRules("narrow", rules)))
    train_level(rival, RivalTrainer(rival))
    assert rival.level.level == 0
    assert rival.state.has_stalled and not rival.state.is_training_due
    assert rival.state.trained_step_count > 0


def test_each_variant_has_its_own_rival_and_a_stale_window_cannot_change_a_new_one(data_directory):
    first, stale = open_rival(data_directory), open_rival(data_directory)
    first.finish_training(5000, None)
    assert not open_rival(data_directory, GameVariant("easy", "wide")).state.has_stalled
    first.start_over(SEED + 1)
    assert len(list(first.store.directory.glob("*.safetensors"))) == 1
    stale.finish_training(5000, None)
    assert stale.state == first.state
    assert (first.state.trained_step_count, first.state.is_training_due) == (0, True)


def test_a_format_1_rival_repeats_its_run_and_goes_on_improving(data_directory, small_samples):
    shutil.copytree(SAMPLES_DIRECTORY / "data-directory-2" / "rivals", data_directory / "rivals")
    rival = open_rival(data_directory, GameVariant("easy"))
    stored_levels, stored_agent = rival.levels, rival.load_agent()
    train_level(rival, RivalTrainer(rival))
    assert (rival.levels[:2], rival.level.level) == (stored_levels, 3)
    assert rival.load_config().seed == 102
    before, after = (
        run_to_completion(evaluate_policy(agent, VARIANT, 60, 4)).scores
        for agent in (stored_agent, rival.load_agent())
    )
    assert sum(new > old for new, old in zip(after, before, strict=True)) >= 40


def test_format_2_opens(data_directory):
    rival = Rival(data_directory, VARIANT)
    rival.store.directory.mkdir(parents=True)
    shutil.copy(SAMPLES_DIRECTORY / "rival-2.json", rival.store.state_file.path)
    rival.reload_state()
    assert [level.level for level in rival.levels] == [0, 1]
    assert rival.level == RivalLevel(level=1, step_count=25856, total_score=1201, crash_count=229)


def test_format_1_opens(data_directory):
    rival = Rival(data_directory, VARIANT)
    rival.store.directory.mkdir(parents=True)
    shutil.copy(SAMPLES_DIRECTORY / "rival-1.json", rival.store.state_file.path)
    rival.load_or_create(0)
    assert (rival.state.seed, rival.level.level, rival.state.is_training_due) == (101, 2, True)
    assert (rival.level.step_count, get_pipes_per_crash(rival.level)) == (20480, 1.25)
    with pytest.raises(StorageError, match="seed-101-level-2"):
        rival.load_agent()
