import json

import pytest
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.analysis.reachability import verify_policy
from game.lab.stump import training
from game.lab.stump.levels import (
    StaleLevelError,
    StumpGame,
    count_stars,
    describe_result,
    restrict_variant,
)
from game.lab.stump.training import StumpTrainer, run_stump_trainer
from game.lab.stump.traps import check_traps, is_trap
from game.world.rules import CustomRules, GameRules, GameVariant
from saves.files import StorageError
from saves.results import load_all_results
from saves.stump import StumpLevel, StumpRecord, open_stump_progress

HARD = GameVariant("hard")


def open_game(data_directory, variant=HARD):
    game = StumpGame(data_directory, variant, pytest.fail)
    game.load_or_create(101)
    return game


@pytest.fixture
def game(data_directory):
    return open_game(data_directory)


def test_a_variant_keeps_its_narrowest_gaps_at_eight_heights():
    assert restrict_variant(GameVariant("general", "wide")) == GameVariant("hard", "wide")
    assert restrict_variant(GameVariant("easy")) == GameVariant("easy")
    rules = GameRules(gravity=2, gap_sizes=(150, 120), gap_tops=tuple(range(200, 40, -10)))
    restricted = restrict_variant(GameVariant(CustomRules("Mine", rules)))
    tops = 50, 70, 90, 110, 140, 160, 180, 200
    assert restricted.rules == replace(rules, gap_sizes=(120,), gap_tops=tops)
    assert restrict_variant(restricted) == restricted


def test_rules_with_an_impassable_sequence_are_refused(data_directory):
    rules = GameRules(gap_sizes=(90,), gap_tops=(20, 290), pipe_speed=8, pipe_distance=120)
    with pytest.raises(FlappyLabError, match="impossible for anyone"):
        open_game(data_directory, GameVariant(CustomRules("Cliff", rules)))


@pytest.mark.parametrize(
    ("pipe_count", "hint_count", "expected"),
    [(3, 0, 3), (4, 0, 2), (5, 0, 2), (6, 0, 1), (3, 1, 2), (4, 2, 1), (9, 2, 1), (3, 3, 0)],
)
def test_stars_fall_with_extra_pipes_and_hints(pipe_count, hint_count, expected):
    level = StumpLevel(answer=(100, 110, 120), hint_count=hint_count)
    assert count_stars(level, pipe_count) == expected


def test_a_level_keeps_its_best_stars_and_counts_one_par_from_level_2(game, data_directory):
    game.add_trap((170,))
    game.finish_training(game.checkpoint, (100,))
    game.add_trap((100,))
    game.add_trap((110,))
    game.reveal_answer(1)
    game.add_trap((100,))
    reopened = open_game(data_directory)
    assert (reopened.star_counts, reopened.traps) == ([3, 3], [(170,), (110,), (100,)])
    records = open_stump_progress(data_directory, pytest.fail).read().records
    assert records == {HARD.key: StumpRecord(par_count=1)}
    assert "2 levels of the AI so far, for 6 of 6 stars" in describe_result(reopened)


def test_a_stale_process_cannot_change_a_later_level(game, data_directory):
    other = open_game(data_directory)
    game.add_trap((100,))
    game.finish_training(game.checkpoint, ())
    with pytest.raises(StaleLevelError):
        other.finish_training(other.checkpoint, (100,))
    other.reload_state()
    assert (other.level_number, other.is_perfect) == (2, True)
    assert len(list(data_directory.rglob("*.safetensors"))) == 1
    other.start_over(102)
    records = open_stump_progress(data_directory, pytest.fail).read().records
    assert (other.level_number, records[HARD.key].completed_count) == (1, 1)


@pytest.mark.parametrize("trap", [[105], []])
def test_an_edited_trap_that_the_rules_do_not_allow_is_refused(game, data_directory, trap):
    path = data_directory / "stump.json"
    document = json.loads(path.read_text())
    document["games"][HARD.key]["earlier_traps"] = [trap]
    path.write_text(json.dumps(document))
    with pytest.raises(StorageError, match="not of this course"):
        game.reload_state()


@pytest.mark.tensorflow
def test_a_lesson_saves_a_level_that_passes_the_traps(store, data_directory):
    variant = GameVariant(CustomRules("Two", replace(HARD.rules, gap_tops=(100, 170))))
    game = open_game(data_directory, variant)
    traps = [(100,), (170,)]
    for trap in traps:
        assert is_trap(game.agent, variant, trap)
        game.add_trap(trap)
    game.request_training()
    job = run_stump_trainer(data_directory, variant)
    fractions = [progress.fraction for progress in iter(job.__next__, None)]
    job.close()
    assert fractions == sorted(fractions) and 0 < fractions[-1] <= 1

    game.reload_state()
    assert (game.level_number, game.level.is_training_due) == (2, False)
    assert check_traps(game.agent, variant, traps).has_passed
    assert is_trap(game.agent, variant, game.level.answer)
    kept = load_agent(store, game.keep_as_agent(store, "kept"))
    assert kept.fingerprint == game.agent.fingerprint
    assert kept.metadata.step_count > 0
    assert kept.metadata.description.startswith("Stump it, level 2: Double DQN from pixels")


@pytest.mark.tensorflow
def test_a_late_level_trains_in_the_background_up_to_a_proof(data_directory, monkeypatch):
    monkeypatch.setattr(training, "LEVEL_TARGETS", ())
    monkeypatch.setattr(training, "BACKGROUND_SEARCH_INTERVAL", 20_000)
    variant = GameVariant(CustomRules("One", GameRules(gap_sizes=(140,), gap_tops=(130,))))
    game = open_game(data_directory, variant)
    game.add_trap(game.level.answer)
    trainer = StumpTrainer(game)
    while trainer.train_in_background():
        pass
    step_count = trainer.step_count
    assert game.level_number == 1

    run_to_completion(trainer.train_next_level())
    assert (game.is_perfect, game.agent.metadata.step_count) == (True, step_count)
    assert run_to_completion(verify_policy(game.agent, variant)).result.crashing_state_count == 0
    assert game.agent.fingerprint in load_all_results(data_directory, pytest.fail).agents
