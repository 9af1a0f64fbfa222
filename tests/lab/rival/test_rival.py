import shlex
import shutil
from itertools import islice, pairwise

import pytest

from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.rival import training
from game.lab.rival.levels import Rival, get_pipes_per_crash
from game.lab.rival.training import RivalTrainer, run_rival_trainer
from game.world.rules import CustomRules, GameRules, GameVariant
from saves.files import StorageError
from tests.helpers import SAMPLES_DIRECTORY

VARIANT, SEED = GameVariant("general"), 101


def open_rival(data_directory, variant=VARIANT):
    rival = Rival(data_directory, variant)
    rival.load_or_create(SEED)
    return rival


def train_level(rival, trainer):
    rival.request_training()
    run_to_completion(trainer.train_next_level())


def test_levels_improve_survive_a_kill_and_are_reproduced_by_their_command(
    store, tmp_path, run_flappy
):
    rival = open_rival(store.data_directory)
    trainer = RivalTrainer(rival)
    agents = [rival.load_agent()]
    for _ in range(2):
        copy_directory = shutil.copytree(store.data_directory, tmp_path / str(len(agents)))
        train_level(rival, trainer)
        agents.append(rival.load_agent())
    measured = [run_to_completion(evaluate_policy(agent, VARIANT, 200, 30)) for agent in agents]
    measured = [result.pipes_per_crash for result in measured]
    assert measured[0] < 0.5 and measured[-1] < 10
    assert all(later > 1.2 * earlier for earlier, later in pairwise(measured))
    assert get_pipes_per_crash(rival.level) == pytest.approx(measured[-1], rel=0.3)

    # A process that is killed while it trains leaves the level due. The next one completes it.
    open_rival(copy_directory).request_training()
    list(islice(run_rival_trainer(copy_directory, VARIANT), 3))
    restarted = open_rival(copy_directory)
    assert restarted.state.is_training_due
    run_to_completion(RivalTrainer(restarted).train_next_level())
    assert restarted.state == rival.state
    assert restarted.load_agent().fingerprint == agents[-1].fingerprint

    kept = load_agent(store, rival.keep_as_agent(store, "kept"))
    assert kept.metadata.description.startswith(f"The Rival at level {rival.level.level}: ")
    store.delete_agent("kept")
    run_flappy(*shlex.split(kept.metadata.command)[1:])
    assert load_agent(store, "kept").fingerprint == kept.fingerprint == agents[-1].fingerprint


def test_a_rival_that_cannot_improve_keeps_its_level_and_says_so(data_directory, monkeypatch):
    monkeypatch.setattr(training, "MAX_UPDATES_PER_WIN", 5)
    rules = GameRules(gap_sizes=(75,))
    rival = open_rival(data_directory, GameVariant(CustomRules("narrow", rules)))
    train_level(rival, RivalTrainer(rival))
    assert rival.level.level == 1
    assert rival.state.has_stalled and not rival.state.is_training_due
    assert rival.state.trained_step_count > 0


def test_each_variant_has_its_own_rival_and_a_stale_window_cannot_change_a_new_one(data_directory):
    first, stale = open_rival(data_directory), open_rival(data_directory)
    first.request_training()
    assert not open_rival(data_directory, GameVariant("general", "wide")).state.is_training_due
    first.start_over(SEED + 1)
    assert len(list(first.store.directory.glob("*.safetensors"))) == 1
    stale.finish_training(5000, None)
    assert stale.state == first.state
    assert (first.state.trained_step_count, first.state.is_training_due) == (0, False)


def test_a_stored_rival_goes_on_improving(data_directory):
    shutil.copytree(SAMPLES_DIRECTORY / "data-directory-2" / "rivals", data_directory / "rivals")
    rival = open_rival(data_directory, GameVariant("easy"))
    stored_level = rival.level
    train_level(rival, RivalTrainer(rival))
    assert rival.level.level > stored_level.level == 2
    assert get_pipes_per_crash(rival.level) > 1.4 * get_pipes_per_crash(stored_level)
    assert rival.load_config().seed == 102


def test_format_1_opens(data_directory):
    rival = Rival(data_directory, VARIANT)
    rival.store.directory.mkdir(parents=True)
    shutil.copy(SAMPLES_DIRECTORY / "rival-1.json", rival.store.state_file.path)
    rival.load_or_create(0)
    assert (rival.state.seed, rival.level.level, rival.state.is_training_due) == (101, 2, True)
    assert (rival.level.step_count, get_pipes_per_crash(rival.level)) == (20480, 1.25)
    with pytest.raises(StorageError, match="seed-101-level-2"):
        rival.load_agent()
